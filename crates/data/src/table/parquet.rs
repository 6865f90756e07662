//! Parquet, row by row.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use parquet::{
    basic::{ConvertedType, LogicalType},
    file::reader::{FileReader, SerializedFileReader},
    record::{Field, reader::RowIter},
};

use super::{LIST_SEPARATOR, Row, Rows};

struct Parquet {
    rows: RowIter<'static>,
    names: Vec<String>,
    /// By column. The row reader hands nanosecond timestamps over as plain numbers.
    is_timestamp: Vec<bool>,
    number: u64,
}

pub(super) fn open(file: File) -> Result<Box<dyn Rows>> {
    let reader = SerializedFileReader::new(file).context("it is not a complete Parquet file")?;
    let schema = reader.metadata().file_metadata().schema_descr_ptr();
    for column in schema.columns() {
        // The row reader panics on these.
        let readable = column.converted_type() != ConvertedType::INTERVAL;
        ensure!(readable, "column {:?} holds intervals, which cannot be read; export it without them", column.name());
    }
    let fields = schema.root_schema().get_fields().iter().map(|field| field.get_basic_info());
    let (names, is_timestamp) = fields
        .map(|field| (field.name().to_owned(), matches!(field.logical_type_ref(), Some(LogicalType::Timestamp { .. }))))
        .unzip();
    Ok(Box::new(Parquet { rows: reader.into_iter(), names, is_timestamp, number: 0 }))
}

fn cell(field: &Field, is_timestamp: bool) -> String {
    let moment = |count: i64, nanoseconds_each: i128| {
        let moment = crate::time::calendar(i128::from(count) * nanoseconds_each);
        moment.map_or_else(|| "a date out of range".to_owned(), |moment| moment.to_string())
    };
    match field {
        Field::Null => String::new(),
        Field::Str(text) => text.replace("\r\n", "\n"),
        Field::Bytes(bytes) => match str::from_utf8(bytes.data()) {
            Ok(text) => text.to_owned(),
            Err(_) => bytes.data().iter().map(|byte| format!("{byte:02x}")).collect(),
        },
        Field::Float(number) => number.to_string(),
        Field::Double(number) => number.to_string(),
        Field::Date(days) => moment((*days).into(), 86_400_000_000_000).replace("T00:00:00Z", ""),
        Field::TimestampMillis(count) => moment(*count, 1_000_000),
        Field::TimestampMicros(count) => moment(*count, 1_000),
        Field::Long(count) if is_timestamp => moment(*count, 1),
        Field::ListInternal(list) => {
            list.elements().iter().map(|item| cell(item, false)).collect::<Vec<_>>().join(&LIST_SEPARATOR.to_string())
        }
        // A decimal without places is printed with a bare point.
        Field::Decimal(_) => field.to_string().trim_end_matches('.').to_owned(),
        other => other.to_string(),
    }
}

impl Rows for Parquet {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        self.number += 1;
        let next = self.rows.next().transpose().with_context(|| format!("row {} cannot be read", self.number))?;
        let Some(fields) = next else { return Ok(false) };
        row.start(self.number);
        for ((_, field), &is_timestamp) in fields.get_column_iter().zip(&self.is_timestamp) {
            row.push(&cell(field, is_timestamp));
        }
        Ok(true)
    }

    fn names(&self) -> Option<Vec<String>> {
        Some(self.names.clone())
    }
}
