//! Events as JSON objects, whose keys are the same whatever the dataset's own columns are called.

use std::sync::Arc;

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument};
use cross_data::{
    Dataset, Import, Mapping,
    arrow_array::builder::{ListBuilder, StringBuilder},
    batch, text_array,
};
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
    /// Its class, in a dataset that has labels.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    pub label: Option<String>,
    /// Its identity. It replaces the dataset's events with this key.
    #[serde(default, deserialize_with = "optional_word")]
    #[schemars(with = "Option<Word>")]
    pub key: Option<String>,
}

impl EventRow {
    /// The import that adds these rows to `dataset`, by the rules of a file's rows.
    pub fn import(rows: &[EventRow], dataset: &Dataset) -> Result<Import> {
        let timeless = dataset.is_static();
        for (row, number) in rows.iter().zip(1..) {
            ensure_argument!(!row.destination.is_empty(), "event {number} has no destination");
            ensure_argument!(timeless || row.time.is_some(), "event {number} has no time");
            ensure_argument!(!timeless || row.time.is_none(), "event {number} has a time, and the graph is static");
        }
        let mut destinations = ListBuilder::new(StringBuilder::new());
        rows.iter().for_each(|row| destinations.append_value(row.destination.iter().map(Some)));
        let cells = |cell: fn(&EventRow) -> Option<&str>| text_array(rows.iter().map(|row| cell(row).unwrap_or("")));
        let mut columns = vec![
            ("source", cells(|row| Some(&row.source))),
            ("destination", Arc::new(destinations.finish())),
            ("text", cells(|row| row.text.as_deref())),
        ];
        let mut mapping = Mapping {
            source: Some("source".into()),
            destination: vec!["destination".into()],
            text: Some(vec!["text".into()]),
            timeless,
            ..Mapping::default()
        };
        if !timeless {
            columns.push(("time", cells(|row| row.time.as_deref())));
            mapping.time = vec!["time".into()];
        }
        if rows.iter().any(|row| row.label.is_some()) {
            let labels = dataset.labels.as_ref().ok_or_else(|| invalid_argument!("{} has no labels", dataset.name))?;
            columns.push(("label", cells(|row| row.label.as_deref())));
            mapping.label = Some(("label".into(), labels.of));
        }
        if rows.iter().any(|row| row.key.is_some()) {
            columns.push(("key", cells(|row| row.key.as_deref())));
            mapping.key = Some("key".into());
        }
        Ok(Import { mapping, ..Import::batch(batch(columns)) })
    }
}
