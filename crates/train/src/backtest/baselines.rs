//! The lists that need no model: the popular destinations, and a source's recent ones.

use std::{cmp::Reverse, collections::HashSet};

use cross_graph::{Graph, NodeId, Past};

use super::Backtest;

/// Popularity is counted over the latest of this many equal parts of the past events.
const PARTS: usize = 10;

/// Counts that follow the past as it grows.
pub(super) struct Baselines<'a> {
    settings: &'a Backtest,
    /// By node: the events that it has received, and those of them that are too old to count as popularity.
    received: [Vec<u32>; 2],
    /// How many events each of the two has counted.
    counted: [usize; 2],
    /// The eligible destinations, the most popular first.
    order: Vec<NodeId>,
}

impl<'a> Baselines<'a> {
    pub fn new(graph: &Graph, settings: &'a Backtest) -> Baselines<'a> {
        let zeros = vec![0; graph.nodes().len()];
        Baselines { settings, received: [zeros.clone(), zeros], counted: [0; 2], order: Vec::new() }
    }

    /// Catches up with a later past. Ties in popularity go by all events received, and then by name.
    pub fn advance(&mut self, past: Past, destinations: &[NodeId]) {
        let events = past.events();
        let ends = [events.len(), events.len() - events.len().div_ceil(PARTS)];
        for ((received, counted), end) in self.received.iter_mut().zip(&mut self.counted).zip(ends) {
            events[*counted..end].iter().for_each(|event| received[event.destination as usize] += 1);
            *counted = end;
        }
        let [all, old] = &self.received;
        self.order = destinations.to_vec();
        self.order.sort_unstable_by_key(|&node| {
            let index = node as usize;
            (Reverse((all[index] - old[index], all[index])), past.name(node))
        });
    }

    /// The most popular destinations.
    pub fn popular(&self, past: Past, source: NodeId) -> Vec<NodeId> {
        self.first_wanted(past, source, self.order.iter().copied())
    }

    /// The source's own destinations, the latest first, and then the popular ones.
    pub fn recent(&self, past: Past, source: NodeId) -> Vec<NodeId> {
        let own = past.history(source).iter().rev().filter(|link| link.outgoing()).map(|link| link.partner());
        self.first_wanted(past, source, own.chain(self.order.iter().copied()))
    }

    /// The first distinct candidates that the engine would rank too.
    fn first_wanted(&self, past: Past, source: NodeId, candidates: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
        let is_wanted = |node| if past.has_met(source, node) { !self.settings.new_only } else { node != source };
        let mut seen = HashSet::new();
        candidates.filter(|&node| seen.insert(node) && is_wanted(node)).take(self.settings.top).collect()
    }
}
