//! The wrong links that a true one is compared with.

mod destinations;
mod pairs;

pub use destinations::{Drawn, NegativeSampler};
pub(crate) use pairs::past_pairs;
