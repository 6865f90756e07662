//! Which of some new events a dataset has already, by their keys or by what they say.

use std::{collections::HashMap, ops::Range};

use anyhow::Result;

use crate::{dataset::Dataset, ids, known::Known, labels};

/// What becomes of a new event.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    New,
    /// It is added in place of the events of its key.
    Replaces,
    Present,
    /// It is there without a key, and now gets one.
    GivesKey,
}

/// The fate of each event of `new`, and the number of the dataset's events that are replaced.
pub(crate) fn fates(known: &dyn Known, new: &Dataset, keep_repeats: bool) -> Result<(Vec<Fate>, usize)> {
    let mut old = known.events_of_keys(&new.keys)?;
    let mut fates = vec![Fate::New; new.graph.events().len()];
    let mut replaced = 0;
    let key = |&event: &usize| new.keys.id(event) as usize;
    let mut by_key = Vec::from_iter((0..new.keys.of.len()).filter(|event| !old[key(event)].is_empty()));
    by_key.sort_by_key(key);
    for row in by_key.chunk_by(|a, b| key(a) == key(b)) {
        let old = &mut old[key(&row[0])];
        let mut contents = Vec::from_iter(row.iter().map(|&event| new.content(event)));
        contents.sort_unstable();
        old.sort_unstable();
        let is_same = contents == *old;
        replaced += if is_same { 0 } else { old.len() };
        row.iter().for_each(|&event| fates[event] = if is_same { Fate::Present } else { Fate::Replaces });
    }
    let last = known.outline().span.map(|[_, last]| last).filter(|_| !keep_repeats);
    let overlapping = &new.graph.events()[..last.map_or(0, |last| new.graph.count_through(last))];
    let mut start = 0;
    for simultaneous in overlapping.chunk_by(|a, b| a.time == b.time) {
        cancel(known, new, start..start + simultaneous.len(), &mut fates)?;
        start += simultaneous.len();
    }
    Ok((fates, replaced))
}

/// Lets each event of the dataset cancel an equal one among these simultaneous ones, unless both have keys.
fn cancel(known: &dyn Known, new: &Dataset, events: Range<usize>, fates: &mut [Fate]) -> Result<()> {
    let graph = &new.graph;
    let open = Vec::from_iter(events.filter(|&index| fates[index] == Fate::New));
    let Some(&first) = open.first() else { return Ok(()) };
    let names = |index: usize| {
        [graph.events()[index].source, graph.events()[index].destination].map(|node| graph.nodes().name(node))
    };
    let mut pairs = Vec::from_iter(open.iter().map(|&index| names(index)));
    pairs.sort_unstable();
    pairs.dedup();
    let found = known.events_at(graph.events()[first].time, &pairs)?;
    // The counts of those without a key, and of those with one that no new row has.
    let mut present: HashMap<_, [usize; 2]> = HashMap::new();
    for event in found.iter().filter(|event| event.key.is_empty() || new.keys.names.find(&event.key).is_none()) {
        let counts =
            present.entry((pairs[event.pair], ids::normalized(&event.text), event.label.as_deref(), &*event.row));
        counts.or_default()[usize::from(!event.key.is_empty())] += 1;
    }
    for index in open {
        let event = &graph.events()[index];
        let text = ids::normalized(graph.texts().get(event.text));
        let label = labels::name_of(new.labels.as_ref(), event);
        let Some([plain, keyed]) = present.get_mut(&(names(index), text, label, graph.row(index))) else { continue };
        fates[index] = match new.keys.get(index) {
            "" if take_one(Some(keyed)) || take_one(Some(plain)) => Fate::Present,
            _ if take_one(Some(plain)) => Fate::GivesKey,
            _ => Fate::New,
        };
    }
    Ok(())
}

/// Lowers a count by one; false if there is nothing left to take.
pub(crate) fn take_one(count: Option<&mut usize>) -> bool {
    count.filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}
