//! DyGLib's historical and inductive negatives: whole pairs that have met, and do not during the batch.

use std::collections::HashSet;

use cross_graph::{Event, NodeId, Nodes, Random, Time, mix};

type Pair = (NodeId, NodeId);

/// Random draws for one place in a batch, after which it stays without a negative.
const MAX_DRAWS: usize = 1000;

fn pair(event: &Event) -> Pair {
    (event.source, event.destination)
}

fn distinct(nodes: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
    let mut seen = HashSet::new();
    nodes.filter(|&node| seen.insert(node)).collect()
}

/// A negative for each of the `asked` times, which are cut into batches. The pairs are those of `stream` that first meet
/// after `after`, and no later than the batch's start. Where they are too few, random pairs make up the rest, and
/// are counted.
pub(crate) fn past_pairs(
    nodes: &Nodes,
    stream: &[Event],
    asked: &[Time],
    batch: usize,
    after: Option<Time>,
) -> (Vec<Option<Pair>>, usize) {
    let mut made_up = 0;
    let sources = distinct(stream.iter().map(|event| event.source));
    let destinations = distinct(stream.iter().map(|event| event.destination));
    let (mut seen, mut pool, mut read, mut negatives) = (HashSet::new(), Vec::new(), 0, Vec::new());
    let (mut span, mut current) = (None, HashSet::new());
    for (number, times) in asked.chunks(batch).enumerate() {
        let (start, end) = (times[0], times[times.len() - 1]);
        let through = |time| stream.partition_point(|event| event.time <= time);
        for event in &stream[std::mem::replace(&mut read, through(start))..read] {
            if seen.insert(pair(event)) && after.is_none_or(|after| event.time > after) {
                pool.push(pair(event));
            }
        }
        if span.replace((start, end)) != Some((start, end)) {
            current =
                stream[stream.partition_point(|event| event.time < start)..through(end)].iter().map(pair).collect();
        }

        // A shuffle that stops once it has enough, so that a batch's cost does not grow with the pool.
        let (mut random, mut unshuffled) = (Random::new(mix(start.seed(), number as u64)), pool.len());
        let mut shuffled = std::iter::from_fn(|| {
            unshuffled = unshuffled.checked_sub(1)?;
            pool.swap(random.below(unshuffled + 1), unshuffled);
            Some(pool[unshuffled])
        })
        .filter(|pair| !current.contains(pair));
        let mut extra = Random::new(mix(end.seed(), !(number as u64)));
        let exists = |pair: &Pair| nodes.exists_at(pair.0, start) && nodes.exists_at(pair.1, start);
        let mut any = || {
            made_up += 1;
            (0..MAX_DRAWS)
                .map(|_| (*extra.pick(&sources), *extra.pick(&destinations)))
                .find(|pair| !current.contains(pair) && exists(pair))
        };
        negatives.extend(times.iter().map(|_| shuffled.next().or_else(&mut any)));
    }
    (negatives, made_up)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_negative_has_met_before_the_batch_and_does_not_meet_in_it() {
        let events = [(0, 1), (0, 2), (3, 1), (4, 2), (0, 1), (5, 6)].into_iter().zip(0i64..);
        let stream: Vec<_> = events
            .map(|((source, destination), time)| Event { time: time.into(), source, destination, text: 0, label: 0 })
            .collect();
        let drawn = |after: Option<i64>, asked: &[i64]| {
            let asked: Vec<_> = asked.iter().map(|&time| time.into()).collect();
            past_pairs(&Nodes::default(), &stream, &asked, 3, after.map(Time::from))
                .0
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
        };
        assert_eq!(HashSet::from_iter(drawn(None, &[4, 4, 5])), HashSet::from([(0, 2), (3, 1), (4, 2)]));
        let inductive = drawn(Some(2), &[4, 5]);
        assert!(inductive[0] == (4, 2) && ![(0, 1), (5, 6)].contains(&inductive[1]));
    }
}
