//! Adds one dataset's events and nodes to another's.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use cross_common::ensure_argument;
use cross_graph::{Event, Graph, MAX_EVENTS, NO_LABEL, NO_TEXT, NodeId, TextId, Time};

use super::canonical;
use crate::{Dataset, Labels};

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

/// Refuses new rows that cannot be part of the dataset.
pub fn check_addition(dataset: &Dataset, new: &Dataset) -> Result<()> {
    let again = "import again with --replace";
    ensure_argument!(dataset.two_kinds == new.two_kinds, "an append cannot change the kinds of node: {again}");
    let clocks_agree = dataset.graph.clock() == new.graph.clock() || new.graph.events().is_empty();
    ensure_argument!(clocks_agree, "an append cannot change what times count: {again}");
    let labels_agree = dataset.labels.iter().zip(&new.labels).all(|(old, new)| old.of == new.of);
    ensure_argument!(labels_agree, "an append cannot change what labels describe");
    ensure_argument!(
        dataset.negatives.is_none() && dataset.unscored.is_empty() && dataset.graph.features().width() == 0,
        "{} is a benchmark with its own negatives or features, which new events would lack",
        dataset.name
    );
    let events = dataset.graph.events().len() + new.graph.events().len();
    ensure!(events <= MAX_EVENTS, "there would be more than the limit of {MAX_EVENTS} events");
    Ok(())
}

/// Adds the events and nodes of `new` in place. Nodes, texts and labels keep their ids, and the cost follows the new
/// rows and the events from their first time on. After an error the dataset is as it was.
///
/// Unless `keep_repeats`, each event of the dataset cancels one equal event of `new`. So overlapping exports add up to
/// their union, while a pair that really met twice at one time keeps both events.
pub fn extend(dataset: &mut Dataset, new: &Dataset, keep_repeats: bool) -> Result<Added> {
    check_addition(dataset, new)?;
    let known_nodes = dataset.graph.nodes().len();
    let texts: Vec<TextId> = new.graph.texts().iter().map(|text| dataset.graph.intern_text(text)).collect();
    let nodes: Vec<NodeId> = new.graph.nodes().parts().0.iter().map(|name| intern(&mut dataset.graph, name)).collect();
    let node_texts_changed = add_node_texts(dataset, &new.graph, &nodes, &texts, known_nodes);
    let labels = add_labels(&mut dataset.labels, new.labels.as_ref());
    dataset.node_labels.of.extend(new.node_labels.of.clone());

    let renumbered = |event: &Event| Event {
        time: event.time,
        source: nodes[event.source as usize],
        destination: nodes[event.destination as usize],
        text: texts[event.text as usize],
        label: if event.label == NO_LABEL { NO_LABEL } else { labels[event.label as usize] },
    };
    let mut added: Vec<Event> = new.graph.events().iter().map(renumbered).collect();
    if !keep_repeats {
        remove_present(&mut added, dataset.graph.events());
    }
    insert_events(dataset, &added);
    Ok(Added {
        events_added: added.len(),
        events_present: new.graph.events().len() - added.len(),
        nodes_added: dataset.graph.nodes().len() - known_nodes,
        node_texts_changed,
    })
}

/// Looks before it adds, since a graph that shares its nodes copies them in order to change them.
fn intern(graph: &mut Graph, name: &str) -> NodeId {
    graph.nodes().find(name).unwrap_or_else(|| graph.nodes_mut().intern(name))
}

/// The time from which a text without one of its own counts, so that no past score moves. A static graph has no past.
pub fn next_text_time(dataset: &Dataset) -> Option<Time> {
    let is_timeless = dataset.mapping.as_ref().is_some_and(|mapping| mapping.timeless);
    dataset.graph.events().last().filter(|_| !is_timeless).map(|event| event.time.next())
}

/// Gives the dataset the node texts and births of `new`, whose ids `nodes` and `texts` translate. Returns how many of
/// the first `known_nodes` now have another text.
fn add_node_texts(dataset: &mut Dataset, new: &Graph, nodes: &[NodeId], texts: &[TextId], known_nodes: usize) -> usize {
    let undated_from = next_text_time(dataset);
    let graph = &mut dataset.graph;
    let mut changed = 0;
    for ((own, &node), &undated) in (0..).zip(nodes).zip(new.nodes().parts().1) {
        let timeline = new.nodes().timeline(own).cloned().unwrap_or_default();
        let is_known = (node as usize) < known_nodes;
        // A node that is there without a birth has existed all along.
        let earlier_birth = graph.nodes().timeline(node).and_then(|timeline| timeline.birth);
        if let Some(birth) = timeline.birth.filter(|&birth| !is_known || earlier_birth.is_some_and(|old| birth < old)) {
            graph.nodes_mut().set_birth(node, birth);
        }
        let undated = (undated != NO_TEXT).then_some((timeline.birth.or(undated_from), undated));
        let dated = timeline.texts.iter().map(|&(time, text)| (Some(time), text));
        let mut is_changed = false;
        for (from, text) in undated.into_iter().chain(dated).map(|(from, text)| (from, texts[text as usize])) {
            if graph.nodes().text_at(node, from.unwrap_or(Time::MAX)) == text {
                continue;
            }
            match from {
                Some(from) => graph.nodes_mut().set_text_from(node, from, text),
                None => graph.nodes_mut().set_text(node, text),
            }
            is_changed = true;
        }
        changed += usize::from(is_known && is_changed);
    }
    changed
}

/// The number that each of the `new` labels has among `labels`, to whose end the unknown ones are added.
fn add_labels(labels: &mut Option<Labels>, new: Option<&Labels>) -> Vec<i32> {
    let Some(new) = new else { return Vec::new() };
    let names = &mut labels.get_or_insert(Labels { of: new.of, names: Vec::new() }).names;
    let known: HashMap<String, i32> = names.iter().cloned().zip(0..).collect();
    let number = |name: &String| {
        known.get(name).copied().unwrap_or_else(|| {
            names.push(name.clone());
            names.len() as i32 - 1
        })
    };
    new.names.iter().map(number).collect()
}

/// `added` is in time order.
fn insert_events(dataset: &mut Dataset, added: &[Event]) {
    let Some(earliest) = added.first() else { return };
    let graph = &mut dataset.graph;
    let first = graph.count_before(earliest.time);
    let mut tail = [&graph.events()[first..], added].concat();
    // A benchmark's own order is part of its protocol, so only a user's table gets the canonical one.
    match dataset.mapping {
        Some(_) => canonical::sort(&mut tail, graph.nodes(), graph.texts()),
        None => tail.sort_by_key(|event| event.time),
    }
    let unmoved = tail.iter().zip(&graph.events()[first..]).take_while(|(new, old)| new == old).count();
    graph.replace_events_from(first + unmoved, &tail[unmoved..]);
}

/// Both lists are in time order.
fn remove_present(new: &mut Vec<Event>, old: &[Event]) {
    let key = |event: &Event| (event.source, event.destination, event.text, event.label);
    let (mut time, mut present) = (None, HashMap::new());
    new.retain(|event| {
        if time.replace(event.time) != Some(event.time) {
            present = HashMap::new();
            let later = &old[old.partition_point(|old| old.time < event.time)..];
            for old in later.iter().take_while(|old| old.time == event.time) {
                *present.entry(key(old)).or_insert(0usize) += 1;
            }
        }
        present.get_mut(&key(event)).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
    });
}
