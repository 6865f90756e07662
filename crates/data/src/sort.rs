//! The canonical order of events: by time, and then by source, destination, text, label and row.

use std::borrow::Borrow;

use cross_graph::{Event, NO_TEXT, NodeId, Nodes, RowId, TextId, Texts};

use crate::labels::{self, Labels};

const BUCKETS: usize = 4096;

/// What the numbers in some events stand for.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    pub nodes: &'a Nodes,
    pub texts: &'a Texts,
    pub labels: Option<&'a Labels>,
    pub rows: &'a Texts,
}

/// An event with its key and its row, which follow it through a sort.
struct Followed(Event, TextId, RowId);

impl Borrow<Event> for Followed {
    fn borrow(&self) -> &Event {
        &self.0
    }
}

/// Sorts events, with their `keys` and `rows` if they have any. Without `names`, simultaneous events keep their order.
pub(crate) fn along(events: &mut [Event], keys: &mut [TextId], rows: &mut [RowId], names: Option<Names>) {
    if keys.is_empty() && rows.is_empty() {
        return sort(events, names, |_| NO_TEXT);
    }
    let id = |ids: &[u32], index: usize| ids.get(index).copied().unwrap_or(NO_TEXT);
    let mut all =
        Vec::from_iter(events.iter().zip(0..).map(|(&event, at)| Followed(event, id(keys, at), id(rows, at))));
    sort(&mut all, names, |followed| followed.2);
    events.iter_mut().zip(&all).for_each(|(event, followed)| *event = followed.0);
    keys.iter_mut().zip(&all).for_each(|(key, followed)| *key = followed.1);
    rows.iter_mut().zip(&all).for_each(|(row, followed)| *row = followed.2);
}

fn sort<E: Borrow<Event>>(events: &mut [E], names: Option<Names>, row: impl Fn(&E) -> RowId) {
    let Some(Names { nodes, texts, labels, rows }) = names else {
        return events.sort_by_key(|event| event.borrow().time);
    };
    by_time(events);
    let said = |a: &E, b: &E| {
        let text = |event: &E| texts.get(event.borrow().text);
        let rest = |event: &E| (labels::name_of(labels, event.borrow()).map(labels::sort_key), rows.get(row(event)));
        text(a).cmp(text(b)).then_with(|| rest(a).cmp(&rest(b)))
    };
    let is_tie = |a: &E, b: &E| a.borrow().time == b.borrow().time;
    let ties = events.windows(2).filter(|pair| is_tie(&pair[0], &pair[1])).count();
    let groups = events.chunk_by_mut(is_tie);
    // Where many events share their times, it is quicker to sort the names once than to compare them in each group.
    if ties > nodes.len() {
        let ranks = ranks(nodes);
        let ends = |event: &Event| (ranks[event.source as usize], ranks[event.destination as usize]);
        let order = |a: &E, b: &E| ends(a.borrow()).cmp(&ends(b.borrow())).then_with(|| said(a, b));
        groups.for_each(|group| group.sort_unstable_by(order));
    } else {
        let name = |a: NodeId, b: NodeId| nodes.name(a).cmp(nodes.name(b));
        let ends = |a: &Event, b: &Event| name(a.source, b.source).then_with(|| name(a.destination, b.destination));
        let order = |a: &E, b: &E| ends(a.borrow(), b.borrow()).then_with(|| said(a, b));
        groups.for_each(|group| group.sort_unstable_by(order));
    }
}

/// Each node's position in the order of names.
fn ranks(nodes: &Nodes) -> Vec<u32> {
    let mut sorted: Vec<(&str, NodeId)> = nodes.parts().0.iter().zip(0..).collect();
    sorted.sort_unstable();
    let mut ranks = vec![0; sorted.len()];
    (0..).zip(sorted).for_each(|(rank, (_, node))| ranks[node as usize] = rank);
    ranks
}

/// Sorts by time. Many events are first dealt into buckets by their whole times, which are then sorted within the cache.
fn by_time<E: Borrow<Event>>(events: &mut [E]) {
    let time = |event: &E| event.borrow().time;
    if events.len() < 16 * BUCKETS || events.is_sorted_by_key(time) {
        return events.sort_unstable_by_key(time);
    }
    let whole = |event: &E| time(event).floor();
    let (min, max) =
        events.iter().map(whole).fold((i64::MAX, i64::MIN), |(min, max), time| (min.min(time), max.max(time)));
    let shift = (u64::BITS - max.abs_diff(min).leading_zeros()).saturating_sub(BUCKETS.ilog2());
    let bucket = |event: &E| (whole(event).abs_diff(min) >> shift) as usize;
    let mut next = vec![0; BUCKETS + 1];
    events.iter().for_each(|event| next[bucket(event) + 1] += 1);
    (0..BUCKETS).for_each(|index| next[index + 1] += next[index]);
    let ends = next[1..].to_vec();
    // Each event is swapped to its bucket's next free index, so no second copy of them is needed. The swaps of one
    // pass do not wait for each other, and passes go on until every bucket is full.
    while (0..BUCKETS).any(|index| next[index] < ends[index]) {
        for own in 0..BUCKETS {
            for index in next[own]..ends[own] {
                let free = &mut next[bucket(&events[index])];
                events.swap(index, *free);
                *free += 1;
            }
        }
    }
    for (&start, &end) in [0].iter().chain(&ends).zip(&ends) {
        events[start..end].sort_unstable_by_key(time);
    }
}

#[cfg(test)]
mod tests {
    use cross_graph::{Random, Time};

    use super::*;

    #[test]
    fn buckets_sort_as_the_standard_library_does() {
        let mut random = Random::new(0);
        for (span, step) in [(3, 1), (1 << 20, 250_000_000), (1 << 20, 1 << 72)] {
            let mut time = || Time::from_billionths((random.below(span) as i128 - span as i128 / 2) * step).unwrap();
            let event = |source| Event { time: time(), source, destination: 0, text: 0, label: 0 };
            let mut events: Vec<Event> = (0..20 * BUCKETS as NodeId).map(event).collect();
            let mut expected = events.clone();
            expected.sort_by_key(|event| event.time);
            by_time(&mut events);
            events.chunk_by_mut(|a, b| a.time == b.time).for_each(|equal| equal.sort_by_key(|event| event.source));
            assert!(events == expected);
        }
    }
}
