//! The nodes that the graph's structure brings close to a source: the personal part of a short list.

use cross_graph::{NodeId, Past};
use rustc_hash::FxHashMap;

use crate::blocks::Transitions;

/// The latest events of the source that are followed, and of any other node.
const SOURCE_WINDOW: usize = 1024;
const WINDOW: usize = 96;
/// A walk goes on from this many of the nodes that its last step reached.
const BEAM: usize = 96;

/// The `most` heaviest nodes, the heaviest first.
pub fn top_k(weights: impl IntoIterator<Item = (NodeId, f32)>, most: usize) -> Vec<(NodeId, f32)> {
    let mut weights: Vec<_> = weights.into_iter().collect();
    let order = |a: &(NodeId, f32), b: &(NodeId, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if weights.len() > most {
        weights.select_nth_unstable_by(most, order);
        weights.truncate(most);
    }
    weights.sort_unstable_by(order);
    weights
}

/// The source's partners, and up to `most` nodes each that two steps, three steps and others' next moves lead to.
/// A node may be listed more than once. The cost does not grow with the graph.
pub fn nearby(past: Past, source: NodeId, most: usize) -> Vec<NodeId> {
    let mut found = top_k(Transitions::of(past, source, past.events().len() as f32).weights(), most);
    let mut frontier = vec![(source, 1.0)];
    for (window, kept) in [(SOURCE_WINDOW, SOURCE_WINDOW), (WINDOW, most), (WINDOW, most)] {
        let mut reached = FxHashMap::<NodeId, f32>::default();
        for &(node, weight) in frontier.iter().take(BEAM) {
            for (age, link) in past.recent(node, window).iter().rev().enumerate() {
                *reached.entry(link.partner()).or_default() += weight / (8 + age) as f32;
            }
        }
        frontier = top_k(reached, kept);
        found.extend(&frontier);
    }
    found.into_iter().map(|(node, _)| node).collect()
}
