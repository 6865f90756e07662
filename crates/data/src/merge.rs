//! Works out what new rows add to a dataset, and adds it in memory.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use cross_common::{ensure_argument, quote};
use cross_graph::{Event, Graph, MAX_EVENTS, NO_TEXT, NodeId, Time};

use crate::{
    dataset::Dataset,
    ids,
    known::{BOTH_ENDS, Known, ends_by_node},
    labels, mail,
    mapping::{Mapping, Unaided},
    records::{Records, Translation},
    sort,
};

/// What was added to a dataset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Added {
    /// The events that were new.
    pub events_added: usize,
    /// The events read that the dataset had already.
    pub events_present: usize,
    /// The nodes that were new.
    pub nodes_added: usize,
    /// The nodes that were there before and now have another text.
    pub node_texts_changed: usize,
}

/// The part of some new rows that a dataset lacks.
pub(crate) struct Addition {
    /// The events in time order, and node texts with the times from which they count.
    pub records: Records,
    pub added: Added,
    /// The dataset's mapping afterwards. No option of an append sticks, but an answer about the kinds of node does.
    pub mapping: Option<Mapping>,
}

/// Refuses new rows that cannot be part of the dataset.
pub fn check_addition(dataset: &Dataset, new: &Dataset) -> Result<()> {
    check(dataset, new)
}

fn check(known: &dyn Known, new: &Dataset) -> Result<()> {
    let old = known.outline();
    let again = "import again with --replace";
    ensure_argument!(old.two_kinds == new.two_kinds, "an append cannot change the kinds of node: {again}");
    let clocks_agree = old.clock == new.graph.clock() || new.graph.events().is_empty();
    ensure_argument!(clocks_agree, "an append cannot change what times count: {again}");
    let labels_agree = old.label_of.iter().zip(&new.labels).all(|(&of, new)| of == new.of);
    ensure_argument!(labels_agree, "an append cannot change what labels describe");
    ensure_argument!(
        !old.is_closed,
        "{} is a benchmark with its own negatives or features, which new events would lack",
        old.name
    );
    ensure!(
        old.events + new.graph.events().len() <= MAX_EVENTS,
        "there would be more than the limit of {MAX_EVENTS} events"
    );
    for name in new.graph.nodes().parts().0.iter().filter(|_| old.two_kinds) {
        let id = ids::without_prefix(name);
        ensure_argument!(
            ids::without_prefix(id) == id || known.has_node(name)? || !known.has_node(id)?,
            "{} is how a question names a node of {}: in an event, write {}",
            quote(id),
            old.name,
            quote(ids::without_prefix(id))
        );
    }
    if [old.mapping, new.mapping.as_ref()].iter().all(|mapping| mapping.is_some_and(Mapping::has_open_kinds)) {
        let names = new.graph.nodes().parts().0.iter();
        for (name, ends) in names.zip(ends_by_node(new.graph.events(), new.graph.nodes().len())) {
            ensure_argument!(
                ends == 0 || mail::is_bare_address(name) || ends | known.ends(name)? != BOTH_ENDS,
                "{} would be both a source and a destination, as no id of {} has been so far: \
                 if it is the same node, pass --kinds one; if not, import all files again with --kinds two --replace",
                quote(name),
                old.name
            );
        }
    }
    Ok(())
}

/// The time from which a text without one of its own counts, so that no past score moves. A static graph has no past.
pub fn next_text_time(dataset: &Dataset) -> Option<Time> {
    dataset.outline().next_text_time()
}

/// Adds the events and nodes of `new` in place. Nodes, texts and labels keep their ids, and the cost follows the new
/// rows and the events from their first time on. After an error the dataset is as it was.
///
/// Unless `keep_repeats`, each event of the dataset cancels one equal event of `new`. So overlapping exports add up to
/// their union, while a pair that really met twice at one time keeps both events.
pub fn extend(dataset: &mut Dataset, new: &Dataset, keep_repeats: bool) -> Result<Added> {
    let Addition { records, added, mapping } = addition(dataset, new, keep_repeats)?;
    let graph = &mut dataset.graph;
    let translation = Translation {
        nodes: records.nodes.parts().0.iter().map(|name| intern(graph, name)).collect(),
        texts: records.texts.texts().iter().map(|text| graph.intern_text(text)).collect(),
        labels: labels::add(&mut dataset.labels, records.labels.as_ref()),
    };
    if !records.nodes.timelines().is_empty() || records.nodes.parts().1.iter().any(|&text| text != NO_TEXT) {
        translation.copy_biographies(&records.nodes, graph.nodes_mut());
    }
    dataset.node_labels.of.extend(records.node_labels.of);
    dataset.mapping = mapping;
    insert_events(dataset, &Vec::from_iter(records.events.iter().map(|event| translation.event(event))));
    Ok(added)
}

/// Looks before it adds, since a graph that shares its nodes copies them in order to change them.
fn intern(graph: &mut Graph, name: &str) -> NodeId {
    graph.nodes().find(name).unwrap_or_else(|| graph.nodes_mut().intern(name))
}

