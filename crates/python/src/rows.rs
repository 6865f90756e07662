//! Tables from Python, and storing them in the workspace.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use cross::{
    Workspace,
    cli::Call,
    data::{End, Import, RecordBatch},
};
use pyo3::prelude::*;
use pyo3_arrow::PyTable;

use crate::job::{self, CurrentJob, Reporter};

/// Events and nodes, with the words that say how to read them. It is `_rows.Rows` in Python.
#[derive(FromPyObject)]
pub struct Rows {
    words: Vec<String>,
    files: Vec<PathBuf>,
    events: Option<PyTable>,
    nodes: Vec<PyTable>,
    source_nodes: Vec<PyTable>,
    destination_nodes: Vec<PyTable>,
}

/// A table without rows still has columns to be judged by.
fn batches(table: PyTable) -> Vec<RecordBatch> {
    let (batches, schema) = table.into_inner();
    if batches.is_empty() { vec![RecordBatch::new_empty(schema)] } else { batches }
}

impl Rows {
    /// The workspace that the words name, and the import that reads these rows.
    pub fn into_import(self) -> Result<(Workspace, Import)> {
        let (workspace, import) = Call { words: self.words, progress: Arc::new(CurrentJob) }.import()?;
        let by_end = [
            (self.nodes, None),
            (self.source_nodes, Some(End::Source)),
            (self.destination_nodes, Some(End::Destination)),
        ];
        let nodes =
            by_end.into_iter().flat_map(|(tables, end)| tables.into_iter().map(move |table| (batches(table), end)));
        let batches = self.events.map(batches).unwrap_or_default();
        Ok((workspace, Import { files: self.files, batches, node_batches: nodes.collect(), ..import }))
    }
}

/// Imports rows under a name, or else under one made from their contents. Returns the name and the reference.
#[pyfunction]
pub fn store(rows: Rows, name: Option<String>, replace: bool, reporter: Reporter) -> PyResult<(String, String)> {
    job::run(&reporter, |progress| {
        let (workspace, import) = rows.into_import()?;
        let dataset = match name {
            Some(name) => workspace.library().import(&name, &import, replace)?,
            None => workspace.library().import_unnamed(&import)?,
        };
        dataset.mapping.iter().for_each(|mapping| progress.note(&format!("Stored as {}: {mapping}", dataset.name)));
        dataset.notes.iter().for_each(|note| progress.note(note));
        Ok((dataset.name, dataset.reference))
    })
}

/// Adds rows to an imported dataset, and returns the counts as JSON.
#[pyfunction]
pub fn append(name: String, rows: Rows, reporter: Reporter) -> PyResult<String> {
    job::run(&reporter, |progress| {
        let (workspace, import) = rows.into_import()?;
        let appended = workspace.library().append(&name, &import, false)?;
        appended.notes.iter().for_each(|note| progress.note(note));
        Ok(serde_json::to_string(&appended.added)?)
    })
}
