//! Seeded samples of events.

use std::ops::Range;

use cross_graph::{Event, Graph, Random};

/// Draws at most `max` of the indices, in order: one from each of `max` equal stretches.
pub fn sample(events: Range<usize>, max: usize, random: &mut Random) -> Vec<usize> {
    let count = max.min(events.len());
    let edge = |part: usize| events.start + part * events.len() / count;
    (0..count).map(|part| edge(part) + random.below(edge(part + 1) - edge(part))).collect()
}

/// A generator that depends on the event, and not on its place in the data, the model or the seed.
pub(crate) fn random_for(graph: &Graph, event: &Event) -> Random {
    let source = Random::named(event.time.seed(), graph.nodes().name(event.source)).bits();
    Random::named(source, graph.nodes().name(event.destination))
}
