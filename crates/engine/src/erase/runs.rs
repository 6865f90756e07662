//! The workspace's runs that saw the erased data.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use cross_data::Dataset;
use cross_graph::{NO_TEXT, Time};

use super::subject::Subject;
use crate::{
    config::Config,
    files,
    run::{CONFIG, Forgotten, Lineage, Manifest, RunLock, RunMetadata},
    workspace::Workspace,
};

/// A run's folder, finished or not, read without its weights.
pub(super) struct StoredRun {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub config: Option<Config>,
    /// `None` until its training has ended.
    pub metadata: Option<RunMetadata>,
}

/// `top` and every folder below it. Links are not followed, as what they lead to is not the workspace's.
pub(super) fn folders(top: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(top).into_iter().flatten().flatten();
    let below = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    [top.to_owned()].into_iter().chain(below.flat_map(|entry| folders(&entry.path()))).collect()
}

impl StoredRun {
    /// Every run under the workspace's folder, those of grids included.
    pub fn all_in(workspace: &Workspace) -> Vec<StoredRun> {
        let read = |folder: PathBuf| {
            let manifest = Manifest::read(&folder).ok()?;
            let config = files::read_text(&folder.join(CONFIG)).ok().and_then(|text| toml::from_str(&text).ok());
            Some(StoredRun { manifest, config, metadata: RunMetadata::read(&folder).ok(), folder })
        };
        let mut runs: Vec<_> = folders(&workspace.home).into_iter().filter_map(read).collect();
        runs.sort_by(|a, b| a.folder.cmp(&b.folder));
        // An unfinished replacement lies inside its run, and goes with it.
        runs.dedup_by(|inner, outer| inner.folder.parent() == Some(&outer.folder));
        runs
    }

    fn is_related_to(&self, dataset: &Dataset) -> Option<bool> {
        self.metadata.as_ref().map(|metadata| metadata.lineage(&self.manifest, dataset) != Lineage::Unrelated)
    }

    /// Whether it was trained on this dataset. The name alone counts too, as a workspace may have moved.
    pub fn is_of(&self, dataset: &Dataset) -> bool {
        self.manifest.reference == dataset.reference
            || self.manifest.dataset.eq_ignore_ascii_case(&dataset.name)
                && (self.is_related_to(dataset) != Some(false) || !Forgotten::read(&self.folder).nodes.is_empty())
    }

    /// Whether it saw the subject. A run holds the vectors and summaries of its test period too.
    pub fn saw(&self, subject: &Subject) -> bool {
        let Some(node) = subject.node else { return self.is_of(subject.dataset) };
        let provenance = self.metadata.as_ref().and_then(|metadata| metadata.provenance.as_ref());
        let past = subject.dataset.graph.through(provenance.map_or(Time::MAX, |provenance| provenance.last_time()));
        let is_listed =
            |metadata: &RunMetadata| metadata.identities.iter().any(|name| Some(name.as_str()) == subject.name());
        (self.is_of(subject.dataset) || self.is_related_to(subject.dataset) == Some(true))
            && (!past.history(node).is_empty()
                || past.node_text_id(node) != NO_TEXT
                || self.metadata.as_ref().is_some_and(is_listed))
    }

    /// Whether it was kept when a node of one of these names was erased.
    pub fn outlived_any(&self, names: &[String]) -> bool {
        let forgotten = Forgotten::read(&self.folder);
        names.iter().any(|name| forgotten.has_node(name))
    }
}

/// Takes the runs' folders, so that one that is being written stops the erasure before anything is lost.
pub(super) fn lock(runs: &[&StoredRun]) -> Result<Vec<RunLock>> {
    runs.iter().map(|run| RunLock::existing(&run.folder)).collect()
}

/// Deletes the runs, and returns a sentence for each folder that holds files of the user's too.
pub(super) fn delete(locks: Vec<RunLock>) -> Result<Vec<String>> {
    let mut left = Vec::new();
    for lock in locks {
        let folder = lock.folder().to_owned();
        lock.delete()?;
        left.extend(folder.exists().then(|| format!("The files in {} that were not the run's.", folder.display())));
    }
    Ok(left)
}
