//! Arrow record batches, from a Parquet file or from memory. Each value is written as a user would write it in a CSV file.

use std::fmt::Write;

use anyhow::{Context, Result, ensure};
use arrow_array::{
    Array, RecordBatch,
    cast::AsArray,
    types::{Float64Type, Int64Type},
};
use arrow_cast::{
    cast,
    display::{ArrayFormatter, FormatOptions},
};
use arrow_schema::{DataType, SchemaRef, TimeUnit};
use cross_graph::Texts;

use super::row::{LIST_SEPARATOR, Row, Rows, float_text};
use crate::time;

/// This many rows are turned into text at a time.
pub(crate) const BATCH_ROWS: usize = 1024;

/// A column's name and its cells.
pub(crate) type Column = (String, Texts);

struct Batches {
    batches: Box<dyn Iterator<Item = Result<Vec<Column>>>>,
    names: Vec<String>,
    columns: Vec<Column>,
    /// The index of the next row in `columns`.
    next: u32,
    number: u64,
}

/// Opens batches that are parts of one table.
pub(super) fn open_batches(batches: &[RecordBatch]) -> Result<Box<dyn Rows>> {
    let schema = batches.first().context("there is no batch")?.schema();
    let pieces = |batch: RecordBatch| {
        let rows = batch.num_rows();
        (0..rows).step_by(BATCH_ROWS).map(move |start| columns_of(&batch.slice(start, BATCH_ROWS.min(rows - start))))
    };
    open(schema, Vec::from(batches).into_iter().flat_map(pieces))
}

pub(super) fn open(
    schema: SchemaRef,
    batches: impl Iterator<Item = Result<Vec<Column>>> + 'static,
) -> Result<Box<dyn Rows>> {
    let names = columns_of(&RecordBatch::new_empty(schema))?.into_iter().map(|(name, _)| name).collect();
    Ok(open_named(names, batches))
}

pub(super) fn open_named(
    names: Vec<String>,
    batches: impl Iterator<Item = Result<Vec<Column>>> + 'static,
) -> Box<dyn Rows> {
    Box::new(Batches { batches: Box::new(batches), names, columns: Vec::new(), next: 0, number: 0 })
}

pub(super) fn columns_of(batch: &RecordBatch) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        columns.extend(flatten(field.name(), array).with_context(|| format!("column {:?}", field.name()))?);
    }
    Ok(columns)
}

/// Writes each of an array's cells with `write`, and leaves its nulls empty.
fn cells(array: &dyn Array, mut write: impl FnMut(usize, &mut String) -> Result<()>) -> Result<Texts> {
    let nulls = array.logical_nulls();
    let mut texts = Texts::default();
    let mut cell = String::new();
    for row in 0..array.len() {
        cell.clear();
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            write(row, &mut cell)?;
        }
        texts.push(&cell);
    }
    Ok(texts)
}

/// An array as columns of text. A struct gives one for each field, and a list's items share a cell.
fn flatten(name: &str, array: &dyn Array) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    match array.data_type() {
        DataType::Dictionary(_, values) => return flatten(name, &cast(array, values)?),
        DataType::Struct(fields) => {
            for (field, child) in fields.iter().zip(array.as_struct().columns()) {
                for (name, inner) in flatten(&format!("{name}.{}", field.name()), child)? {
                    columns.push((name, cells(array, |row, cell| Ok(cell.write_str(inner.get(row as u32))?))?));
                }
            }
        }
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::ListView(item)
        | DataType::LargeListView(item) => {
            let lists = cast(array, &DataType::LargeList(item.clone()))?;
            let lists = lists.as_list::<i64>();
            let offsets = lists.value_offsets();
            let first = offsets[0];
            let items = lists.values().slice(first as usize, (offsets[array.len()] - first) as usize);
            for (name, items) in flatten(name, &items)? {
                let join = |row: usize, cell: &mut String| {
                    for item in (offsets[row]..offsets[row + 1]).map(|index| items.get((index - first) as u32)) {
                        cell.extend((!cell.is_empty() && !item.is_empty()).then_some(LIST_SEPARATOR));
                        *cell += item;
                    }
                    Ok(())
                };
                columns.push((name, cells(array, join)?));
            }
        }
        _ => columns.push((name.to_owned(), plain_cells(array)?)),
    }
    Ok(columns)
}

