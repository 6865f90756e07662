//! One form for a set of events, whatever order they came in.
//!
//! The order of simultaneous events decides which are a node's latest, and the numbering of nodes decides which
//! negatives a seed draws. If either followed the rows, appending late rows would change scores.

use anyhow::{Context, Result};
use cross_graph::{Event, Graph, GraphBuilder, NO_TEXT, NodeId, Nodes, Texts};

use crate::{Dataset, dataset::LabelNumbers};

/// Puts events in time order, and simultaneous ones in the order of their names and text.
pub(super) fn sort(events: &mut [Event], nodes: &Nodes, texts: &Texts) {
    events.sort_unstable_by_key(|event| event.time);
    let content =
        |event: &Event| (nodes.name(event.source), nodes.name(event.destination), texts.get(event.text), event.label);
    for simultaneous in events.chunk_by_mut(|a, b| a.time == b.time) {
        simultaneous.sort_unstable_by_key(content);
    }
}

/// Gives a dataset that has been extended the numbering that an import of all its rows would have.
pub(super) fn renumber(dataset: &mut Dataset) -> Result<()> {
    let graph = &dataset.graph;
    let mut events = graph.events().to_vec();
    if let Some(labels) = &dataset.labels {
        let mut numbers = LabelNumbers::default();
        labels.names.iter().for_each(|name| _ = numbers.number(name));
        dataset.labels = numbers.finish(labels.of, &mut events);
    }
    let texts = graph.texts().clone().into();
    let builder = GraphBuilder { nodes: graph.nodes().clone(), texts, events, clock: graph.clock().clone() };
    dataset.graph = if dataset.mapping.is_some() { build(builder)? } else { builder.build() };
    Ok(())
}

/// Sorts the events, and numbers nodes and texts by first appearance. Nodes without
/// events come last, by name. Texts that nothing uses are dropped.
pub(super) fn build(builder: GraphBuilder) -> Result<Graph> {
    let GraphBuilder { nodes, texts, mut events, clock } = builder;
    let texts = texts.finish();
    sort(&mut events, &nodes, &texts);

    let (mut new_nodes, mut new_texts) = (Renumbering::new(nodes.len()), Renumbering::new(texts.len()));
    new_texts.number(NO_TEXT);
    for event in &mut events {
        event.source = new_nodes.number(event.source);
        event.destination = new_nodes.number(event.destination);
        event.text = new_texts.number(event.text);
    }
    let mut idle: Vec<NodeId> =
        (0..nodes.len() as NodeId).filter(|&node| new_nodes.new[node as usize] == UNSEEN).collect();
    idle.sort_unstable_by_key(|&node| nodes.name(node));
    for node in idle {
        new_nodes.number(node);
    }
    let undated = new_nodes.old.iter().map(|&node| new_texts.number(nodes.parts().1[node as usize])).collect();
    let mut renumbered = Nodes::from_parts(new_nodes.reorder(nodes.parts().0), undated).context("a node was lost")?;
    for (node, timeline) in (0..).zip(&new_nodes.old).filter_map(|(new, &old)| Some((new, nodes.timeline(old)?))) {
        timeline.birth.into_iter().for_each(|birth| renumbered.set_birth(node, birth));
        timeline.texts.iter().for_each(|&(time, text)| renumbered.set_text_from(node, time, new_texts.number(text)));
    }
    Ok(Graph::new(renumbered, new_texts.reorder(&texts), events, clock))
}

const UNSEEN: u32 = u32::MAX;

struct Renumbering {
    /// By old number.
    new: Vec<u32>,
    /// By new number.
    old: Vec<u32>,
}

impl Renumbering {
    fn new(count: usize) -> Renumbering {
        Renumbering { new: vec![UNSEEN; count], old: Vec::new() }
    }

    fn number(&mut self, old: u32) -> u32 {
        if self.new[old as usize] == UNSEEN {
            self.new[old as usize] = self.old.len() as u32;
            self.old.push(old);
        }
        self.new[old as usize]
    }

    fn reorder(&self, texts: &Texts) -> Texts {
        let mut reordered = Texts::default();
        for &old in &self.old {
            reordered.push(texts.get(old));
        }
        reordered
    }
}
