//! A whole dataset as a table of events and one of nodes.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use cross_graph::{Column, ColumnKind, NO_TEXT, NodeId, TextId, Time, Value};
use serde::Serialize;

use super::{
    batch::{batch, text_array},
    form::{BETWEEN_CLASSES, DOMAINS, Form, MARK, cell, escaped, heading},
    format::Format,
};
use crate::{dataset::Dataset, ids::End, known::Known, labels, time::format_time};

/// What an export wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Exported {
    /// The file of events.
    pub path: PathBuf,
    /// The file of nodes, unless the events say all about them.
    pub nodes_path: Option<PathBuf>,
    /// The number of events.
    pub events: usize,
    /// What the user should be told.
    pub notes: Vec<String>,
}

/// Where an export to `NAME.EXT` puts the nodes: `NAME.nodes.EXT`.
pub fn nodes_path(path: &Path) -> PathBuf {
    path.with_extension(format!("nodes.{}", path.extension().unwrap_or_default().to_string_lossy()))
}

/// What a node has from one time on. Its first row also has what holds for the node as a whole.
struct NodeRow {
    node: NodeId,
    since: Option<Time>,
    text: TextId,
    is_first: bool,
}

/// A feature's cells. Only Parquet keeps a number exact, and a column without any, so the other formats get text.
fn feature<'a>(column: &Column, values: impl Iterator<Item = Value<'a>>, format: Format) -> (String, ArrayRef) {
    let number = |value| if let Value::Number(number) = value { Some(number) } else { None };
    let cells = match (column.kind, format) {
        (ColumnKind::Number, Format::Parquet) => Arc::new(Float64Array::from_iter(values.map(number))),
        _ => text_array(values.map(|value| cell(&value.to_string()).into_owned())),
    };
    (heading(column), cells)
}

impl Dataset {
    /// Writes its events to `path`, and what else it knows of its nodes to that file's [twin](nodes_path), in place of
    /// any files there. An import of the two has the same fingerprint, labels and keys.
    pub fn export(&self, path: &Path) -> Result<Exported> {
        let format = Format::of_path(path)?;
        let twin = nodes_path(path);
        let nodes = self.node_table(format);
        match &nodes {
            Some(nodes) => format.save(nodes, &twin)?,
            None if twin.exists() => {
                fs::remove_file(&twin).with_context(|| format!("cannot delete {}", twin.display()))?;
            }
            None => {}
        }
        format.save(&self.event_table(format), path)?;
        let left_out = [
            (self.graph.features().width() > 0, "numeric features, without which its fingerprint differs"),
            (self.split.is_some() || self.node_labels.split.is_some() || !self.unscored.is_empty(), "own split"),
            (self.negatives.is_some(), "own negatives"),
        ];
        let notes =
            left_out.iter().filter(|(has, _)| *has).map(|(_, what)| format!("left out: the benchmark's {what}"));
        Ok(Exported {
            path: path.to_owned(),
            nodes_path: nodes.map(|_| twin),
            events: self.graph.events().len(),
            notes: notes.collect(),
        })
    }

    fn form(&self) -> Form {
        let outline = self.outline();
        let is_timeless = outline.is_timeless() && outline.span == Some([Time::default(); 2]);
        Form {
            two_kinds: self.two_kinds,
            clock: (!is_timeless).then(|| self.graph.clock().clone()),
            label_of: outline.label_of,
            domain: DOMAINS.into_iter().find(|&name| self.domain.as_deref() == Some(name)),
            keeps_order: self.mapping.is_none(),
        }
    }

    /// The columns that are wanted, the features, and the column that marks an export.
    fn marked<const N: usize>(
        &self,
        rows: usize,
        columns: [(&str, Option<ArrayRef>); N],
        features: &[(String, ArrayRef)],
    ) -> RecordBatch {
        let mark = text_array(std::iter::repeat_n(self.form().to_string().as_str(), rows));
        let features = features.iter().map(|(heading, cells)| (heading.as_str(), cells.clone()));
        batch(
            columns.into_iter().filter_map(|(name, cells)| Some((name, cells?))).chain(features).chain([(MARK, mark)]),
        )
    }

