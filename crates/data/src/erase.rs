//! Takes a node out of a dataset, or a dataset out of the workspace.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cross_common::{invalid_argument, quote};
use cross_graph::NodeId;

use crate::{
    dataset::Dataset,
    departed,
    ids::{self, End, find_node},
    library::{Library, Origin},
    store::{self, Start, Turn},
};

/// The file of an imported dataset, which no other process can write to meanwhile.
pub struct ImportedFile {
    path: PathBuf,
    _lock: Turn,
}

impl ImportedFile {
    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts a new file with this dataset in its place, in one step.
    pub fn replace(self, dataset: Dataset) -> Result<()> {
        store::write(&self.path, &dataset, Start::Erasure)
    }

    /// Whether the node of this name has left the dataset by a replacement, an undo or a deletion.
    pub fn has_lost(&self, name: &str) -> bool {
        departed::has(&self.path, name)
    }

    /// Deletes it.
    pub fn remove(self) -> Result<()> {
        fs::remove_file(departed::path_beside(&self.path)).ok();
        fs::remove_file(crate::database::path_beside(&self.path)).ok();
        fs::remove_file(&self.path).with_context(|| format!("cannot delete {}", self.path.display()))
    }
}

impl Library {
    /// Takes the file that a name or a path means; `None` unless that is one of this workspace's imported datasets.
    pub fn imported_file(&self, name_or_path: &str) -> Result<Option<ImportedFile>> {
        let real = |path: &Path| fs::canonicalize(path).ok();
        let meant = match Path::new(name_or_path) {
            path if path.is_file() => real(path),
            _ => self.find(name_or_path).ok().and_then(|entry| real(&entry.path?)),
        };
        let mut imported = self.list()?.into_iter().filter(|entry| entry.origin == Origin::Workspace);
        let found = imported.find_map(|entry| Some((entry.name, entry.path.filter(|path| real(path) == meant)?)));
        found.map(|(name, path)| Ok(ImportedFile { path, _lock: self.lock(&name)? })).transpose()
    }
}

/// The names that a node could have which a user calls `id`.
pub fn possible_names(id: &str) -> Vec<String> {
    let cleaned = ids::clean(id.trim()).unwrap_or(id.into());
    ["", End::Source.prefix(), End::Destination.prefix()].map(|prefix| format!("{prefix}{cleaned}")).to_vec()
}

impl Dataset {
    /// The one node that `id` means at either end. An id that two kinds of node have needs its prefix.
    pub fn only_node(&self, id: &str) -> Result<NodeId> {
        match End::BOTH.map(|end| ids::lookup(&self.graph, id, end)) {
            [Some(source), Some(destination)] if source != destination => {
                let [source, destination] = [source, destination].map(|node| quote(self.graph.nodes().name(node)));
                Err(invalid_argument!(
                    "{} is both a source and a destination: write {source} or {destination}",
                    quote(id)
                ))
            }
            [Some(node), _] | [_, Some(node)] => Ok(node),
            [None, None] => find_node(&self.graph, id, End::Source),
        }
    }
}
