//! The ids that have been erased from each dataset, which stay out of it. Only salted hashes of them are kept.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::PathBuf,
};

use anyhow::{Context, Result};
use cross_common::{ensure_argument, invalid_data, not_found, quote, write_file};
use cross_graph::{Graph, NodeId};
use serde::{Deserialize, Serialize};

use crate::{
    dataset::Dataset,
    erase::possible_names,
    ids::{self, End},
    library::Library,
};

const FILE: &str = "forgotten.json";

/// What has been erased from one dataset. It outlasts the dataset, so that it holds for a new import under that name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Forgotten {
    /// How often a node, or the whole dataset, has been erased.
    pub erasures: u64,
    salt: u64,
    /// The hashes of the nodes' names.
    ids: BTreeSet<u64>,
}

/// By the dataset's name in lower case.
type Datasets = BTreeMap<String, Forgotten>;

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Current {
        datasets: Datasets,
        checksum: String,
    },
    /// Release 0.2.0 listed erased replies here, and no ids.
    Earlier {
        replies: Vec<String>,
    },
}

fn checksum(datasets: &Datasets) -> Result<String> {
    Ok(blake3::hash(&serde_json::to_vec(datasets)?).to_string())
}

/// The hash of a name that is given in two parts.
pub(crate) fn salted_hash(salt: u64, [prefix, id]: [&str; 2]) -> u64 {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&salt.to_le_bytes()).update(prefix.as_bytes()).update(id.as_bytes());
    bytemuck::pod_read_unaligned(&hasher.finalize().as_bytes()[..size_of::<u64>()])
}

impl Forgotten {
    fn hash(&self, name: [&str; 2]) -> u64 {
        salted_hash(self.salt, name)
    }

    /// Whether the node of exactly this name has been erased.
    pub fn has(&self, name: &str) -> bool {
        self.ids.contains(&self.hash(["", name]))
    }

    /// The graph's nodes that have been erased. An id counts also if the data has been imported with other kinds since.
    pub fn nodes_in(&self, graph: &Graph) -> Vec<NodeId> {
        let is_forgotten = |name: &str| match ids::without_prefix(name) {
            id if id == name => {
                self.has(name) || End::BOTH.iter().any(|end| self.ids.contains(&self.hash([end.prefix(), id])))
            }
            id => self.has(name) || self.has(id),
        };
        let nodes = if self.ids.is_empty() { 0 } else { graph.nodes().len() as NodeId };
        (0..nodes).filter(|&node| is_forgotten(graph.nodes().name(node))).collect()
    }

    /// Takes the erased nodes and their events out of rows that have just been read, and returns the number of those
    /// events. The rows' notes say so too.
    pub fn leave_out(&self, rows: &mut Dataset) -> usize {
        let nodes = self.nodes_in(&rows.graph);
        if nodes.is_empty() {
            return 0;
        }
        let events = rows.graph.events().len();
        *rows = rows.subset(|_| true, |node| nodes.binary_search(&node).ok().map(|_| false));
        let left_out = events - rows.graph.events().len();
        rows.notes.push(format!(
            "forgotten ids left out: {}; their events: {left_out} (`cross data allow` lets an id back in)",
            nodes.len()
        ));
        left_out
    }

    /// Leaves the forgotten ids out of a whole dataset, which has to keep an event.
    pub(crate) fn leave_out_of_import(&self, dataset: &mut Dataset) -> Result<()> {
        self.leave_out(dataset);
        ensure_argument!(
            !dataset.graph.events().is_empty(),
            "every event is that of a forgotten id: `cross data allow` lets one back in"
        );
        Ok(())
    }
}

impl Library {
    fn forgotten_file(&self) -> PathBuf {
        self.home.join(FILE)
    }

    fn all_forgotten(&self) -> Result<Datasets> {
        let path = self.forgotten_file();
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Datasets::new()),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        match serde_json::from_slice(&bytes) {
            Ok(Stored::Current { datasets, checksum: stored }) if checksum(&datasets)? == stored => Ok(datasets),
            Ok(Stored::Earlier { .. }) => Ok(Datasets::new()),
            _ => Err(invalid_data!(
                "{} is damaged, so erased ids could come back. Restore it, or delete it and repeat `cross data forget` \
                 with `in_advance` for each",
                path.display()
            )),
        }
    }

    /// What has been erased from the imported dataset of this name. A damaged list is an error.
    pub fn forgotten(&self, name: &str) -> Result<Forgotten> {
        Ok(self.all_forgotten()?.remove(&name.to_lowercase()).unwrap_or_default())
    }

    fn change_forgotten(&self, name: &str, change: impl FnOnce(&mut Forgotten) -> Result<()>) -> Result<()> {
        // No dataset's name starts with a full stop.
        let _lock = self.lock(".forgotten")?;
        let mut datasets = self.all_forgotten()?;
        let salt = getrandom::u64().context("cannot make a salt")?;
        change(datasets.entry(name.to_lowercase()).or_insert(Forgotten { salt, ..Forgotten::default() }))?;
        let stored = Stored::Current { checksum: checksum(&datasets)?, datasets };
        write_file(&self.forgotten_file(), &serde_json::to_vec(&stored)?)
    }

    /// Notes that the dataset of this name loses the node of that name, which then stays out of it, or else everything.
    pub fn note_erasure(&self, dataset: &str, node: Option<&str>) -> Result<()> {
        self.change_forgotten(dataset, |forgotten| {
            forgotten.erasures += 1;
            forgotten.ids.extend(node.map(|node| forgotten.hash(["", node])));
            Ok(())
        })
    }

    /// Lets a forgotten id back into later imports and appends of the dataset of this name.
    pub fn allow(&self, dataset: &str, id: &str) -> Result<()> {
        let (names, forgotten) = (possible_names(id), self.forgotten(dataset)?);
        if !names.iter().any(|name| forgotten.has(name)) {
            return Err(not_found!("{} is not among the forgotten ids of {}", quote(id), quote(dataset)));
        }
        ensure_argument!(
            !names[1..].iter().all(|name| forgotten.has(name)),
            "{} has been forgotten both as a source and as a destination: write {} or {}",
            quote(id),
            quote(&names[1]),
            quote(&names[2])
        );
        self.change_forgotten(dataset, |forgotten| {
            for name in &names {
                forgotten.ids.remove(&forgotten.hash(["", name]));
            }
            Ok(())
        })
    }
}
