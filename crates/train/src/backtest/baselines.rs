//! The lists that need no model and no setting: the popular nodes, and a node's recent partners.

use std::cmp::Reverse;

use cross_graph::{Graph, NodeId, Past};

use super::periods::{Question, Visit};

/// Popularity is counted over the latest of this many equal parts of the past events.
const PARTS: usize = 10;

/// Counts that follow the past as it grows.
pub(super) struct Baselines<'a> {
    graph: &'a Graph,
    question: Question,
    /// By node: its events at the listed end, and those of them that are too old to count as popularity.
    events: [Vec<u32>; 2],
    /// How many events each of the two has counted.
    counted: [usize; 2],
    /// The eligible nodes, the most popular first.
    order: Vec<NodeId>,
}

impl<'a> Baselines<'a> {
    pub fn new(graph: &'a Graph, question: Question) -> Baselines<'a> {
        let zeros = vec![0; graph.nodes().len()];
        Baselines { graph, question, events: [zeros.clone(), zeros], counted: [0; 2], order: Vec::new() }
    }

    /// Catches up with a later past. Ties in popularity go by all events, and then by name.
    pub fn advance(&mut self, past: Past, eligible: &[NodeId]) {
        let events = past.events().len();
        let ends = [events, events - events.div_ceil(PARTS)];
        for ((counts, counted), end) in self.events.iter_mut().zip(&mut self.counted).zip(ends) {
            let pairs = (*counted..end).filter_map(|index| self.question.ends(self.graph, index));
            pairs.for_each(|[_, partner]| counts[partner as usize] += 1);
            *counted = end;
        }
        let [all, old] = &self.events;
        self.order = eligible.to_vec();
        self.order.sort_unstable_by_key(|&node| {
            let index = node as usize;
            (Reverse((all[index] - old[index], all[index])), past.name(node))
        });
    }

    /// The most popular nodes.
    pub fn popular(&self, past: Past, visit: &Visit) -> Vec<NodeId> {
        self.question.first_wanted(past, visit, self.order.iter().copied())
    }

    /// The node's own partners, the latest first, and then the popular ones.
    pub fn recent(&self, past: Past, visit: &Visit) -> Vec<NodeId> {
        let own = self.question.links(past, visit.owner).map(|link| link.partner());
        self.question.first_wanted(past, visit, own.chain(self.order.iter().copied()))
    }
}
