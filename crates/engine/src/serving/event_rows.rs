//! Events as JSON objects, whose keys are the same whatever the dataset's own columns are called.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument, quote};
use cross_data::{
    Dataset, Import, Mapping,
    arrow_array::builder::{ListBuilder, StringBuilder},
    batch, text_array,
};
use cross_graph::{Column, ColumnKind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::spelling::{Word, Words, optional_word, word, words};

/// One event, or one for each of several destinations.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventRow {
    /// Who acts.
    #[serde(deserialize_with = "word")]
    #[schemars(with = "Word")]
    pub source: String,
    /// Who or what is acted on.
    #[serde(deserialize_with = "words")]
    #[schemars(with = "Words")]
    pub destination: Vec<String>,
    /// When. Only a static graph's edges have none.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    pub time: Option<String>,
    /// What was said.
    #[serde(default)]
    pub text: Option<String>,
    /// What kind of event it is, such as a view or a purchase.
    #[serde(default, rename = "type", deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    pub event_type: Option<String>,
    /// Its numbers and categories, by the names of the dataset's features. Any may be left out.
    #[serde(default)]
    pub features: BTreeMap<String, Option<FeatureValue>>,
    /// Its class, in a dataset that has labels.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    pub label: Option<String>,
    /// Its identity. It replaces the dataset's events with this key.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    pub key: Option<String>,
}

/// What an event has in a feature.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a feature's value is a number, a string, true, false or null")]
pub enum FeatureValue {
    /// A whole number, which may be a code.
    Whole(i64),
    /// Any other number.
    Number(f64),
    /// The category `true` or `false`.
    Flag(bool),
    /// A category, or a number as a file would have it.
    Text(String),
}

impl FeatureValue {
    /// The value as a table's cell. A number of a feature of numbers gets an exponent, which shows its decimal mark.
    fn cell(&self, kind: ColumnKind) -> String {
        match self {
            FeatureValue::Whole(number) => number.to_string(),
            FeatureValue::Number(number) if kind == ColumnKind::Number => format!("{number:e}"),
            FeatureValue::Number(number) => number.to_string(),
            FeatureValue::Flag(flag) => flag.to_string(),
            FeatureValue::Text(text) => text.clone(),
        }
    }
}

impl EventRow {
    /// The import that adds these rows to `dataset`, by the rules of a file's rows.
    pub fn import(rows: &[EventRow], dataset: &Dataset) -> Result<Import> {
        let timeless = dataset.is_static();
        let features = dataset.graph.schema().event_columns();
        let is_typed = dataset.graph.schema().type_count() > 0
            || dataset.mapping.as_ref().is_some_and(|own| own.event_type.is_some());
        let is_feature = |name: &str| features.iter().any(|column| column.name == name);
        for (row, number) in rows.iter().zip(1..) {
            ensure_argument!(
                is_typed || row.event_type.is_none(),
                "event {number} has a type, and {} was imported without `type`",
                dataset.name
            );
            if let Some(name) = row.features.keys().find(|name| !is_feature(name)) {
                let known = Vec::from_iter(features.iter().map(|column| quote(&column.name))).join(", ");
                return Err(invalid_argument!(
                    "event {number} has the feature {}, and those of {} are [{known}]",
                    quote(name),
                    dataset.name
                ));
            }
            ensure_argument!(!row.destination.is_empty(), "event {number} has no destination");
            ensure_argument!(timeless || row.time.is_some(), "event {number} has no time");
            ensure_argument!(!timeless || row.time.is_none(), "event {number} has a time, and the graph is static");
        }
        let mut destinations = ListBuilder::new(StringBuilder::new());
        rows.iter().for_each(|row| destinations.append_value(row.destination.iter().map(Some)));
        let cells = |cell: fn(&EventRow) -> Option<&str>| text_array(rows.iter().map(|row| cell(row).unwrap_or("")));
        let of_feature = |Column { name, kind }: &Column| {
            let cell = |row: &EventRow| Some(row.features.get(name)?.as_ref()?.cell(*kind));
            (name.clone(), text_array(rows.iter().map(|row| cell(row).unwrap_or_default())))
        };
        let mut columns = Vec::from_iter(features.iter().map(of_feature));
        // A feature may have the name of one of the fixed keys.
        let mut add = |key: &str, cells| {
            let mut name = key.to_owned();
            while is_feature(&name) {
                name.push('_');
            }
            columns.push((name.clone(), cells));
            name
        };
        let mut mapping = Mapping {
            source: Some(add("source", cells(|row| Some(&row.source)))),
            destination: vec![add("destination", Arc::new(destinations.finish()))],
            text: Some(vec![add("text", cells(|row| row.text.as_deref()))]),
            time: Vec::from_iter((!timeless).then(|| add("time", cells(|row| row.time.as_deref())))),
            event_type: is_typed.then(|| add("type", cells(|row| row.event_type.as_deref()))),
            timeless,
            ..Mapping::default()
        };
        if rows.iter().any(|row| row.label.is_some()) {
            let labels = dataset.labels.as_ref().ok_or_else(|| invalid_argument!("{} has no labels", dataset.name))?;
            mapping.label = Some((add("label", cells(|row| row.label.as_deref())), labels.of));
        }
        if rows.iter().any(|row| row.key.is_some()) {
            mapping.key = Some(add("key", cells(|row| row.key.as_deref())));
        }
        Ok(Import {
            mapping,
            ..Import::batch(batch(columns.iter().map(|(name, cells)| (name.as_str(), cells.clone()))))
        })
    }
}
