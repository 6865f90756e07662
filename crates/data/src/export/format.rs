//! A table as CSV, JSON or Parquet.

use std::{
    io::{self, BufWriter, Write},
    path::Path,
};

use anyhow::{Result, bail};
use arrow_array::{
    Array, RecordBatch,
    cast::AsArray,
    types::{Float32Type, Float64Type, Int64Type},
};
use arrow_schema::DataType;
use cross_common::{invalid_argument, write_atomically};
use parquet::{
    arrow::{ArrowWriter, arrow_writer::ArrowWriterOptions},
    basic::Compression,
    file::properties::WriterProperties,
};
use serde::{
    Serialize, Serializer,
    ser::{Error, SerializeMap},
};

use crate::formula;

/// A kind of file that a table of results is written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// CSV, in which no text can be run as a spreadsheet's formula.
    Csv,
    /// An array with an object for each row.
    Json,
    /// An object on each line.
    JsonLines,
    /// Parquet, compressed with Snappy.
    Parquet,
}

impl Format {
    /// The format that a file's name ends in.
    pub fn of_path(path: &Path) -> Result<Format> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "csv" => Ok(Format::Csv),
            "json" => Ok(Format::Json),
            "jsonl" | "ndjson" => Ok(Format::JsonLines),
            "parquet" => Ok(Format::Parquet),
            _ => Err(invalid_argument!("`out` takes a name that ends in .csv, .json, .jsonl or .parquet")),
        }
    }

    /// Writes a table to a file, which is then whole or absent.
    pub fn save(self, table: &RecordBatch, path: &Path) -> Result<()> {
        write_atomically(path, |file| self.write(table, file))
    }

    /// Writes a table. CSV and JSON take columns of texts, floats, 64-bit integers and flags.
    pub fn write(self, table: &RecordBatch, mut out: impl Write + Send) -> Result<()> {
        self.write_shown(table, &mut out, str::to_owned)
    }

    /// As [`Format::write`], with CSV's texts passed through `shown`, for a terminal.
    pub fn write_shown(
        self,
        table: &RecordBatch,
        out: &mut (dyn Write + Send),
        shown: fn(&str) -> String,
    ) -> Result<()> {
        let mut out = BufWriter::new(out);
        match self {
            Format::Parquet => write_parquet(table, &mut out)?,
            Format::Csv => write_csv(table, &mut out, shown)?,
            Format::Json => {
                let objects = (0..table.num_rows()).map(|row| Object { table, row });
                serde_json::Serializer::pretty(&mut out).collect_seq(objects).map_err(io::Error::from)?;
                writeln!(out)?;
            }
            Format::JsonLines => {
                for row in 0..table.num_rows() {
                    serde_json::to_writer(&mut out, &Object { table, row }).map_err(io::Error::from)?;
                    writeln!(out)?;
                }
            }
        }
        Ok(out.flush()?)
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Cell<'a> {
    Null,
    Text(&'a str),
    Float(f32),
    Double(f64),
    Count(i64),
    Flag(bool),
}

fn cell(column: &dyn Array, row: usize) -> Result<Cell<'_>> {
    Ok(match column.data_type() {
        _ if column.is_null(row) => Cell::Null,
        DataType::Utf8 => Cell::Text(column.as_string::<i32>().value(row)),
        DataType::LargeUtf8 => Cell::Text(column.as_string::<i64>().value(row)),
        DataType::Float32 => Cell::Float(column.as_primitive::<Float32Type>().value(row)),
        DataType::Float64 => Cell::Double(column.as_primitive::<Float64Type>().value(row)),
        DataType::Int64 => Cell::Count(column.as_primitive::<Int64Type>().value(row)),
        DataType::Boolean => Cell::Flag(column.as_boolean().value(row)),
        other => bail!("a column of {other} can be written only as Parquet"),
    })
}

fn names(table: &RecordBatch) -> impl Iterator<Item = &String> {
    table.schema_ref().fields().iter().map(|field| field.name())
}

/// A row, with its columns' names as keys.
struct Object<'a> {
    table: &'a RecordBatch,
    row: usize,
}

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(Some(self.table.num_columns()))?;
        for (name, column) in names(self.table).zip(self.table.columns()) {
            object.serialize_entry(name, &cell(column, self.row).map_err(S::Error::custom)?)?;
        }
        object.end()
    }
}

fn write_csv(table: &RecordBatch, out: impl Write, shown: fn(&str) -> String) -> Result<()> {
    // The caller tells a closed pipe by the system's own error.
    let unwrapped = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(names(table)).map_err(unwrapped)?;
    for row in 0..table.num_rows() {
        let text = |column| match cell(column, row)? {
            Cell::Null => anyhow::Ok(String::new()),
            Cell::Text(text) => Ok(shown(&formula::defuse(text))),
            other => Ok(serde_json::to_string(&other)?),
        };
        let texts: Result<Vec<String>> = table.columns().iter().map(|column| text(column)).collect();
        csv.write_record(texts?).map_err(unwrapped)?;
    }
    Ok(csv.flush()?)
}

fn write_parquet(table: &RecordBatch, out: impl Write + Send) -> Result<()> {
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    // Without Arrow's own schema beside Parquet's, readers give the usual types whatever the table's size.
    let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(out, table.schema(), options)?;
    writer.write(table)?;
    writer.close()?;
    Ok(())
}
