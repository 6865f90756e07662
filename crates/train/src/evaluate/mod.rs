//! Testing a run on links, classes or texts.

mod classes;
mod links;
mod results;
mod short_lists;
mod temporal;
mod texts;
mod types;

pub(crate) use links::test_links;
pub use results::{Results, TaskResults};
pub(crate) use short_lists::{Pooling, ShortListed};
pub(crate) use temporal::{protocol_for_saved, test_temporal};
pub use types::TypeResults;
