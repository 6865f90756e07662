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
    let mut weights: Vec<_> = weights.into_iter().collect();
    let order = |a: &(NodeId, f32), b: &(NodeId, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if weights.len() > k {
        weights.select_nth_unstable_by(k, order);
        weights.truncate(k);
    }
    weights.sort_unstable_by(order);
    weights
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
