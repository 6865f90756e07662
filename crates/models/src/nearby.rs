//! The nodes that the graph's structure brings close to a source: the personal part of a short list.

use cross_graph::{NodeId, Past};
use rustc_hash::FxHashMap;

use crate::{Facts, blocks::Transitions};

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
    /// The age of the pair's latest event, if they have met.
    pub age: Option<f64>,
    /// The shares of others' moves that lead there straight after the source's latest destination, soon after any of its
    /// last few, and soon before.
    pub moves: [f32; 3],
}

/// The `k` nodes with the highest weights, the highest first. Equal weights go by id.
pub fn top_k(weights: impl IntoIterator<Item = (NodeId, f32)>, k: usize) -> Vec<(NodeId, f32)> {
    let order = |a: &(NodeId, f32), b: &(NodeId, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    let mut best = Vec::new();
    // The best that has been dropped. Most of a long input is no better, and is passed over at once.
    let mut dropped = None;
    for entry in weights {
        if dropped.is_none_or(|dropped| order(&entry, &dropped).is_lt()) {
            best.push(entry);
        }
        if best.len() > k.saturating_mul(2).max(32) {
            dropped = Some(*best.select_nth_unstable_by(k, order).1);
            best.truncate(k);
        }
    }
    best.sort_unstable_by(order);
    best.truncate(k);
    best
}

/// The nodes within three steps of a source, and those that others went to around its latest destinations. The cost does
/// not grow with the graph.
pub fn nearby(past: Past, source: NodeId, facts: &Facts) -> FxHashMap<NodeId, Proximity> {
    let mut found = FxHashMap::<NodeId, Proximity>::with_capacity_and_hasher(2048, Default::default());
    for (age, &link) in past.recent(source, SOURCE_WINDOW).iter().rev().enumerate() {
        let own = found.entry(link.partner()).or_default();
        let weight = recency(age);
        own.walks[0] += weight;
        own.sent += if link.outgoing() { weight } else { 0.0 };
        own.age.get_or_insert_with(|| past.age(link));
    }
    for (step, (beam, window)) in STEPS.into_iter().enumerate() {
        let reached = found.iter().filter(|(node, own)| own.walks[step] > 0.0 && **node != source);
        for (node, weight) in top_k(reached.map(|(&node, own)| (node, own.walks[step])), beam) {
            let links = past.recent(node, window);
            // The root keeps one busy pair from drowning the other partners.
            let share = weight.sqrt() / (links.len() as f32).sqrt();
            for (age, link) in links.iter().rev().enumerate() {
                found.entry(link.partner()).or_default().walks[step + 1] += share * recency(age / 4);
            }
        }
    }
    let transitions = Transitions::of(past, source, 0.5 * facts.events.max(1) as f32);
    let totals = transitions.totals;
    for (node, visits) in transitions.iter() {
        found.entry(node).or_default().moves = [
            visits.next[0] / (totals.next[0] + 1.0),
            visits.after / (totals.after + 1.0),
            visits.before / (totals.before + 1.0),
        ];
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
            let mut weights = Vec::from_iter((0..count).map(|node| (node, random.below(50) as f32)));
            let mut sorted = weights.clone();
            sorted.sort_by_key(|&(_, weight)| -(weight as i32));
            sorted.truncate(k);
            random.shuffle(&mut weights);
            assert_eq!(top_k(weights, k), sorted);
        }
    }
}
