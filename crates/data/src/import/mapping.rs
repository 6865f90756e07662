//! What each column of a user's table means.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{DateOrder, LabelOf, TimeUnit};

/// Columns go by name, in any spelling, or by position from 1. What is left empty is found unaided where the file
/// makes it plain, and asked about where it does not. A dataset keeps its completed mapping for later appends.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mapping {
    pub source: Option<String>,
    /// Each gives events of its own, as `to` and `cc` do.
    pub destination: Vec<String>,
    /// One column, or a date and a time of day.
    pub time: Vec<String>,
    /// Whether the events have no times.
    pub timeless: bool,
    /// Joined by line breaks. An empty list asks for no text.
    pub text: Option<Vec<String>>,
    /// Never found unaided, since no name says whose label it is.
    pub label: Option<(String, LabelOf)>,
    pub kinds: Option<Kinds>,
    /// What stands between several destinations in a cell; an empty string if a cell is always one.
    pub split: Option<String>,
    pub date_order: Option<DateOrder>,
    pub time_unit: Option<TimeUnit>,
    /// The columns of a table of node texts.
    pub node_id: Option<String>,
    pub node_text: Vec<String>,
    /// Its classes, with `|` or `;` between several. The column is then no part of the text.
    pub node_label: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kinds {
    /// An id means the same node at either end.
    One,
    /// Sources and destinations are different things, such as users and items, even where their ids are equal.
    Two,
}

impl Mapping {
    /// Fills what is empty from an earlier mapping.
    pub(super) fn or(self, earlier: Mapping) -> Mapping {
        let or = |given: Vec<String>, earlier| if given.is_empty() { earlier } else { given };
        Mapping {
            source: self.source.or(earlier.source),
            destination: or(self.destination, earlier.destination),
            time: or(self.time, earlier.time),
            timeless: self.timeless || earlier.timeless,
            text: self.text.or(earlier.text),
            label: self.label.or(earlier.label),
            kinds: self.kinds.or(earlier.kinds),
            split: self.split.or(earlier.split),
            date_order: self.date_order.or(earlier.date_order),
            time_unit: self.time_unit.or(earlier.time_unit),
            node_id: self.node_id.or(earlier.node_id),
            node_text: or(self.node_text, earlier.node_text),
            node_label: self.node_label.or(earlier.node_label),
        }
    }
}

impl fmt::Display for Mapping {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let parts = [
            ("source", self.source.as_slice()),
            ("destination", &self.destination),
            ("time", &self.time),
            ("text", self.text.as_deref().unwrap_or_default()),
        ];
        for (role, columns) in parts {
            write!(out, "{role} = {}, ", if columns.is_empty() { "(none)".to_owned() } else { columns.join(" + ") })?;
        }
        if let Some((column, of)) = &self.label {
            write!(out, "{} label = {column}, ", format!("{of:?}").to_lowercase())?;
        }
        match self.date_order {
            Some(DateOrder::DayFirst) => out.write_str("day-first dates, ")?,
            Some(DateOrder::MonthFirst) => out.write_str("month-first dates, ")?,
            Some(DateOrder::YearFirst) | None => {}
        }
        out.write_str(if self.kinds == Some(Kinds::Two) { "two kinds of node" } else { "one kind of node" })
    }
}
