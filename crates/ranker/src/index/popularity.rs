//! How popular each node has been lately, kept in order.

use std::collections::BTreeSet;

use cross_graph::{NodeId, Past, Time};
use cross_models::Facts;
use cross_nn::simd::{exp, ln_1p};
use rayon::prelude::*;

/// The ways of counting: over how many events a count fades, as a share of the training period's, and whether the events
/// that a node sent count too.
const MEMORIES: [(f64, bool); 4] = [(0.002, true), (0.01, false), (0.07, false), (0.5, false)];
/// The latest events of a node that are counted.
const WINDOW: usize = 256;
/// The numbers that describe one node.
pub(crate) const ACTIVITY_FEATURES: usize = MEMORIES.len() + 6;

/// Decayed counts. All fade at the same pace, so only a node's own events change its place in the order.
#[derive(Clone)]
pub(crate) struct Popularity {
    /// The events over which each count fades to 1/e.
    memories: [f64; MEMORIES.len()],
    /// Each node's activity.
    activity: Vec<Activity>,
    /// For each way of counting, the bits of the nodes' keys.
    order: [BTreeSet<(u64, NodeId)>; MEMORIES.len()],
}

/// All that a node's history says of it regardless of the source, in one place in memory.
#[derive(Clone, Copy, Default)]
struct Activity {
    /// The logarithm of each count as it would have to be at the stream's start, plus 1; 0 for none.
    keys: [f64; MEMORIES.len()],
    log_events: f32,
    sent_share: f32,
    /// The times of the node's first event, its last, and the last that it received.
    times: [Option<Time>; 3],
}

/// An age on the scale of the other features: 3.5 for this instant, falling to 0.5 over the training period.
#[inline(always)]
pub(crate) fn freshness(age: f64, facts: &Facts) -> f32 {
    3.5 - 3.0 * ln_1p((age / facts.tick) as f32) / ln_1p((facts.span / facts.tick) as f32)
}

impl Popularity {
    pub fn new(past: Past, nodes: NodeId, facts: &Facts) -> Popularity {
        let memories = MEMORIES.map(|(share, _)| (share * facts.events as f64).max(1.0));
        let activity: Vec<_> = (0..nodes).into_par_iter().map(|node| Activity::of(past, node, memories)).collect();
        let order = std::array::from_fn(|way| {
            activity
                .iter()
                .zip(0..)
                .filter(|(own, _)| own.keys[way] > 0.0)
                .map(|(own, node)| (own.keys[way].to_bits(), node))
                .collect()
        });
        Popularity { memories, activity, order }
    }

    /// Counts a node again after its history has changed.
    pub fn update(&mut self, past: Past, node: NodeId) {
        self.activity.resize(self.activity.len().max(node as usize + 1), Activity::default());
        let new = Activity::of(past, node, self.memories);
        let old = std::mem::replace(&mut self.activity[node as usize], new);
        for (way, order) in self.order.iter_mut().enumerate() {
            order.remove(&(old.keys[way].to_bits(), node));
            order.extend((new.keys[way] > 0.0).then_some((new.keys[way].to_bits(), node)));
        }
    }

    /// For each way of counting, the nodes from the most popular down.
    pub fn rankings(&self) -> impl Iterator<Item = impl Iterator<Item = NodeId>> {
        self.order.iter().map(|order| order.iter().rev().map(|&(_, node)| node))
    }

    /// The node's counts and ages at `past.now()`, each from 0 to about 3.
    pub fn features(&self, past: Past, node: NodeId, facts: &Facts) -> [f32; ACTIVITY_FEATURES] {
        let Some(own) = self.activity.get(node as usize).filter(|own| own.log_events > 0.0) else {
            return [0.0; ACTIVITY_FEATURES];
        };
        let [a, b, c, d] = std::array::from_fn(|way| match own.keys[way] {
            0.0 => 0.0,
            key => (0.3 * (key - 1.0 - past.events().len() as f64 / self.memories[way]) as f32 + 1.5).max(0.0),
        });
        let [first, last, received] =
            own.times.map(|time| time.map_or(0.0, |time| freshness(past.now().since(time), facts)));
        [a, b, c, d, first, last, received, 0.5 * own.log_events, 2.0 * own.sent_share, 1.0]
    }
}

impl Activity {
    fn of(past: Past, node: NodeId, memories: [f64; MEMORIES.len()]) -> Activity {
        let history = past.history(node);
        let links = past.recent(node, WINDOW);
        let key = |way: usize| {
            let counted = links.iter().rev().filter(|link| MEMORIES[way].1 || !link.outgoing());
            let Some(last) = counted.clone().next().map(|link| link.event()) else { return 0.0 };
            let count: f32 = counted.map(|link| exp(-((last - link.event()) as f32) / memories[way] as f32)).sum();
            f64::from(count).ln() + f64::from(last) / memories[way] + 1.0
        };
        let marks = [history.first(), history.last(), links.iter().rfind(|link| !link.outgoing())];
        Activity {
            keys: std::array::from_fn(key),
            log_events: (history.len() as f32).ln_1p(),
            sent_share: links.iter().filter(|link| link.outgoing()).count() as f32 / (links.len() + 1) as f32,
            times: marks.map(|link| link.map(|&link| past.event(link).time)),
        }
    }
}
