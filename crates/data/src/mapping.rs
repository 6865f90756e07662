//! What each column of a user's table means.

use std::fmt;

use cross_graph::Column;
use serde::{Deserialize, Serialize};

use crate::{
    labels::LabelOf,
    time::{DateOrder, TimeUnit},
};

/// The columns of a table, each by its name in any spelling or by its position from 1.
///
/// What is left empty is found unaided where the table makes it plain, and asked about where it does not. A dataset
/// keeps the completed mapping of its first import for later appends.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mapping {
    /// The column of who acts.
    pub source: Option<String>,
    /// The columns of who or what is acted on. Each gives events of its own, as `to` and `cc` do.
    pub destination: Vec<String>,
    /// The time's column, or those of its parts: a date and a time of day, or a year, a month, a day and so on.
    pub time: Vec<String>,
    /// Whether the events have no times.
    pub timeless: bool,
    /// The columns of an event's text, which are joined by line breaks. An empty list asks for no text.
    pub text: Option<Vec<String>>,
    /// The columns that describe the destination and not the event, as a shop's name for the item does. Each text is
    /// that node's from just after the first event that shows it. A column that only names the destination is found unaided.
    pub destination_text: Vec<String>,
    /// Whether a row may leave out the source and the time of the row above, as an order's further lines do.
    pub fill_down: bool,
    /// The column of an event's class, and what that describes. It is never found unaided.
    pub label: Option<(String, LabelOf)>,
    /// The column of a row's identity: a later row with the same key replaces its events. It is never found unaided, and
    /// an empty name asks for none.
    pub key: Option<String>,
    /// The column that gives each row's period: `train`, `valid` or `test`. It is never found unaided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub period: Option<String>,
    /// The column of an event's type, such as a view or a purchase. It is never found unaided, and an empty name asks for
    /// none.
    #[serde(rename = "type")]
    pub event_type: Option<String>,
    /// The columns of an event's numbers and categories. They are never found unaided, since one may have been filled in
    /// after its event. An append reads the dataset's own as well, unless the list is empty.
    pub features: Option<Vec<String>>,
    /// The features of events or nodes that hold categories even where they look like numbers, as postcodes do.
    pub as_category: Vec<String>,
    /// Whether sources and destinations are the same kind of node.
    pub kinds: Option<Kinds>,
    /// What stands between several destinations in a cell; an empty string if a cell is always one.
    pub split: Option<String>,
    /// The ids that would otherwise be taken for missing values, such as `NA` for Namibia.
    pub not_missing: Vec<String>,
    /// How to read a date such as 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// What times written as numbers count.
    pub time_unit: Option<TimeUnit>,
    /// The zone of the times that name none, or one with several meanings, such as `Europe/Paris` or `+01:00`. `UTC`
    /// also says that a column of zones is not about the times.
    pub time_zone: Option<String>,
    /// The id's column in a table of nodes.
    pub node_id: Option<String>,
    /// The text's columns in a table of nodes.
    pub node_text: Vec<String>,
    /// The column of a node's classes, with `|` or `;` between several. It is then no part of the text.
    pub node_label: Option<String>,
    /// The columns of a node's numbers and categories, each of which is in at least one table of nodes.
    pub node_features: Vec<String>,
    /// The column of when a node came to exist, or got the row's text and values. It is never found unaided, and `none` says that
    /// the texts hold at all times.
    pub node_time: Option<String>,
    /// In a completed mapping, what the user did not choose. An append judges that anew for its own tables.
    pub unaided: Vec<Unaided>,
}

/// How many kinds of node a graph has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kinds {
    /// An id means the same node at either end.
    One,
    /// Sources and destinations are different things, such as users and items, even where their ids are equal.
    Two,
}

/// A part of a [`Mapping`] that was completed without the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unaided {
    /// The source and the destinations were found by their names.
    Ends,
    /// The time was found by its name, or there was no column that could be one.
    Time,
    /// The texts were found by their names.
    Text,
    /// Nothing said how many kinds of node there are, and no id has been at both ends yet.
    Kinds,
}

impl Mapping {
    /// Whether it is still open how many kinds of node there are.
    pub(crate) fn has_open_kinds(&self) -> bool {
        self.unaided.contains(&Unaided::Kinds)
    }

    /// Makes these the features of its events.
    pub(crate) fn set_features(&mut self, columns: &[Column]) {
        self.features = (!columns.is_empty()).then(|| columns.iter().map(|column| column.name.clone()).collect());
    }

    /// The columns of an event that go by name, which show where a header is.
    pub(crate) fn event_names(&self) -> Vec<String> {
        let label = self.label.iter().map(|(column, _)| column);
        self.source
            .iter()
            .chain(&self.destination)
            .chain(&self.time)
            .chain(self.text.iter().flatten())
            .chain(label)
            .chain(&self.period)
            .chain(self.key.iter().chain(&self.event_type).filter(|name| !name.is_empty()))
            .chain(self.features.iter().flatten())
            .cloned()
            .collect()
    }

    /// The columns of a node that go by name, which show where a header is.
    pub(crate) fn node_names(&self) -> Vec<String> {
        let single = self.node_id.iter().chain(&self.node_label).chain(&self.node_time);
        single.chain(&self.node_text).chain(&self.node_features).cloned().collect()
    }

    /// This mapping with the rules for reading cells that it leaves to an `earlier` one. Its columns stay its own.
    pub(crate) fn with_rules_of(&self, earlier: &Mapping) -> Mapping {
        Mapping {
            split: self.split.clone().or(earlier.split.clone()),
            not_missing: [&self.not_missing[..], &earlier.not_missing].concat(),
            destination_text: [&self.destination_text[..], &earlier.destination_text].concat(),
            date_order: self.date_order.or(earlier.date_order),
            time_unit: self.time_unit.or(earlier.time_unit),
            time_zone: self.time_zone.clone().or(earlier.time_zone.clone()),
            ..self.clone()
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
        if !self.destination_text.is_empty() {
            write!(out, "destination's text = {}, ", self.destination_text.join(" + "))?;
        }
        if let Some((column, of)) = &self.label {
            write!(out, "{} label = {column}, ", format!("{of:?}").to_lowercase())?;
        }
        if let Some(column) = &self.key {
            write!(out, "key = {column}, ")?;
        }
        let features = self.features.as_deref().unwrap_or_default();
        let named = [("type", self.event_type.as_slice()), ("features", features), ("period", self.period.as_slice())];
        for (role, columns) in named.into_iter().filter(|(_, columns)| !columns.is_empty()) {
            write!(out, "{role} = {}, ", columns.join(" + "))?;
        }
        match self.date_order {
            Some(DateOrder::DayFirst) => out.write_str("day-first dates, ")?,
            Some(DateOrder::MonthFirst) => out.write_str("month-first dates, ")?,
            Some(DateOrder::YearFirst) | None => {}
        }
        out.write_str(if self.kinds == Some(Kinds::Two) { "two kinds of node" } else { "one kind of node" })
    }
}
