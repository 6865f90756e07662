//! The nodes that a user wants ranked.

use anyhow::{Context, Result};
use cross_common::quote;
use cross_graph::{Graph, NodeId};

use crate::ids::{self, End};

/// A list of nodes, without the ids that the dataset lacks: a list of stock has items that nobody has bought.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Candidates {
    /// The known ones, each once and in the order of their numbers.
    pub nodes: Vec<NodeId>,
    /// The other ids, each once and in order.
    pub unknown: Vec<String>,
}

impl Candidates {
    /// Looks the ids up at one end of an event. It is an error if there are some and none is known.
    pub fn find(graph: &Graph, ids: &[String], end: End) -> Result<Candidates> {
        let mut found = Candidates::default();
        for id in ids {
            match ids::lookup(graph, id, end) {
                Some(node) => found.nodes.push(node),
                None => found.unknown.push(id.clone()),
            }
        }
        if let Some(first) = found.unknown.first().filter(|_| found.nodes.is_empty()) {
            ids::find_node(graph, first, end).context("none of the candidates is known")?;
        }
        found.nodes.sort_unstable();
        found.nodes.dedup();
        found.unknown.sort_unstable();
        found.unknown.dedup();
        Ok(found)
    }

    /// What to tell the user, if any id was left out.
    pub fn note(&self) -> Option<String> {
        let shown = Vec::from_iter(self.unknown.iter().take(5).map(|id| quote(id))).join(", ");
        let count = self.unknown.len();
        (count > 0)
            .then(|| format!("candidates that the dataset does not have, and that are left out: {count} ({shown})"))
    }
}
