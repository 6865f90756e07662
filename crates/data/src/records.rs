//! Events and nodes without an index, and their one canonical form.
//!
//! The order of simultaneous events decides which are a node's latest, and the numbering of nodes decides which
//! negatives a seed draws. If either followed the rows, appending late rows would change scores.

use std::sync::Arc;

use cross_graph::{
    Clock, Columns, Event, EventStrings, Graph, NO_LABEL, NO_TEXT, NodeId, Nodes, TextId, TextInterner, Texts,
};

use crate::{
    dataset::Dataset,
    keys::Keys,
    labels::{self, Labels, NodeLabels},
    sort::{self, Names},
};

/// The part of a dataset that grows.
#[derive(Default)]
pub(crate) struct Records {
    pub nodes: Nodes,
    pub texts: TextInterner,
    pub events: Vec<Event>,
    pub labels: Option<Labels>,
    pub node_labels: NodeLabels,
    pub keys: Keys,
    /// The events' packed rows, and the columns of those and of the nodes' values.
    pub rows: EventStrings,
    pub columns: Columns,
}

/// The numbers that the nodes, texts and labels of some records have in the dataset that they join.
pub(crate) struct Translation {
    pub nodes: Vec<NodeId>,
    pub texts: Vec<TextId>,
    pub labels: Vec<i32>,
}

impl Translation {
    pub fn event(&self, event: &Event) -> Event {
        Event {
            time: event.time,
            source: self.nodes[event.source as usize],
            destination: self.nodes[event.destination as usize],
            text: self.texts[event.text as usize],
            label: if event.label == NO_LABEL { NO_LABEL } else { self.labels[event.label as usize] },
        }
    }

    /// Gives `nodes` the texts, values and births of `new`, in place of any that they have for the same time. An empty
    /// text withdraws the one for its time. Unless `nodes` are a `whole` dataset's, it is kept for records further back.
    pub fn copy_biographies(&self, new: &Nodes, nodes: &mut Nodes, whole: bool) {
        for (&node, &text) in self.nodes.iter().zip(new.parts().1).filter(|&(_, &text)| text != NO_TEXT) {
            nodes.set_text(node, self.texts[text as usize]);
        }
        (0..)
            .zip(&self.nodes)
            .take_while(|_| new.has_values())
            .for_each(|(own, &node)| nodes.copy_values(node, new, own));
        for (own, timeline) in new.timelines() {
            let node = self.nodes[own as usize];
            timeline.birth.into_iter().for_each(|birth| nodes.set_birth(node, birth));
            for &(time, text) in &timeline.texts {
                if text == NO_TEXT && whole {
                    nodes.remove_text_from(node, time);
                } else {
                    nodes.set_text_from(node, time, self.texts[text as usize]);
                }
            }
        }
    }
}

impl Records {
    /// A copy of a dataset's, which has no features.
    pub fn of(dataset: &Dataset) -> Records {
        let (rows, of) = dataset.graph.rows();
        Records {
            nodes: dataset.graph.nodes().clone(),
            texts: dataset.graph.texts().clone().into(),
            events: dataset.graph.events().to_vec(),
            labels: dataset.labels.clone(),
            node_labels: dataset.node_labels.clone(),
            keys: Keys::clone(&dataset.keys),
            rows: EventStrings { names: rows.clone().into(), of: of.to_vec() },
            columns: dataset.graph.schema().columns().clone(),
        }
    }

    /// Adds later records to these, which are in order. `is_canonical` says whether the result gets that form,
    /// and `is_whole` whether no records come before these.
    pub fn joined(mut self, later: impl IntoIterator<Item = Records>, is_canonical: bool, is_whole: bool) -> Records {
        let count = self.events.len();
        for new in later {
            let translation = Translation {
                nodes: new.nodes.parts().0.iter().map(|name| self.nodes.intern(name)).collect(),
                texts: new.texts.texts().iter().map(|text| self.texts.intern(text)).collect(),
                labels: labels::add(&mut self.labels, new.labels.as_ref()),
            };
            translation.copy_biographies(&new.nodes, &mut self.nodes, is_whole);
            self.keys.extend(self.events.len(), &new.keys);
            self.rows.extend(self.events.len(), &new.rows);
            self.columns.widen(&new.columns);
            self.events.reserve_exact(new.events.len());
            self.events.extend(new.events.iter().map(|event| translation.event(event)));
            self.node_labels.of.extend(new.node_labels.of);
        }
        self.labels = self.labels.and_then(|labels| labels::sorted(labels, &mut self.events));
        let earliest = self.events[count..].iter().map(|event| event.time).min();
        let settled = self.events[..count].partition_point(|event| earliest.is_none_or(|time| event.time < time));
        self.sort_from(settled, is_canonical);
        if is_canonical { self.renumbered() } else { self }
    }

