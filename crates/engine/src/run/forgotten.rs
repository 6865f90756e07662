//! What has been erased, as hashes, for the runs that outlive an erasure.

use std::{collections::BTreeSet, path::Path};

use anyhow::Result;
use cross_text::RowKey;
use serde::{Deserialize, Serialize};

use crate::files;

pub(super) const FORGOTTEN: &str = "forgotten.json";

/// The `forgotten.json` of a workspace or of a run.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Forgotten {
    /// In a run: the hashes of the erased nodes' names, by which it can be found and deleted later.
    pub nodes: BTreeSet<String>,
    /// In a workspace: the keys of the erased replies, which no run may give back to the cache.
    pub replies: BTreeSet<String>,
}

fn hash(name: &str) -> String {
    blake3::hash(name.as_bytes()).to_string()
}

impl Forgotten {
    /// That of `folder`, which is empty for most.
    pub fn read(folder: &Path) -> Forgotten {
        files::read_json(&folder.join(FORGOTTEN)).unwrap_or_default()
    }

    /// Adds to that of `folder`.
    pub fn record(folder: &Path, node: Option<&str>, replies: &[RowKey]) -> Result<()> {
        let mut forgotten = Forgotten::read(folder);
        forgotten.nodes.extend(node.map(hash));
        forgotten.replies.extend(replies.iter().map(|&key| blake3::Hash::from(key).to_string()));
        files::write_json(&folder.join(FORGOTTEN), &forgotten)
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.nodes.contains(&hash(name))
    }
}
