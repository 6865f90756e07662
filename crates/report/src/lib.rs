//! What results look like to a person.
//!
//! A [`Table`] lines up rows for a terminal. [`printable`] and [`one_line`] make a user's text safe to print there:
//! a node's name or a model's reply may hold escape sequences, which a terminal would obey.

mod numbers;
mod page;
mod table;
mod terminal;

pub use numbers::{count, duration, percent};
pub use page::explanation_page;
pub use table::Table;
pub use terminal::{one_line, printable};
