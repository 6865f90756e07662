//! Parquet files, as Arrow batches.

use std::{fs::File, sync::Arc};

use anyhow::{Context, Result, ensure};
use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{
            ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
        },
        parquet_to_arrow_schema,
    },
    basic::{Compression, Type},
};

use super::{
    arrow::{self, BATCH_ROWS, Column, columns_of},
    row::Rows,
};

pub(super) fn open(file: File) -> Result<Box<dyn Rows>> {
    let builder = ParquetRecordBatchReaderBuilder::try_new(file.try_clone()?);
    let builder = builder.context("it is not a complete Parquet file")?;
    for chunk in builder.metadata().row_groups().iter().flat_map(|group| group.columns()) {
        ensure!(
            !matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO),
            "Parquet compressed with Brotli or LZO is not read: write it with Snappy, Zstandard, LZ4 or gzip"
        );
    }
    let mut seconds = int96_in_seconds(&builder, file)?;
    let schema = builder.schema().clone();
    let batches = builder.with_batch_size(BATCH_ROWS).build()?.map(move |batch| {
        let mut columns = columns_of(&batch?)?;
        if let Some(batch) = seconds.as_mut().and_then(Iterator::next) {
            columns_of(&batch?)?.iter().for_each(|column| correct(&mut columns, column));
        }
        Ok(columns)
    });
    arrow::open(schema, batches)
}

/// A second reader of the 96-bit times that Spark and Hive write. In nanoseconds they wrap around outside the years
/// 1678 to 2261, and in seconds they lose their fractions, so it takes both to read them.
fn int96_in_seconds(
    builder: &ParquetRecordBatchReaderBuilder<File>,
    file: File,
) -> Result<Option<ParquetRecordBatchReader>> {
    let leaves = builder.parquet_schema();
    let is_int96 = |&leaf: &usize| {
        let column = leaves.column(leaf);
        // A time in a list or a map is no event's time.
        column.physical_type() == Type::INT96 && column.max_rep_level() == 0
    };
    let int96 = Vec::from_iter((0..leaves.num_columns()).filter(is_int96));
    if int96.is_empty() {
        return Ok(None);
    }
    let plain = parquet_to_arrow_schema(leaves, None)?;
    let schema = Schema::new(Vec::from_iter(plain.fields().iter().map(in_seconds)));
    let options = ArrowReaderOptions::new().with_schema(schema.into());
    let metadata = ArrowReaderMetadata::try_new(builder.metadata().clone(), options)?;
    let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
    Ok(Some(reader.with_projection(ProjectionMask::leaves(leaves, int96)).with_batch_size(BATCH_ROWS).build()?))
}

/// A field whose times of 96 bits count seconds.
fn in_seconds(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Timestamp(TimeUnit::Nanosecond, None) => DataType::Timestamp(TimeUnit::Second, None),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(in_seconds).collect()),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// Replaces the times that wrapped around by their reading in seconds. Times of 96 bits are in UTC.
fn correct(columns: &mut [Column], (name, in_seconds): &Column) {
    let Some((_, cells)) = columns.iter_mut().find(|(own, _)| own == name) else { return };
    for (exact, rough) in std::mem::take(cells).iter().zip(in_seconds.iter()) {
        let time = if exact.starts_with(rough) { exact } else { rough };
        let is_zoneless = time.ends_with(|letter: char| letter.is_ascii_digit());
        cells.push(&[time, if is_zoneless { "Z" } else { "" }].concat());
    }
}
