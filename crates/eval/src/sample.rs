//! Seeded samples of events.

use std::ops::Range;

use cross_graph::{Event, Graph, Random};

/// Draws at most `max` of the indices, in order: one from each of `max` equal stretches.
pub fn sample(events: Range<usize>, max: usize, random: &mut Random) -> Vec<usize> {
    let count = max.min(events.len());
    let edge = |part: usize| events.start + part * events.len() / count;
    (0..count).map(|part| edge(part) + random.below(edge(part + 1) - edge(part))).collect()
}

/// Draws at most `max` of the first `events` indices, in order. The stretches grow towards the start, by a power of their
/// number: a `lateness` of 1 is an even sample, and above that the last events are all drawn.
pub fn late_sample(events: usize, max: usize, lateness: f64, random: &mut Random) -> Vec<usize> {
    let count = max.min(events);
    let skipped = |part: usize| (events - count) as f64 * (1.0 - (1.0 - part as f64 / count as f64).powf(lateness));
    let edge = |part: usize| part + skipped(part) as usize;
    (0..count).map(|part| edge(part) + random.below(edge(part + 1) - edge(part))).collect()
}

/// A generator that depends on the event, and not on its place in the data, the model or the seed.
pub(crate) fn random_for(graph: &Graph, event: &Event) -> Random {
    let source = Random::named(event.time.seed(), graph.nodes().name(event.source)).bits();
    Random::named(source, graph.nodes().name(event.destination))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_sample_has_distinct_events_and_half_of_them_are_in_the_last_quarter() {
        let random = &mut Random::new(0);
        assert_eq!(late_sample(5, 9, 2.0, random), [0, 1, 2, 3, 4]);
        let drawn = late_sample(1_000_000, 1000, 2.0, random);
        assert!(drawn.is_sorted_by(|a, b| a < b) && drawn[999] < 1_000_000 && drawn[0] < 2000);
        assert_eq!(drawn.iter().filter(|&&index| index >= 749_750).count(), 500);
    }
}
