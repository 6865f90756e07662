//! Tables from Python, and storing them in the workspace.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use cross::{
    Workspace,
    common::{Progress, invalid_data},
    data::{Added, Dataset, End, Import, RecordBatch},
    engine::trace_earlier_rows,
};
use pyo3::prelude::*;
use pyo3_arrow::PyTable;

use crate::job::{self, CurrentJob, Reporter};

/// Events and nodes, with the options that say how to read them. It is `_rows.Rows` in Python.
#[derive(FromPyObject)]
pub struct Rows {
    options: String,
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
    /// The workspace that the options name, and the import that reads these rows.
    pub fn into_import(self) -> Result<(Workspace, Import)> {
        let (workspace, import) = crate::call(&self.options, Arc::new(CurrentJob))?.import()?;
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

/// Whether there is no table at all, as for `[]`.
pub fn is_empty(import: &Import) -> bool {
    import.files.is_empty() && import.batches.is_empty() && import.node_batches.is_empty() && import.nodes.is_empty()
}

/// The rows of a new dataset, which cannot be none.
fn first_rows(rows: Rows) -> Result<(Workspace, Import)> {
    let (workspace, import) = rows.into_import()?;
    if is_empty(&import) { Err(invalid_data!("the table has no events")) } else { Ok((workspace, import)) }
}

fn announce(verb: &str, dataset: &Dataset, progress: &dyn Progress) {
    dataset.mapping.iter().for_each(|mapping| progress.note(&format!("{verb} as {}: {mapping}", dataset.name)));
    dataset.notes.iter().for_each(|note| progress.note(note));
}

/// A dataset that has been read, and replaces the stored one of its name only when it is kept.
#[pyclass(frozen, module = "cross_ttag._native")]
pub struct Staged {
    workspace: Workspace,
    dataset: Dataset,
}

impl Staged {
    pub fn dataset(&self) -> Dataset {
        self.dataset.clone()
    }
}

#[pymethods]
impl Staged {
    #[new]
    fn new(rows: Rows, name: &str, reporter: Reporter) -> PyResult<Staged> {
        job::run(&reporter, |progress| {
            let (workspace, import) = first_rows(rows)?;
            trace_earlier_rows(&workspace, &progress).ok();
            let dataset = workspace.library().stage(name, &import)?;
            announce("Read", &dataset, &progress);
            Ok(Staged { workspace, dataset: Dataset { notes: Vec::new(), ..dataset } })
        })
    }

    fn keep(&self, reporter: Reporter) -> PyResult<()> {
        job::run(&reporter, |_| self.workspace.library().keep(self.dataset(), true).map(drop))
    }
}

/// Imports rows under a name, or else under one made from their contents. Returns the name and the reference.
#[pyfunction]
pub fn store(rows: Rows, name: Option<String>, replace: bool, reporter: Reporter) -> PyResult<(String, String)> {
    job::run(&reporter, |progress| {
        let (workspace, import) = first_rows(rows)?;
        trace_earlier_rows(&workspace, &progress).ok();
        let dataset = match name {
            Some(name) => workspace.library().import(&name, &import, replace)?,
            None => workspace.library().import_unnamed(&import)?,
        };
        announce("Stored", &dataset, &progress);
        Ok((dataset.name, dataset.reference))
    })
}

/// Adds rows to an imported dataset, and returns the counts as JSON.
#[pyfunction]
pub fn append(name: String, rows: Rows, reporter: Reporter) -> PyResult<String> {
    job::run(&reporter, |progress| {
        let (workspace, import) = rows.into_import()?;
        if is_empty(&import) {
            workspace.library().appendable(&name)?;
            return Ok(serde_json::to_string(&Added::default())?);
        }
        let appended = workspace.library().append(&name, &import)?;
        appended.notes.iter().for_each(|note| progress.note(note));
        Ok(serde_json::to_string(&appended.added)?)
    })
}