/// `added` is in time order.
fn insert_events(dataset: &mut Dataset, added: &[Event]) {
    let Some(earliest) = added.first() else { return };
    let graph = &mut dataset.graph;
    let first = graph.count_before(earliest.time);
    let mut tail = [&graph.events()[first..], added].concat();
    // A benchmark's own order is part of its protocol, so only a user's table gets the canonical one.
    match dataset.mapping {
        Some(_) => sort::by_content(&mut tail, graph.nodes(), graph.texts(), dataset.labels.as_ref()),
        None => tail.sort_by_key(|event| event.time),
    }
    let unmoved = tail.iter().zip(&graph.events()[first..]).take_while(|(new, old)| new == old).count();
    graph.replace_events_from(first + unmoved, &tail[unmoved..]);
}

/// What `new` adds to a dataset, by the rules of [`extend`].
pub(crate) fn addition(known: &dyn Known, new: &Dataset, keep_repeats: bool) -> Result<Addition> {
    check(known, new)?;
    let graph = &new.graph;
    let mut records = Records { node_labels: new.node_labels.clone(), ..Records::default() };
    let mut added = Added::default();
    for node in 0..graph.nodes().len() as NodeId {
        add_node(known, graph, node, &mut records, &mut added)?;
    }
    for simultaneous in graph.events().chunk_by(|a, b| a.time == b.time) {
        let lacking = if keep_repeats { simultaneous.to_vec() } else { lacking_events(known, new, simultaneous)? };
        for event in lacking {
            let [source, destination] =
                [event.source, event.destination].map(|node| records.nodes.intern(graph.nodes().name(node)));
            let text = records.texts.intern(graph.texts().get(event.text));
            records.events.push(Event { source, destination, text, ..event });
        }
    }
    records.labels = new.labels.clone().and_then(|labels| labels::sorted(labels, &mut records.events));
    added.events_added = records.events.len();
    added.events_present = graph.events().len() - added.events_added;

    let mut mapping = known.outline().mapping.cloned();
    if let Some(mapping) = mapping.as_mut().filter(|_| !new.mapping.as_ref().is_some_and(Mapping::has_open_kinds)) {
        mapping.unaided.retain(|&part| part != Unaided::Kinds);
    }
    Ok(Addition { records, added, mapping })
}

/// Adds a node of `new` to `records` if it is unknown, or has a birth or a text that is.
fn add_node(known: &dyn Known, new: &Graph, node: NodeId, records: &mut Records, added: &mut Added) -> Result<()> {
    let name = new.nodes().name(node);
    let is_known = known.has_node(name)?;
    if !is_known {
        records.nodes.intern(name);
        added.nodes_added += 1;
    }
    let undated = new.nodes().parts().1[node as usize];
    if undated == NO_TEXT && new.nodes().timeline(node).is_none() {
        return Ok(());
    }
    let timeline = new.nodes().timeline(node).cloned().unwrap_or_default();
    let old = known.biography(name)?;
    // A node that is there without a birth has existed all along.
    if let Some(birth) = timeline.birth.filter(|&birth| !is_known || old.birth.is_some_and(|old| birth < old)) {
        let own = records.nodes.intern(name);
        records.nodes.set_birth(own, birth);
    }
    let differs = |from: Option<Time>, text: &str| old.text_at(from).is_none_or(|old| ids::normalized(old) != text);
    let undated_from = timeline.birth.or(known.outline().next_text_time());
    let undated =
        Some((undated_from, new.texts().get(undated))).filter(|&(from, text)| !text.is_empty() && differs(from, text));
    // A dated text is kept even if it changes nothing yet, since one with an earlier time may arrive later.
    let dated = timeline.texts.iter().map(|&(time, text)| (Some(time), new.texts().get(text)));
    let dated = dated.filter(|(from, text)| old.texts.get(from).is_none_or(|old| old != text));
    let mut is_changed = false;
    for (from, text) in undated.into_iter().chain(dated) {
        is_changed |= differs(from, text);
        let own = records.nodes.intern(name);
        let text = records.texts.intern(text);
        match from {
            Some(from) => records.nodes.set_text_from(own, from, text),
            None => records.nodes.set_text(own, text),
        }
    }
    added.node_texts_changed += usize::from(is_known && is_changed);
    Ok(())
}

/// Those of some simultaneous events of `new` that no equal event of the dataset cancels.
fn lacking_events(known: &dyn Known, new: &Dataset, events: &[Event]) -> Result<Vec<Event>> {
    let time = events[0].time;
    if known.outline().span.is_none_or(|[_, last]| last < time) {
        return Ok(events.to_vec());
    }
    let names = |event: &Event| [event.source, event.destination].map(|node| new.graph.nodes().name(node));
    let mut pairs: Vec<[&str; 2]> = events.iter().map(names).collect();
    pairs.sort_unstable();
    pairs.dedup();
    let found = known.events_at(time, &pairs)?;
    let mut present: HashMap<_, usize> = HashMap::new();
    for event in &found {
        *present.entry((pairs[event.pair], ids::normalized(&event.text), event.label.as_deref())).or_default() += 1;
    }
    let is_lacking = |event: &&Event| {
        let text = ids::normalized(new.graph.texts().get(event.text));
        let count = present.get_mut(&(names(event), text, labels::name_of(new.labels.as_ref(), event)));
        count.filter(|count| **count > 0).map(|count| *count -= 1).is_none()
    };
    Ok(events.iter().filter(is_lacking).copied().collect())
}
