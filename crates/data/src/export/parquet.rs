//! A frame as Parquet.

use std::{io::Write, sync::Arc};

use anyhow::{Context, Result};
use parquet::{
    basic::Compression,
    data_type::{BoolType, ByteArray, ByteArrayType, FloatType, Int64Type},
    file::{properties::WriterProperties, writer::SerializedFileWriter},
    schema::parser::parse_message_type,
};

use super::{Column, Frame};

/// Values are converted this many at a time.
const CHUNK: usize = 4096;

pub(super) fn write(frame: &Frame, out: impl Write + Send) -> Result<()> {
    let fields = frame.columns.iter().map(|(name, column)| match column {
        Column::Text(_) => format!("required binary {name} (STRING);"),
        Column::Number(_) => format!("required float {name};"),
        Column::Count(_) => format!("required int64 {name};"),
        Column::Flag(_) => format!("required boolean {name};"),
        Column::Vector(_) => {
            format!("required group {name} (LIST) {{ repeated group list {{ required float element; }} }}")
        }
    });
    let schema = parse_message_type(&format!("message rows {{ {} }}", fields.collect::<String>()))?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties))?;
    let mut group = file.next_row_group()?;
    for (_, column) in &frame.columns {
        let mut writer = group.next_column()?.context("the schema lacks a column")?;
        match column {
            Column::Number(values) => drop(writer.typed::<FloatType>().write_batch(values, None, None)?),
            Column::Count(values) => drop(writer.typed::<Int64Type>().write_batch(values, None, None)?),
            Column::Flag(values) => drop(writer.typed::<BoolType>().write_batch(values, None, None)?),
            Column::Text(values) => {
                for texts in values.chunks(CHUNK) {
                    let texts: Vec<ByteArray> = texts.iter().map(|&text| text.into()).collect();
                    writer.typed::<ByteArrayType>().write_batch(&texts, None, None)?;
                }
            }
            Column::Vector(rows) => {
                for row in rows {
                    // A repetition level of 0 starts a new list.
                    let repeats: Vec<i16> = (0..row.len()).map(|place| i16::from(place > 0)).collect();
                    writer.typed::<FloatType>().write_batch(row, Some(&vec![1; row.len()]), Some(&repeats))?;
                }
            }
        }
        writer.close()?;
    }
    group.close()?;
    file.close()?;
    Ok(())
}
