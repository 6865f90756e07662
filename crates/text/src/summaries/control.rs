//! Summaries with the meaning taken out, to test whether it was the meaning that helped.

use cross_graph::{NodeId, Nodes, Random, Time};
use serde::{Deserialize, Serialize};

pub(super) const BLANK: &str = "No summary.";

/// A way to take the meaning out of summaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Control {
    /// The times are kept, and every text is the same. No writer is called.
    Blank,
    /// Each text is the latest summary of another node, as of the same time.
    Shuffled,
}

/// Applies [`Control::Shuffled`] to entries that are in order of time and name. Until a second node has a summary,
/// the texts are blank.
pub(super) fn shuffle(entries: &mut [(NodeId, Time, &str)], nodes: &Nodes) {
    let mut indices = vec![None; nodes.len()];
    let mut latest = Vec::new();
    for together in entries.chunk_by_mut(|a, b| a.1 == b.1) {
        for &(node, _, text) in together.iter() {
            let index = *indices[node as usize].get_or_insert_with(|| {
                latest.push(text);
                latest.len() - 1
            });
            latest[index] = text;
        }
        for (node, time, text) in together {
            *text = match indices[*node as usize] {
                Some(own) if latest.len() > 1 => {
                    let step = 1 + Random::named(time.seed(), nodes.name(*node)).below(latest.len() - 1);
                    latest[(own + step) % latest.len()]
                }
                _ => BLANK,
            };
        }
    }
}
