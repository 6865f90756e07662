//! Salted hashes of the nodes that have left a dataset by a replacement, an undo or a deletion. They tell someone who is
//! to be forgotten and has gone already from a mistyped id.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cross_common::write_file;
use cross_graph::Graph;

use crate::forgotten::salted_hash;

/// The file beside the dataset's own that holds the salt, and then the hashes.
pub(crate) fn path_beside(dataset: &Path) -> PathBuf {
    dataset.with_extension("departed")
}

fn read(dataset: &Path) -> Vec<u64> {
    let bytes = fs::read(path_beside(dataset)).unwrap_or_default();
    bytes.as_chunks().0.iter().map(|&number| u64::from_le_bytes(number)).collect()
}

/// Notes the nodes that the dataset in this file had `before`, and lacks `after`.
pub(crate) fn note(dataset: &Path, before: &Graph, after: &Graph) -> Result<()> {
    let mut gone = before.nodes().parts().0.iter().filter(|name| after.nodes().find(name).is_none()).peekable();
    if gone.peek().is_none() {
        return Ok(());
    }
    let mut numbers = read(dataset);
    if numbers.is_empty() {
        numbers.push(getrandom::u64().context("cannot make a salt")?);
    }
    let salt = numbers[0];
    numbers.extend(gone.map(|name| salted_hash(salt, ["", name])));
    write_file(&path_beside(dataset), bytemuck::cast_slice(&numbers))
}

/// Whether the node of this name has left the dataset in this file.
pub(crate) fn has(dataset: &Path, name: &str) -> bool {
    read(dataset).split_first().is_some_and(|(&salt, hashes)| hashes.contains(&salted_hash(salt, ["", name])))
}
