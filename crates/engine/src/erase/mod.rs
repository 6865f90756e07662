//! Erases a node or a dataset from a workspace, with all that was made from it.
//!
//! The cache goes first and the dataset's file last. The data tells which rows were made from it, so repeating an
//! interrupted erasure finishes it.

mod mentions;
mod replies;
mod runs;
mod subject;
mod sweep;
mod vectors;

use std::path::PathBuf;

use anyhow::Result;
use cross_common::{Error, Progress, ensure_argument, invalid_argument};
use cross_data::{Dataset, possible_names};
use cross_graph::Graph;
use serde::Serialize;

use self::{runs::StoredRun, subject::Subject, sweep::Sweep};
use crate::workspace::Workspace;

/// How far an erasure goes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Erasure {
    /// Also delete the workspace's runs that saw the data.
    pub runs: bool,
    /// Also delete every cached reply that cannot be traced to any dataset, though it may have been paid for.
    pub untraced: bool,
    /// Only say what would be erased.
    pub dry_run: bool,
}

/// What was erased, or would be in a dry run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Erased {
    /// The dataset's name.
    pub dataset: String,
    /// Whether nothing was changed.
    pub dry_run: bool,
    /// The nodes taken out of the workspace's own copy of the data.
    pub nodes: usize,
    /// The events, likewise.
    pub events: usize,
    /// The distinct texts, likewise.
    pub texts: usize,
    /// The cache's summaries and other replies.
    pub summaries: usize,
    /// The cache's text vectors.
    pub vectors: usize,
    /// The snapshots, tables of vectors and copies of the cache, which are made again when needed.
    pub derived_files: usize,
    /// The workspace's runs that saw the data.
    pub runs: Vec<PathBuf>,
    /// Whether those runs are deleted.
    pub runs_deleted: bool,
    /// The replies of language models that cannot be traced to any dataset, and were kept.
    pub untraced_kept: usize,
    /// What the erasure cannot reach, in sentences.
    pub out_of_reach: Vec<String>,
}

/// Erases one node of an imported dataset: its events and texts, and every summary and vector that was made from them.
///
/// A node that was erased before is found by the runs that were kept, so that they can be deleted later.
pub fn forget(
    workspace: &Workspace,
    dataset: &str,
    id: &str,
    erasure: Erasure,
    progress: &dyn Progress,
) -> Result<Erased> {
    let file = workspace.library().imported_file(dataset)?;
    let before = workspace.library().open(dataset)?;
    let name = &before.name;
    let file = file.ok_or_else(|| {
        invalid_argument!(
            "{name} was not imported into this workspace, so it is never changed. Erase what was made from it with \
             `cross data remove {dataset}`, or import it with `cross data import` and forget the node there"
        )
    })?;
    let runs = StoredRun::all_in(workspace);
    let node = match before.only_node(id) {
        Err(error) if matches!(Error::of(&error), Some(Error::NotFound(_))) => {
            let names = possible_names(id);
            let kept: Vec<_> = runs.iter().filter(|run| run.is_of(&before) && run.outlived_any(&names)).collect();
            return if kept.is_empty() { Err(error) } else { delete_kept(name, &kept, erasure) };
        }
        found => found?,
    };
    let after = before.without_node(node);
    ensure_argument!(
        !after.graph.events().is_empty(),
        "every event of {name} is that node's: erase the dataset with `cross data remove {name}`"
    );
    let subject = Subject::node(&before, node, &after.graph);
    let mut erased = Sweep::plan(workspace, &subject, &runs, erasure, progress)?.apply()?;
    erased.count_difference(&before.graph, &after.graph);
    if !erasure.dry_run {
        file.replace(after)?;
    }
    Ok(erased)
}

/// Erases a dataset, and every summary and vector that no other dataset shares. Only an imported dataset's own file is
/// deleted: any other stays where it is.
pub fn remove_dataset(
    workspace: &Workspace,
    dataset: &str,
    erasure: Erasure,
    progress: &dyn Progress,
) -> Result<Erased> {
    let file = workspace.library().imported_file(dataset)?;
    let nothing = Graph::default();
    let (before, fault) = match (workspace.library().open(dataset), &file) {
        (Err(error), Some(file)) => {
            let name = file.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let reference = file.path().canonicalize()?.display().to_string();
            (Dataset { name, reference, ..Dataset::new(nothing.clone()) }, Some(error))
        }
        (opened, _) => (opened?, None),
    };
    let runs = StoredRun::all_in(workspace);
    let mut erased = Sweep::plan(workspace, &Subject::dataset(&before, &nothing), &runs, erasure, progress)?.apply()?;
    let unread = fault.map(|error| format!("The vectors of its texts, as its file could not be read: {error:#}"));
    erased.out_of_reach.extend(unread);
    match file {
        Some(file) => {
            erased.count_difference(&before.graph, &nothing);
            if !erasure.dry_run {
                file.remove()?;
            }
        }
        None => erased.out_of_reach.insert(0, format!("The data itself, which was not imported: {}", before.reference)),
    }
    Ok(erased)
}

/// Deals with the runs that an earlier erasure kept.
fn delete_kept(dataset: &str, runs: &[&StoredRun], erasure: Erasure) -> Result<Erased> {
    let mut erased = Erased {
        dataset: dataset.to_owned(),
        dry_run: erasure.dry_run,
        runs: runs.iter().map(|run| run.folder.clone()).collect(),
        runs_deleted: erasure.runs,
        ..Erased::default()
    };
    if erasure.runs && !erasure.dry_run {
        erased.out_of_reach = runs::delete(runs::lock(runs)?)?;
    }
    Ok(erased)
}

impl Erased {
    fn count_difference(&mut self, before: &Graph, after: &Graph) {
        let texts = |graph: &Graph| graph.texts().iter().filter(|text| !text.is_empty()).count();
        self.nodes = before.nodes().len() - after.nodes().len();
        self.events = before.events().len() - after.events().len();
        self.texts = texts(before) - texts(after);
    }
}