fn plain_cells(array: &dyn Array) -> Result<Texts> {
    match array.data_type() {
        DataType::Utf8 => cells(array, |row, cell| Ok(cell.write_str(array.as_string::<i32>().value(row))?)),
        DataType::LargeUtf8 => cells(array, |row, cell| Ok(cell.write_str(array.as_string::<i64>().value(row))?)),
        DataType::Utf8View => cells(array, |row, cell| Ok(cell.write_str(array.as_string_view().value(row))?)),
        DataType::Int64 => {
            cells(array, |row, cell| Ok(write!(cell, "{}", array.as_primitive::<Int64Type>().value(row))?))
        }
        DataType::Float64 => {
            cells(array, |row, cell| Ok(cell.write_str(&float_text(array.as_primitive::<Float64Type>().value(row)))?))
        }
        DataType::Float16 | DataType::Float32 => plain_cells(&cast(array, &DataType::Float64)?),
        DataType::Timestamp(unit, zone) => {
            let nanoseconds_each = match unit {
                TimeUnit::Second => 1_000_000_000,
                TimeUnit::Millisecond => 1_000_000,
                TimeUnit::Microsecond => 1_000,
                TimeUnit::Nanosecond => 1,
            };
            moments(
                array,
                nanoseconds_each,
                |moment| if zone.is_some() { moment } else { moment.trim_end_matches('Z') },
            )
        }
        DataType::Date32 => moments(array, 86_400_000_000_000, |moment| moment.trim_end_matches("T00:00:00Z")),
        DataType::Date64 => moments(array, 1_000_000, |moment| moment.trim_end_matches("T00:00:00Z")),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => {
            let is_uuid = *array.data_type() == DataType::FixedSizeBinary(16);
            let values = cast(array, &DataType::LargeBinary)?;
            cells(array, |row, cell| write_bytes(values.as_binary::<i64>().value(row), is_uuid, cell))
        }
        other => {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
            cells(array, |row, cell| {
                write!(cell, "{}", formatter.value(row))?;
                if other.is_decimal() && cell.contains('.') {
                    cell.truncate(cell.trim_end_matches('0').trim_end_matches('.').len());
                }
                Ok(())
            })
        }
    }
}

/// Counts from 1970 in ISO 8601, of which `shown` picks a part. A count that no date can hold makes its cell no date.
fn moments(array: &dyn Array, nanoseconds_each: i128, shown: impl Fn(&str) -> &str) -> Result<Texts> {
    let counts = cast(array, &DataType::Int64)?;
    let counts = counts.as_primitive::<Int64Type>();
    cells(array, |row, cell| {
        // The ends of the range stand for NumPy's missing time and for a database's infinities.
        let count = Some(counts.value(row)).filter(|count| count.unsigned_abs() < i64::MAX as u64);
        let moment = count.and_then(|count| time::calendar(i128::from(count) * nanoseconds_each));
        match moment.map(|moment| moment.to_string()).filter(|moment| !moment.starts_with('-')) {
            Some(moment) => Ok(cell.write_str(shown(&moment))?),
            None => Ok(cell.write_str("a date out of range")?),
        }
    })
}

/// Bytes as text if they are that, and otherwise in hexadecimal.
pub(crate) fn write_bytes(bytes: &[u8], is_uuid: bool, cell: &mut String) -> Result<()> {
    if let Some(text) = str::from_utf8(bytes).ok().filter(|text| !is_uuid || !text.contains(char::is_control)) {
        return Ok(cell.write_str(text)?);
    }
    for (index, byte) in bytes.iter().enumerate() {
        write!(cell, "{}{byte:02x}", if is_uuid && matches!(index, 4 | 6 | 8 | 10) { "-" } else { "" })?;
    }
    Ok(())
}

impl Rows for Batches {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        self.number += 1;
        while self.columns.first().is_none_or(|(_, cells)| self.next as usize == cells.len()) {
            let Some(batch) = self.batches.next() else { return Ok(false) };
            let context = || format!("row {} cannot be read", self.number);
            self.columns = batch.with_context(context)?;
            self.next = 0;
            ensure!(self.columns.iter().map(|(name, _)| name).eq(&self.names), "its batches have different columns");
        }
        row.start(self.number);
        self.columns.iter().for_each(|(_, cells)| row.push(cells.get(self.next)));
        self.next += 1;
        Ok(true)
    }

    fn names(&self) -> Option<Vec<String>> {
        Some(self.names.clone())
    }
}
