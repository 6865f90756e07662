//! Finds the copies of a node that lie outside any dataset: in snapshots, and in the unused bytes of a stored file.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use memchr::memmem;

use crate::{
    erase::ImportedFile,
    library::Library,
    store::{self, Stored},
};

impl ImportedFile {
    /// Finds which of these names lie in what a killed append left at the end of the file.
    pub fn remains_among(&self, names: &[String]) -> Result<Vec<String>> {
        let bytes = fs::read(self.path()).with_context(|| format!("cannot read {}", self.path().display()))?;
        let unfinished = Stored::open(self.path())?.end().and_then(|end| bytes.get(end as usize..)).unwrap_or_default();
        Ok(names.iter().filter(|name| memmem::find(unfinished, name.as_bytes()).is_some()).cloned().collect())
    }
}

impl Library {
    /// The snapshots of any file that has all these nodes, and those that cannot be read.
    pub fn snapshots_of(&self, nodes: &[&str]) -> Vec<PathBuf> {
        let folder = self.home.join("snapshots");
        let has_nodes = |path: &PathBuf| -> Result<bool> {
            let graph = Stored::open(path)?.read()?.graph;
            Ok(!nodes.is_empty() && nodes.iter().all(|node| graph.nodes().find(node).is_some()))
        };
        let is_meant = |path: &PathBuf| has_nodes(path).unwrap_or(true);
        let paths = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|found| found == store::EXTENSION)).filter(is_meant).collect()
    }
}
