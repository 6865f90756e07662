//! What results look like to a person.
//!
//! A [`Table`] lines up rows for a terminal, Markdown or LaTeX. [`printable`] and [`one_line`] make text safe to print:
//! a node's name or a model's reply may hold escape sequences, which a terminal would obey.
//! [`report_page`] and [`explanation_page`] render self-contained HTML.
//!
//! ```
//! use cross_report::{Table, percent};
//!
//! let mut table = Table::new(["model", "MRR"]);
//! table.row(["edgebank", &percent(0.569)]);
//! assert_eq!(table.markdown(), "| model | MRR |\n|---|--:|\n| edgebank | 56.9% |\n");
//! ```

#![deny(missing_docs)]

mod chart;
mod numbers;
mod page;
mod table;
mod terminal;

pub use numbers::{chance, count, duration, percent, plus_minus};
pub use page::{explanation_page, report_page};
pub use table::Table;
pub use terminal::{one_line, printable};
