//! The wrong links that a true one is compared with.

mod pairs;
mod pool;

pub(crate) use pairs::past_pairs;
pub(crate) use pool::Pool;
