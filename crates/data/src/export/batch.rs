//! Short ways to build a table in memory.

use std::sync::Arc;

use arrow_array::builder::{Float32Builder, LargeListBuilder};
use arrow_array::{ArrayRef, BooleanArray, Float32Array, Int64Array, LargeStringArray, RecordBatch, StringArray};
use arrow_schema::{DataType, Field};

/// A table of named columns.
///
/// # Panics
/// If there is no column, or their lengths differ.
pub fn batch<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter(columns).expect("the columns are equally long")
}

/// A column of texts. It has Arrow's usual type for them, unless they are too long for that together.
pub fn text_array(values: impl IntoIterator<Item = impl AsRef<str>>) -> ArrayRef {
    let values = Vec::from_iter(values);
    match i32::try_from(values.iter().map(|value| value.as_ref().len()).sum::<usize>()) {
        Ok(_) => Arc::new(StringArray::from_iter_values(values)),
        Err(_) => Arc::new(LargeStringArray::from_iter_values(values)),
    }
}

/// A column of numbers.
pub fn number_array(values: impl IntoIterator<Item = f32>) -> ArrayRef {
    Arc::new(Float32Array::from_iter_values(values))
}

/// A column of whole numbers.
pub fn count_array(values: impl IntoIterator<Item = usize>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values.into_iter().map(|value| value as i64)))
}

/// A column of yes and no.
pub fn flag_array(values: impl IntoIterator<Item = bool>) -> ArrayRef {
    Arc::new(BooleanArray::from(Vec::from_iter(values)))
}

/// A column with a list of `width` of the numbers in each row.
pub fn vector_array(values: &[f32], width: usize) -> ArrayRef {
    let element = Field::new("element", DataType::Float32, false);
    let mut lists = LargeListBuilder::new(Float32Builder::with_capacity(values.len())).with_field(element);
    for row in values.chunks(width) {
        lists.values().append_slice(row);
        lists.append(true);
    }
    Arc::new(lists.finish())
}