    /// Sorts the events, and numbers nodes, texts, rows and types by first appearance.
    pub fn canonical(mut self) -> Records {
        self.sort_from(0, true);
        self.renumbered()
    }

    /// Sorts the events from index `first` on. Unless `is_canonical`, simultaneous ones keep their order.
    pub fn sort_from(&mut self, first: usize, is_canonical: bool) {
        let keys = self.keys.tail_mut(first, self.events.len());
        let count = self.events.len();
        if self.rows.of.len() > first {
            self.rows.of.resize(count, NO_TEXT);
        }
        let EventStrings { names: rows, of } = &mut self.rows;
        let names =
            Names { nodes: &self.nodes, texts: self.texts.texts(), labels: self.labels.as_ref(), rows: rows.texts() };
        sort::along(
            &mut self.events[first..],
            keys,
            of.get_mut(first..).unwrap_or_default(),
            is_canonical.then_some(names),
        );
    }

    /// Nodes without events come last, by name. Texts, rows and values that nothing uses are dropped.
    fn renumbered(self) -> Records {
        let Records { nodes, texts, mut events, mut rows, .. } = self;
        let texts = texts.finish();
        let mut new_nodes = Renumbering::new(nodes.len());
        let mut new_texts = Renumbering::new(texts.len());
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
        let mut renumbered =
            Nodes::from_parts(new_nodes.reorder(nodes.parts().0), undated).expect("each node has a text");
        for (node, timeline) in (0..).zip(&new_nodes.old).filter_map(|(new, &old)| Some((new, nodes.timeline(old)?))) {
            timeline.birth.into_iter().for_each(|birth| renumbered.set_birth(node, birth));
            timeline
                .texts
                .iter()
                .for_each(|&(time, text)| renumbered.set_text_from(node, time, new_texts.number(text)));
        }
        for (node, &old) in (0..).zip(&new_nodes.old).take_while(|_| nodes.has_values()) {
            renumbered.copy_values(node, &nodes, old);
        }
        let mut new_rows = Renumbering::new(rows.names.texts().len());
        new_rows.number(NO_TEXT);
        rows.of.iter_mut().for_each(|row| *row = new_rows.number(*row));
        rows.names = new_rows.reorder(rows.names.texts()).into();
        let is_unchanged = new_texts.old.iter().copied().eq(0..texts.len() as TextId);
        let texts = if is_unchanged { texts } else { new_texts.reorder(&texts) };
        Records { nodes: renumbered, texts: texts.into(), events, rows, ..self }
    }

    pub fn into_dataset(self, clock: Clock) -> Dataset {
        Dataset::new(Graph::default().with_clock(clock)).with_records(self)
    }
}

impl Dataset {
    /// A copy of the dataset with other events and nodes.
    pub(crate) fn with_records(&self, records: Records) -> Dataset {
        let Records { nodes, texts, events, labels, node_labels, keys, rows, columns } = records;
        let graph = Graph::with_rows(nodes, texts.finish(), events, self.graph.clock().clone(), rows, columns);
        Dataset { graph, labels, node_labels, keys: Arc::new(keys), ..self.clone() }
    }
}

const UNSEEN: u32 = u32::MAX;

/// Numbers things in the order in which they are met.
pub(crate) struct Renumbering {
    /// By old number.
    new: Vec<u32>,
    /// By new number.
    pub old: Vec<u32>,
}

impl Renumbering {
    pub fn new(count: usize) -> Renumbering {
        Renumbering { new: vec![UNSEEN; count], old: Vec::new() }
    }

    #[inline]
    pub fn number(&mut self, old: u32) -> u32 {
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
