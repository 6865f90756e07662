//! Dataset readers, the catalogue and generated graphs.
//!
//! A [`Library`] opens a [`Dataset`] by name or path: a folder or zip in a benchmark's layout, a user's own table, or a
//! built-in generated graph. [`Library::import`] keeps a table in the workspace, read as a [`Mapping`] says, and
//! [`Library::append`] adds to it. [`read_pairs`], [`find_node`] and [`parse_time`] turn what a user writes about a
//! dataset into its nodes and times. [`HeavyTailed`] generates graphs of any size, and a [`Frame`] writes results out.
//!
//! ```
//! use cross_data::{End, Library, find_node};
//!
//! let demo = Library::new(".cross".as_ref(), None).open("demo")?;
//! let ada = find_node(&demo.graph, "Ada", End::Source)?;
//! assert_eq!(demo.id(ada), "Ada");
//! # anyhow::Ok(())
//! ```

mod catalogue;
mod columns;
mod dataset;
mod export;
mod fetch;
mod generated;
mod ids;
mod import;
mod layouts;
mod library;
mod negatives;
mod pairs;
mod snapshot;
mod store;
mod table;
mod time;

pub use dataset::{Dataset, LabelOf, Labels, NodeLabels, Split};
pub use export::{Column, Format, Frame, write_npy};
pub use generated::HeavyTailed;
pub use ids::{End, MAX_ID_BYTES, find_node};
pub use import::{Added, Appended, Import, Kinds, Mapping, check_addition, extend, next_text_time};
pub use library::{Entry, Library, Origin};
pub use negatives::GivenNegatives;
pub use pairs::{Pair, read_candidates, read_pairs, read_timeless_pairs};
pub use table::{MAX_CELL_BYTES, MAX_COLUMNS, MAX_ROW_BYTES};
pub use time::{DateOrder, TimeUnit, format_time, parse_time};
