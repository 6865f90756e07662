//! A message's destinations, against a weighted sample of all those that it did not go to.

use cross_data::{Dataset, End};
use cross_graph::{Graph, NodeId, Random, Time};
use rustc_hash::FxHashSet;

use crate::{Catalogue, Message};

/// The most true destinations of one message that are kept, and the others that are drawn.
const POSITIVES: usize = 24;
const DRAWS: usize = 40;

/// Some candidates of one message. A weighted sum over them is an unbiased estimate of the sum over all destinations.
pub struct Example {
    /// The candidates, with the true destinations first.
    pub candidates: Vec<NodeId>,
    /// How many are true.
    pub positives: usize,
    /// How many destinations each candidate stands for.
    pub weights: Vec<f32>,
}

/// Draws the wrong destinations of messages, from those that are eligible by the end of a period.
pub struct ExampleSampler<'a> {
    graph: &'a Graph,
    /// In order of id.
    pool: Vec<NodeId>,
}

impl<'a> ExampleSampler<'a> {
    /// For messages up to and including `last`. It reads no later event.
    pub fn new(dataset: &Dataset, graph: &'a Graph, last: Time) -> ExampleSampler<'a> {
        let past = graph.before(last.next());
        ExampleSampler { graph, pool: Catalogue::new(dataset, past).eligible(dataset, past, End::Destination) }
    }

    /// A message's own destinations, all the `likely` others, and a sample of the rest. Half of the sample is uniform,
    /// and half is drawn by activity, which is where the high scores that `likely` misses are.
    pub fn example(&self, message: &Message, likely: impl IntoIterator<Item = NodeId>) -> Example {
        let &Message { source, time, ref destinations, .. } = message;
        let past = self.graph.before(time);
        let mut random = Random::named(time.seed() ^ destinations.len() as u64, past.name(source));
        let mut candidates: Vec<NodeId> = random.some(destinations, POSITIVES).copied().collect();
        let positives = candidates.len();
        let mut weights = vec![destinations.len() as f32 / positives as f32; positives];

        let mut taken: FxHashSet<NodeId> = destinations.iter().copied().collect();
        let is_eligible = |&node: &NodeId| {
            self.pool.binary_search(&node).is_ok() && past.exists(node) && (node != source || past.has_met(node, node))
        };
        candidates.extend(likely.into_iter().filter(is_eligible).filter(|&node| taken.insert(node)));
        weights.resize(candidates.len(), 1.0);

        let events = past.events();
        let by_activity = if events.is_empty() { 0 } else { DRAWS / 2 };
        for draw in (0..DRAWS).filter(|_| !self.pool.is_empty()) {
            let node = match draw < by_activity {
                true => {
                    let event = random.pick(events);
                    *random.pick(&[event.source, event.destination])
                }
                false => *random.pick(&self.pool),
            };
            if is_eligible(&node) && !taken.contains(&node) {
                let activity = past.history(node).len() as f32 / (2 * events.len()).max(1) as f32;
                let expected = by_activity as f32 * activity + (DRAWS - by_activity) as f32 / self.pool.len() as f32;
                candidates.push(node);
                weights.push(expected.recip());
            }
        }
        Example { candidates, positives, weights }
    }
}
