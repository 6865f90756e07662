//! What has been erased from the workspace since a run that saw it was trained.

use std::{collections::BTreeSet, path::Path};

use anyhow::Result;
use cross_text::RowKey;
use serde::{Deserialize, Serialize};

use crate::files;

pub(super) const FORGOTTEN: &str = "forgotten.json";

/// A run's `forgotten.json`. It keeps the run from giving erased summaries back to the cache.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Forgotten {
    /// The hashes of the erased nodes' names.
    pub nodes: BTreeSet<String>,
    /// The keys of the erased replies.
    pub replies: BTreeSet<String>,
}

fn hash(name: &str) -> String {
    blake3::hash(name.as_bytes()).to_string()
}

impl Forgotten {
    /// That of the run in `folder`, which is empty for most.
    pub fn read(folder: &Path) -> Forgotten {
        files::read_json(&folder.join(FORGOTTEN)).unwrap_or_default()
    }

    /// Adds an erasure to that of the run in `folder`.
    pub fn record(folder: &Path, node: &str, replies: &[RowKey]) -> Result<()> {
        let mut forgotten = Forgotten::read(folder);
        forgotten.nodes.insert(hash(node));
        forgotten.replies.extend(replies.iter().map(|&key| blake3::Hash::from(key).to_string()));
        files::write_json(&folder.join(FORGOTTEN), &forgotten)
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.nodes.contains(&hash(name))
    }
}
