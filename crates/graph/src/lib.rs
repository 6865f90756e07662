//! Events, exact times and the past-only view of a temporal graph. No I/O and no tensors.
//!
//! A [`Graph`] holds [`Event`]s in time order, with the nodes' names and all [`Texts`]. [`Chains`] holds each node's
//! summaries. Models, features and prompts get neither: they get a [`Past`], a view of both that ends at a [`Time`],
//! and that can be rewound but never advanced. Events may have a type, and events and nodes a [`Value`] in each of the
//! [`Schema`]'s columns.
//!
//! ```
//! use cross_graph::{GraphBuilder, Time};
//!
//! let mut builder = GraphBuilder::default();
//! builder.event("ann", "bob", Time::from(1), "lunch?");
//! builder.event("ann", "cy", Time::from(5), "budget");
//! let graph = builder.build();
//!
//! let ann = graph.nodes().find("ann").unwrap();
//! assert_eq!(graph.before(Time::from(5)).history(ann).len(), 1);
//! ```

#![deny(missing_docs)]

mod builder;
mod chains;
mod event;
mod event_strings;
pub mod expressiveness;
mod features;
mod fingerprint;
mod graph;
mod index;
pub mod lexical;
mod newcomers;
mod nodes;
mod past;
mod positions;
mod prefetch;
mod random;
mod relation;
mod roles;
mod schema;
mod static_graph;
mod stats;
mod strays;
mod texts;
mod time;
mod values;

pub use builder::GraphBuilder;
pub use chains::{Chains, DESCRIBED, Summary};
pub use event::{Event, EventId, MAX_EVENTS, NO_LABEL};
pub use event_strings::EventStrings;
pub use features::Features;
pub use graph::Graph;
pub use index::Link;
pub use newcomers::{NEWCOMER, original, twin};
pub use nodes::{NodeId, Nodes, Timeline};
pub use past::Past;
pub use prefetch::prefetch;
pub use random::{Random, mix};
pub use relation::Relation;
pub use roles::Roles;
pub use schema::{Column, ColumnKind, Columns, EventType, MAX_TYPES, NO_TYPE, Schema};
pub use static_graph::{Edge, StaticGraph, TAIL_DEGREE};
pub use stats::{Degrees, Stats};
pub use strays::FRINGE_ROWS;
pub use texts::{NO_TEXT, TextId, TextInterner, Texts};
pub use time::{Clock, ParseTimeError, Time};
pub use values::{RowId, Value, pack, type_in, unpack};
