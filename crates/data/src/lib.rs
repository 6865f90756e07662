//! Datasets: reading them from users' tables and benchmarks' files, storing them, and writing results out.
//!
//! A [`Library`] opens a [`Dataset`] by name or path: a folder or zip in a benchmark's layout, a user's own table, or a
//! built-in generated graph. An [`Import`] names tables, in files or in memory, and its [`Mapping`] says what their
//! columns mean. [`Library::import`] keeps them in the workspace and [`Library::append`] adds to what is kept, as
//! [`extend`] does in memory. [`Library::undo`] and [`Library::delete`] take events out, and [`Dataset::export`] writes all.
//! [`find_node`] and [`parse_time`] turn what a user writes into a dataset's nodes and times.
//! Results leave as a [`RecordBatch`], which a [`Format`] writes. [`HeavyTailed`] generates graphs of any size.
//!
//! ```
//! use cross_data::{End, Import, Library, batch, find_node, text_array};
//!
//! let mail = |to, date| {
//!     Import::batch(batch([("from", text_array(["ann"])), ("to", text_array([to])), ("date", text_array([date]))]))
//! };
//! let home = tempfile::tempdir()?;
//! let library = Library::new(home.path(), None);
//! library.import("mail", &mail("bob", "2024-01-31"), false)?;
//! let appended = library.append("mail", &mail("cy", "2024-02-01"))?;
//! assert_eq!(appended.totals.events, 2);
//!
//! let dataset = library.open("mail")?;
//! assert_eq!(dataset.id(find_node(&dataset.graph, "cy", End::Destination)?), "cy");
//! # anyhow::Ok(())
//! ```

#![deny(missing_docs)]

mod candidates;
mod catalogue;
mod changes;
mod columns;
mod database;
mod dataset;
mod departed;
mod erase;
mod export;
mod fetch;
mod forgotten;
mod formula;
mod generated;
mod ids;
mod import;
mod keys;
mod known;
mod labels;
mod layouts;
mod library;
mod mail;
mod mapping;
mod merge;
mod naming;
mod negatives;
mod overlap;
mod read;
mod records;
mod references;
mod remains;
mod snapshot;
mod sort;
mod store;
mod strays;
mod subset;
mod table;
mod time;

pub use arrow_array::{self, ArrayRef, RecordBatch};
pub use candidates::Candidates;
pub use changes::{Appended, Removed, Selection};
pub use database::{SqlQuery, SyncOptions, Upstream, ensure_no_address};
pub use dataset::{Dataset, Split};
pub use erase::{ImportedFile, possible_names};
pub use export::{
    Exported, Format, batch, count_array, flag_array, nodes_path, number_array, text_array, vector_array, write_npy,
};
pub use forgotten::Forgotten;
pub use generated::HeavyTailed;
pub use ids::{End, MAX_ID_BYTES, find_node, lookup as lookup_node, readable_id};
pub use import::Import;
pub use keys::Keys;
pub use labels::{LabelOf, Labels, NodeLabels};
pub use library::{Entry, Library, Origin};
pub use mapping::{Kinds, Mapping, Unaided};
pub use merge::{Added, check_addition, extend, next_text_time, supersedes};
pub use naming::texts_name_destinations;
pub use negatives::GivenNegatives;
pub use read::queries::Pair;
pub use store::Totals;
pub use table::{Decimal, FileOptions, MAX_CELL_BYTES, MAX_COLUMNS, MAX_ROW_BYTES};
pub use time::{DateOrder, TimeUnit, format_span, format_time, parse_span, parse_time};
