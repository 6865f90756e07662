//! Finds the copies of a node that lie outside any dataset: in snapshots, and in the unused bytes of a stored file.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use memchr::memmem;

use crate::{
    dataset::Dataset,
    erase::ImportedFile,
    library::Library,
    store::{self, Stored},
};

impl ImportedFile {
    /// Finds which of these names the file holds although its `dataset` does not. They lie in rows that were replaced, or
    /// that a killed append left.
    pub fn remains_among(&self, names: &[String], dataset: &Dataset) -> Result<Vec<String>> {
        let bytes = fs::read(self.path()).with_context(|| format!("cannot read {}", self.path().display()))?;
        let unfinished = Stored::open(self.path())?.end().and_then(|end| bytes.get(end as usize..)).unwrap_or_default();
        // A file joins its names without a separator, so its finished part says nothing about a piece of a name or a text.
        let in_use = [dataset.graph.nodes().parts().0.parts().0, dataset.graph.texts().parts().0];
        let is_left = |name: &&String| {
            let is_in_use = in_use.iter().any(|joined| joined.contains(*name));
            memmem::find(if is_in_use { unfinished } else { &bytes }, name.as_bytes()).is_some()
        };
        Ok(names.iter().filter(is_left).cloned().collect())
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
