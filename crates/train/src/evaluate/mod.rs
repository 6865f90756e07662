//! Testing a run on links, classes or texts.

mod classes;
mod links;
mod results;
mod temporal;
mod texts;
mod types;

pub(crate) use links::test_links;
pub use results::{Results, TaskResults};
pub(crate) use temporal::{protocol_for_saved, test_temporal};
pub use types::TypeResults;
