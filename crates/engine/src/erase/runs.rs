//! The workspace's runs, wherever they are.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use cross_data::Dataset;
use cross_graph::{NO_TEXT, Time};

use crate::{
    run::{Lineage, MANIFEST, Manifest, RunMetadata, RunRecord, STAGING, saw_node},
    workspace::Workspace,
};

/// A run's folder, finished or not, read without its weights. An unfinished replacement inside it counts as another.
pub(super) struct StoredRun {
    pub folder: PathBuf,
    /// The origin of its dataset; `None` if the run is damaged and has no record.
    pub dataset: Option<String>,
    /// `None` if it is damaged.
    pub manifest: Option<Manifest>,
    /// Whether it belongs to the workspace that this one is a copy of.
    pub is_originals: bool,
}

/// `top` and every folder below it. Links are not followed, as what they lead to is not the workspace's.
pub(super) fn folders(top: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(top).into_iter().flatten().flatten();
    let below = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    [top.to_owned()].into_iter().chain(below.flat_map(|entry| folders(&entry.path()))).collect()
}

impl StoredRun {
    fn read(folder: PathBuf) -> Option<StoredRun> {
        let manifest = Manifest::read(&folder).ok();
        let is_run = manifest.is_some() || folder.join(MANIFEST).exists() && RunMetadata::read(&folder).is_ok();
        (is_run || saw_node(&folder, "").is_some()).then_some(StoredRun {
            folder,
            dataset: None,
            manifest,
            is_originals: false,
        })
    }

    /// The runs that the workspace has recorded, and any other under its folder.
    pub fn all_of(workspace: &Workspace) -> Result<Vec<StoredRun>> {
        let Ok(home) = fs::canonicalize(&workspace.home) else { return Ok(Vec::new()) };
        let mut runs = BTreeMap::new();
        for mut run in folders(&home).into_iter().filter_map(StoredRun::read) {
            let reference = run.manifest.as_ref().map(|manifest| &manifest.reference);
            run.dataset = reference.map(|reference| workspace.library().stored_origin(reference)).transpose()?;
            runs.insert(run.folder.clone(), run);
        }
        for record in RunRecord::all_in(workspace)?.into_iter().filter(|record| !record.is_of_cache()) {
            for place in record.places(&home) {
                let found = [place.folder.join(STAGING), place.folder].into_iter().filter_map(StoredRun::read);
                for run in found.filter(|run| run.manifest.as_ref().is_none_or(|own| record.describes(own))) {
                    let is_originals = place.is_originals && runs.get(&run.folder).is_none_or(|run| run.is_originals);
                    let run = StoredRun { dataset: Some(record.dataset.clone()), is_originals, ..run };
                    runs.insert(run.folder.clone(), run);
                }
            }
        }
        let shown = |run: StoredRun| StoredRun {
            folder: run.folder.strip_prefix(&home).map_or(run.folder.clone(), |rest| workspace.home.join(rest)),
            ..run
        };
        Ok(runs.into_values().map(shown).collect())
    }

    /// `None` until its training has ended.
    pub fn metadata(&self) -> Option<RunMetadata> {
        RunMetadata::read(&self.folder).ok()
    }

    /// How `dataset` relates to the run's data, if that can be told.
    pub fn lineage(&self, dataset: &Dataset) -> Option<Lineage> {
        let manifest = self.manifest.as_ref()?;
        let is_same = manifest.fingerprint == dataset.fingerprint();
        is_same.then_some(Lineage::Same).or_else(|| Some(self.metadata()?.lineage(manifest, dataset)))
    }

    /// Whether it is known to hold the node of this name.
    pub fn lists(&self, name: &str) -> bool {
        let was_trained_on = || self.metadata().is_some_and(|own| own.identities.iter().any(|other| other == name));
        saw_node(&self.folder, name).unwrap_or_else(was_trained_on)
    }

    /// Whether it may hold anything of the node of this name. A run without a list of its nodes is judged by its dataset
    /// as that is now, and has seen the node unless that shows otherwise.
    pub fn may_hold(&self, name: &str, dataset: &Dataset) -> bool {
        let judge = || match dataset.graph.nodes().find(name) {
            Some(node) => {
                let provenance = self.metadata().and_then(|metadata| metadata.provenance);
                let past = dataset.graph.through(provenance.map_or(Time::MAX, |provenance| provenance.last_time()));
                !past.history(node).is_empty() || past.node_text_id(node) != NO_TEXT
            }
            None => self.lineage(dataset) != Some(Lineage::Same),
        };
        saw_node(&self.folder, name).unwrap_or_else(|| self.lists(name) || judge())
    }
}
