//! The record of where a run came from. The workspace notes where each run and each copy of its cache is, and the run
//! notes which nodes it saw.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cross_common::{Draft, write_file};
use cross_graph::Graph;
use cross_text::{Mark, mark};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{folder::NODES, manifest::Manifest};
use crate::{
    files,
    workspace::{CACHE, Workspace},
};

/// The workspace's folder of records.
const RECORDS: &str = "run-records";

/// Stands for the dataset in the record of a folder with a copy of the cache, which has the rows of every dataset.
const ALL_DATASETS: &str = "";

/// A run that a workspace has made.
#[derive(Serialize, Deserialize)]
pub(crate) struct RunRecord {
    /// The origin of its dataset.
    pub dataset: String,
    /// The manifest's reference and fingerprint, which tell the run from another that is put in the same folder.
    data: [String; 2],
    /// Where the run and the workspace were.
    folder: PathBuf,
    home: PathBuf,
}

/// Where a recorded run may be now.
pub(crate) struct Place {
    pub folder: PathBuf,
    /// Whether the workspace is a copy, and this folder still the original's.
    pub is_originals: bool,
}

impl RunRecord {
    /// Notes that the run in `folder` was made from the dataset of this origin.
    pub fn write(workspace: &Workspace, folder: &Path, dataset: String, manifest: &Manifest) -> Result<()> {
        RunRecord::store(workspace, folder, dataset, [manifest.reference.clone(), manifest.fingerprint.clone()])
    }

    fn store(workspace: &Workspace, folder: &Path, dataset: String, data: [String; 2]) -> Result<()> {
        let records = workspace.home.join(RECORDS);
        fs::create_dir_all(&records).with_context(|| format!("cannot write in {}", workspace.home.display()))?;
        let (folder, home) = (fs::canonicalize(folder)?, fs::canonicalize(&workspace.home)?);
        let record = serde_json::to_string(&RunRecord { dataset, data, folder, home })?;
        let path = records.join(format!("{:016x}.json", mark(&record)));
        if path.exists() { Ok(()) } else { files::write_text(&path, &record) }
    }

    /// All of a workspace's records. A damaged one is an error, as it would hide its run.
    pub fn all_in(workspace: &Workspace) -> Result<Vec<RunRecord>> {
        let entries = fs::read_dir(workspace.home.join(RECORDS)).into_iter().flatten().flatten();
        let read = |path: PathBuf| {
            let text = files::read_text(&path).ok().filter(|text| path.ends_with(format!("{:016x}.json", mark(text))));
            text.and_then(|text| serde_json::from_str(&text).ok()).ok_or_else(|| {
                cross_common::invalid_data!(
                    "{}, the record of a run, is damaged. Restore it, or delete it and look for that run yourself",
                    path.display()
                )
            })
        };
        entries.filter(|entry| !Draft::is_draft(&entry.file_name())).map(|entry| read(entry.path())).collect()
    }

    /// Whether it is the record of a copy of the cache, and of no run.
    pub fn is_of_cache(&self) -> bool {
        self.dataset == ALL_DATASETS
    }

    /// Whether the run with this manifest is the recorded one.
    pub fn describes(&self, manifest: &Manifest) -> bool {
        self.data.each_ref() == [&manifest.reference, &manifest.fingerprint]
    }

    /// The run may have stayed where it was, or have moved along with the workspace, which is now in `home`.
    pub fn places(&self, home: &Path) -> Vec<Place> {
        let is_copy = home != self.home && self.home.join(RECORDS).exists();
        let mut above = self.home.ancestors().zip(home.ancestors());
        let moved = above.find_map(|(then, now)| Some(now.join(self.folder.strip_prefix(then).ok()?)));
        let moved = moved.filter(|moved| *moved != self.folder).map(|folder| Place { folder, is_originals: false });
        let is_left_behind = is_copy && self.folder.starts_with(&self.home);
        let stayed = (!is_left_behind).then(|| Place { folder: self.folder.clone(), is_originals: is_copy });
        stayed.into_iter().chain(moved).collect()
    }
}

impl Workspace {
    /// Writes a copy of the cache into `folder`, for [`Workspace::with_private_cache`]. An erasure deletes the copy.
    pub fn copy_cache_to(&self, folder: &Path) -> Result<()> {
        let cache = self.cache()?;
        fs::create_dir_all(folder).with_context(|| format!("cannot write {}", folder.display()))?;
        RunRecord::store(self, folder, ALL_DATASETS.to_owned(), Default::default())?;
        cache.snapshot(&folder.join(CACHE))
    }
}

/// Writes the marks of the graph's nodes into a run's folder, and after them their hash.
pub(super) fn write_nodes(files: &Path, graph: &Graph) -> Result<()> {
    let nodes = (0..graph.nodes().len() as u32).into_par_iter();
    let mut bytes: Vec<u8> = nodes.flat_map_iter(|node| mark(graph.nodes().name(node)).to_le_bytes()).collect();
    bytes.extend(blake3::hash(&bytes).as_bytes());
    write_file(&files.join(NODES), &bytes)
}

/// Whether the run saw the node of this name; `None` if it has no sound list of its nodes, as those up to 0.2.0 have not.
pub(crate) fn saw_node(files: &Path, name: &str) -> Option<bool> {
    let bytes = fs::read(files.join(NODES)).ok()?;
    let (marks, hash) = bytes.split_last_chunk()?;
    let wanted: [u8; size_of::<Mark>()] = mark(name).to_le_bytes();
    (blake3::hash(marks) == *hash).then(|| marks.as_chunks().0.contains(&wanted))
}
