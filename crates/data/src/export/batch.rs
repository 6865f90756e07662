//! Short ways to build a table in memory.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};

/// A table of named columns.
///
/// # Panics
/// If there is no column, or their lengths differ.
pub fn batch<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter(columns).expect("the columns are equally long")
}

/// A column of texts.
pub fn text_array(values: impl IntoIterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(Vec::from_iter(values)))
}
