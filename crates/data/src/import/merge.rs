//! Adds one dataset's events and nodes to another's.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use cross_common::invalid_argument;
use cross_graph::{Event, GraphBuilder, MAX_EVENTS, NO_LABEL, NO_TEXT, NodeId};

use super::canonical;
use crate::{Dataset, LabelOf, dataset::LabelNumbers};

/// What an append did.
#[derive(Clone, Debug)]
pub struct Appended {
    /// The dataset as it is now.
    pub dataset: Dataset,
    pub events_added: usize,
    /// The events read that the dataset had already.
    pub events_present: usize,
    pub nodes_added: usize,
    /// The nodes that were there before and now have another text.
    pub node_texts_changed: usize,
}

/// Unless `keep_repeats`, each event of `old` cancels one equal event of `new`. So overlapping exports add up to
/// their union, while a pair that really met twice at one time keeps both events.
pub(super) fn merge(mut old: Dataset, new: Dataset, keep_repeats: bool) -> Result<Appended> {
    let kinds_agree = old.two_kinds == new.two_kinds;
    ensure!(kinds_agree, invalid_argument!("an append cannot change the kinds of node: import again with --replace"));
    let clocks_agree = old.graph.clock() == new.graph.clock() || new.graph.events().is_empty();
    ensure!(clocks_agree, invalid_argument!("an append cannot change what times count: import again with --replace"));
    let owners: Vec<LabelOf> =
        [&old, &new].iter().flat_map(|dataset| &dataset.labels).map(|labels| labels.of).collect();
    ensure!(owners.first() == owners.last(), invalid_argument!("an append cannot change what labels describe"));

    let mut builder = GraphBuilder { clock: old.graph.clock().clone(), ..GraphBuilder::default() };
    let mut labels = LabelNumbers::default();
    let (mut events, _) = add(&old, &mut builder, &mut labels);
    let (mut added, node_texts_changed) = add(&new, &mut builder, &mut labels);
    if !keep_repeats {
        remove_present(&mut added, &events);
    }
    ensure!(events.len() + added.len() <= MAX_EVENTS, "there would be more than the limit of {MAX_EVENTS} events");
    let (events_added, nodes_added) = (added.len(), builder.nodes.len() - old.graph.nodes().len());
    events.append(&mut added);
    let labels = labels.finish(owners.first().copied().unwrap_or(LabelOf::Edge), &mut events);
    builder.events = events;
    // A benchmark's own order is part of its protocol, so only a user's table gets the canonical one.
    let graph = if old.mapping.is_some() { canonical::build(builder)? } else { builder.build() };
    let mapping = old.mapping.map(|mapping| new.mapping.unwrap_or(mapping));
    let events_present = new.graph.events().len() - events_added;
    old.node_labels.of.extend(new.node_labels.of);
    let dataset = Dataset { graph, labels, mapping, notes: new.notes, ..old };
    Ok(Appended { dataset, events_added, events_present, nodes_added, node_texts_changed })
}

/// Adds a dataset's nodes, texts and labels. Returns its events in the builder's numbering, and how many earlier nodes
/// it gave another text.
fn add(dataset: &Dataset, builder: &mut GraphBuilder, labels: &mut LabelNumbers) -> (Vec<Event>, usize) {
    let (graph, earlier, mut changed) = (&dataset.graph, builder.nodes.len(), 0);
    let texts: Vec<_> = graph.texts().iter().map(|text| builder.texts.intern(text)).collect();
    let labels: Vec<_> = dataset.labels.iter().flat_map(|own| &own.names).map(|name| labels.number(name)).collect();
    let add_node = |own: NodeId| {
        let (node, text) = (builder.nodes.intern(graph.nodes().name(own)), texts[graph.nodes().text(own) as usize]);
        if text != NO_TEXT && text != builder.nodes.text(node) {
            changed += usize::from((node as usize) < earlier);
            builder.nodes.set_text(node, text);
        }
        node
    };
    let nodes: Vec<_> = (0..graph.nodes().len() as NodeId).map(add_node).collect();
    let renumbered = |event: &Event| Event {
        time: event.time,
        source: nodes[event.source as usize],
        destination: nodes[event.destination as usize],
        text: texts[event.text as usize],
        label: if event.label == NO_LABEL { NO_LABEL } else { labels[event.label as usize] },
    };
    (graph.events().iter().map(renumbered).collect(), changed)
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