    fn id_cell(&self, node: NodeId) -> Cow<'_, str> {
        if self.id(node).is_empty() { escaped("").into() } else { cell(self.id(node)) }
    }

    fn text_cell(&self, text: TextId) -> Cow<'_, str> {
        cell(self.graph.texts().get(text))
    }

    fn event_table(&self, format: Format) -> RecordBatch {
        let (events, labels) = (self.graph.events(), self.labels.as_ref());
        let each = || events.iter();
        let times = |clock| text_array(each().map(|event| format_time(event.time, &clock)));
        let classes = |_| text_array(each().map(|event| cell(labels::name_of(labels, event).unwrap_or_default())));
        let keys = || text_array((0..events.len()).map(|event| cell(self.keys.get(event))));
        let (graph, schema) = (&self.graph, self.graph.schema());
        let types = || text_array((0..events.len()).map(|event| cell(schema.type_name(graph.event_type(event)))));
        let of_column =
            |(at, column)| feature(column, (0..events.len()).map(|event| graph.event_value(event, at)), format);
        let columns = [
            ("source", Some(text_array(each().map(|event| self.id_cell(event.source))))),
            ("destination", Some(text_array(each().map(|event| self.id_cell(event.destination))))),
            ("time", self.form().clock.map(times)),
            ("text", Some(text_array(each().map(|event| self.text_cell(event.text))))),
            ("type", (schema.type_count() > 0).then(types)),
            ("label", labels.map(classes)),
            ("key", (!self.keys.is_empty()).then(keys)),
        ];
        self.marked(events.len(), columns, &Vec::from_iter(schema.event_columns().iter().enumerate().map(of_column)))
    }

    /// The rows of a node: none if its events say all about it.
    fn node_rows(&self, node: NodeId) -> Vec<NodeRow> {
        let nodes = self.graph.nodes();
        let undated = nodes.parts().1[node as usize];
        let dated = nodes.timeline(node).map_or(&[][..], |timeline| &timeline.texts);
        let is_worth_a_row = nodes.timeline(node).is_some()
            || self.node_labels.of.contains_key(nodes.name(node))
            || self.graph.through(Time::MAX).history(node).is_empty();
        let mut texts = BTreeMap::from_iter(nodes.values(node).map(|(_, since, _)| (since, NO_TEXT)));
        texts.extend(dated.iter().map(|&(since, text)| (Some(since), text)));
        texts.extend((undated != NO_TEXT || texts.is_empty() && is_worth_a_row).then_some((None, undated)));
        texts
            .into_iter()
            .enumerate()
            .map(|(index, (since, text))| NodeRow { node, since, text, is_first: index == 0 })
            .collect()
    }

    fn node_table(&self, format: Format) -> Option<RecordBatch> {
        let nodes = self.graph.nodes();
        let rows = Vec::from_iter((0..nodes.len() as NodeId).flat_map(|node| self.node_rows(node)));
        let filled = |cells: Vec<String>| cells.iter().any(|cell| !cell.is_empty()).then(|| text_array(cells));
        let times = |of: &dyn Fn(&NodeRow) -> Option<Time>| {
            let time = |row| of(row).map(|time| format_time(time, self.graph.clock())).unwrap_or_default();
            filled(rows.iter().map(time).collect())
        };
        let classes = |row: &NodeRow| {
            let own = self.node_labels.of.get(nodes.name(row.node)).filter(|_| row.is_first).into_iter().flatten();
            let class = |name: &String| if name.contains(BETWEEN_CLASSES) { escaped(name) } else { cell(name).into() };
            Vec::from_iter(own.map(class)).join(&BETWEEN_CLASSES.to_string())
        };
        let kinds = || text_array(rows.iter().map(|row| self.kind(row.node).map_or("", End::name)));
        let columns = [
            ("id", Some(text_array(rows.iter().map(|row| self.id_cell(row.node))))),
            ("kind", self.two_kinds.then(kinds)),
            ("text", Some(text_array(rows.iter().map(|row| self.text_cell(row.text))))),
            ("since", times(&|row| row.since)),
            ("born", times(&|row| nodes.timeline(row.node)?.birth.filter(|_| row.is_first))),
            ("label", filled(rows.iter().map(classes).collect())),
        ];
        let of_column =
            |(at, column)| feature(column, rows.iter().map(|row| nodes.value_from(row.node, at, row.since)), format);
        let features = Vec::from_iter(self.graph.schema().node_columns().iter().enumerate().map(of_column));
        (!rows.is_empty()).then(|| self.marked(rows.len(), columns, &features))
    }
}
