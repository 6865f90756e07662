//! Results and datasets as tables, and as the files that other programs read.

mod batch;
mod dataset;
pub(crate) mod form;
mod format;
mod npy;

pub use self::{
    batch::{batch, count_array, flag_array, number_array, text_array, vector_array},
    dataset::{Exported, nodes_path},
    format::Format,
    npy::write_npy,
};
