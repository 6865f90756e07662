//! What results look like to a person.
//!
//! A [`Table`] lines up rows for a terminal, Markdown or LaTeX. [`printable`] and [`one_line`] make text safe to print:
//! a node's name or a model's reply may hold escape sequences, which a terminal would obey.

mod chart;
mod numbers;
mod page;
mod table;
mod terminal;

pub use numbers::{count, duration, percent, plus_minus};
pub use page::{explanation_page, report_page};
pub use table::Table;
pub use terminal::{one_line, printable};
