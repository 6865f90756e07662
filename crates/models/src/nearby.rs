//! The nodes that the graph's structure brings close to a source: the personal part of a short list.

use std::sync::Arc;

use cross_graph::{NodeId, Past, prefetch};

use crate::{
    Facts, NodeCache,
    blocks::{Tally, Transitions},
};

/// The latest events of the source that are followed.
const SOURCE_WINDOW: usize = 1024;
/// For the second and the third step: the nodes that a walk goes on from, and the latest events of each that it follows.
const STEPS: [(usize, usize); 2] = [(40, 64), (48, 48)];

/// How strongly the graph's structure leads from a source to one node.
#[derive(Clone, Copy, Debug, Default)]
pub struct Proximity {
    /// The weight of the walks of one, two and three steps. A later event weighs more.
    pub walks: [f32; 3],
    /// The part of the one-step weight that the source sent.
    pub sent: f32,
    /// The shares of others' moves that lead there straight after the source's latest destination, soon after any of its
    /// last few, and soon before.
    pub moves: [f32; 3],
}

/// The `k` nodes with the highest weights, the highest first. Equal weights go by id.
pub fn top_k(weights: impl IntoIterator<Item = (NodeId, f32)>, k: usize) -> Vec<(NodeId, f32)> {
    // Each entry becomes one integer, the least for the best, since those compare several times faster.
    let flip = |bits: u32| if bits >> 31 == 0 { bits ^ (u32::MAX >> 1) } else { bits };
    let most = k.saturating_mul(2).max(32);
    let mut best = Vec::with_capacity(most.min(1024) + 1);
    // The best that has been dropped. Most of a long input is no better, and is passed over at once.
    let mut dropped = u64::MAX;
    for (node, weight) in weights {
        let entry = u64::from(flip(weight.to_bits())) << 32 | u64::from(node);
        if entry <= dropped {
            best.push(entry);
        }
        if best.len() > most {
            dropped = *best.select_nth_unstable(k).1;
            best.truncate(k);
        }
    }
    best.sort_unstable();
    best.into_iter().take(k).map(|entry| (entry as NodeId, f32::from_bits(flip((entry >> 32) as u32)))).collect()
}

/// The nodes within three steps of a source, and those that others went to around its latest destinations. The cost does
/// not grow with the graph.
///
/// A model's evidence counts the same moves of others. With its `cache` for this past, they are stored there for it.
pub fn nearby(past: Past, source: NodeId, facts: &Facts, cache: Option<&NodeCache>) -> Tally<NodeId, Proximity> {
    let mut found = Tally::<NodeId, Proximity>::with_capacity(2048);
    let links = past.recent(source, SOURCE_WINDOW);
    let mut partners = found.reserve(links.len());
    for (age, &link) in links.iter().rev().enumerate() {
        let own = partners.at(link.partner());
        let weight = recency(age);
        own.walks[0] += weight;
        own.sent += if link.outgoing() { weight } else { 0.0 };
    }
    for (step, (beam, window)) in STEPS.into_iter().enumerate() {
        let reached = found.entries().iter().map(|(node, own)| (*node, own.walks[step]));
        let beam = top_k(reached.filter(|&(node, weight)| weight > 0.0 && node != source), beam);
        let beam = Vec::from_iter(beam.into_iter().map(|(node, weight)| (past.recent(node, window), weight)));
        beam.iter().for_each(|(links, _)| prefetch(links));
        for (links, weight) in beam {
            // The root keeps one busy pair from drowning the other partners.
            let share = weight.sqrt() / (links.len() as f32).sqrt();
            let mut partners = found.reserve(links.len());
            for (age, link) in links.iter().rev().enumerate() {
                partners.at(link.partner()).walks[step + 1] += share * recency(age / 4);
            }
        }
    }
    let transitions = Transitions::of(past, source, facts.visit_memory());
    let totals = transitions.totals;
    let mut visited = found.reserve(transitions.entries().len());
    for &(node, visits) in transitions.entries() {
        visited.at(node).moves = [
            visits.next[0] / (totals.next[0] + 1.0),
            visits.after / (totals.after + 1.0),
            visits.before / (totals.before + 1.0),
        ];
    }
    if let Some(cache) = cache {
        cache.keep(vec![(source, Arc::new(transitions))]);
    }
    found
}

/// The weight of an event that has this many later ones.
fn recency(later: usize) -> f32 {
    1.0 / (8 + later) as f32
}

#[cfg(test)]
mod tests {
    use cross_graph::Random;

    use super::*;

    #[test]
    fn the_top_k_are_the_start_of_the_sorted_weights() {
        let mut random = Random::new(0);
        for (count, k) in [(0, 3), (5, 9), (500, 0), (500, 1), (500, 40), (500, usize::MAX)] {
            let mut weights = Vec::from_iter((0..count).map(|node| (node, random.below(50) as f32 - 25.0)));
            let mut sorted = weights.clone();
            sorted.sort_by_key(|&(_, weight)| -(weight as i32));
            sorted.truncate(k);
            random.shuffle(&mut weights);
            assert_eq!(top_k(weights, k), sorted);
        }
    }
}
