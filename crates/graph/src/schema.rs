//! The types that a graph's events have, and the columns of its events and nodes.

use serde::{Deserialize, Serialize};

use crate::TextInterner;

/// An event's type. Types are numbered from 1 in a graph's own order: store and show their names instead.
pub type EventType = u16;

/// The type of an event that has none.
pub const NO_TYPE: EventType = 0;

/// The limit on a graph's types.
pub const MAX_TYPES: usize = 4096;

/// A named number or category that events or nodes have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// Its name, as the user's table has it.
    pub name: String,
    /// What its values are.
    pub kind: ColumnKind,
}

/// What the values of a [`Column`] are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ColumnKind {
    /// Finite numbers.
    Number,
    /// Names, which are only ever equal or different.
    Category,
}

/// The columns of a graph. One that grows only gains columns, at the end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Columns {
    /// Those of its events.
    pub events: Vec<Column>,
    /// Those of its nodes.
    pub nodes: Vec<Column>,
}

impl Columns {
    /// Adds the columns that `other` has beyond these.
    pub fn widen(&mut self, other: &Columns) {
        for (own, other) in [(&mut self.events, &other.events), (&mut self.nodes, &other.nodes)] {
            own.extend_from_slice(other.get(own.len()..).unwrap_or_default());
        }
    }
}

/// A graph's types and columns. Their numbers stay the same when the graph is filtered, or grows in place.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub(crate) types: TextInterner,
    pub(crate) columns: Columns,
}

impl Schema {
    /// The number of types, whose ids are `1..=count`. It is 0 for a graph without types.
    #[inline]
    pub fn type_count(&self) -> usize {
        self.types.texts().len() - 1
    }

    /// A type's name, which is empty for [`NO_TYPE`].
    #[inline]
    pub fn type_name(&self, event_type: EventType) -> &str {
        self.types.texts().get(event_type.into())
    }

    /// The type of exactly this name.
    pub fn find_type(&self, name: &str) -> Option<EventType> {
        self.types.find(name).map(|id| id as EventType).filter(|&found| found != NO_TYPE)
    }

    /// The columns of events.
    #[inline]
    pub fn event_columns(&self) -> &[Column] {
        &self.columns.events
    }

    /// The columns of nodes.
    #[inline]
    pub fn node_columns(&self) -> &[Column] {
        &self.columns.nodes
    }

    /// The columns of both.
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// The type of this name, which is added if it is new. The empty name is that of [`NO_TYPE`].
    pub(crate) fn intern_type(&mut self, name: &str) -> EventType {
        let id = self.types.intern(name);
        assert!(id as usize <= MAX_TYPES, "a graph has at most {MAX_TYPES} types");
        id as EventType
    }
}
