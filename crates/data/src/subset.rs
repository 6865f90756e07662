//! A dataset without some of its events or nodes.

use std::{collections::BTreeMap, sync::Arc};

use cross_graph::{Event, EventStrings, Features, Graph, NO_TEXT, NodeId, Nodes, TextId, TextInterner, Time};

use crate::{dataset::Dataset, labels, negatives::GivenNegatives, records::Records};

impl Dataset {
    /// A copy without the node, its events, and the texts that nothing else has. A partner of which nothing else is
    /// known goes too, as it would from an import without those rows.
    pub fn without_node(&self, erased: NodeId) -> Dataset {
        self.subset(|_| true, |node| (node == erased).then_some(false))
    }

    /// A copy with the events that are kept, by index, and whose ends are. Texts, keys, types and categories that
    /// nothing has any more go, and so does a node that was known only from the events that go, unless `keeps_node` has
    /// a say on it.
    pub(crate) fn subset(
        &self,
        keeps_event: impl Fn(usize) -> bool,
        keeps_node: impl Fn(NodeId) -> Option<bool>,
    ) -> Dataset {
        let graph = &self.graph;
        let ends = |event: usize| [graph.events()[event].source, graph.events()[event].destination];
        let is_kept =
            |&event: &usize| keeps_event(event) && ends(event).into_iter().all(|node| keeps_node(node) != Some(false));
        let kept: Vec<usize> = (0..graph.events().len()).filter(is_kept).collect();
        let mut is_active = vec![false; graph.nodes().len()];
        kept.iter().flat_map(|&event| ends(event)).for_each(|node| is_active[node as usize] = true);

        let mut texts = TextCopies::new(graph);
        let mut nodes = Nodes::default();
        let mut copy_node = |node: NodeId| {
            let copy = nodes.intern(graph.nodes().name(node));
            nodes.set_text(copy, texts.copy(graph.nodes().parts().1[node as usize]));
            graph
                .nodes()
                .timeline(node)
                .and_then(|own| own.birth)
                .into_iter()
                .for_each(|birth| nodes.set_birth(copy, birth));
            for (from, text) in self.dated_texts(node, &is_kept) {
                nodes.set_text_from(copy, from, texts.copy(text));
            }
            nodes.copy_values(copy, graph.nodes(), node);
            copy
        };
        let stays =
            |node: NodeId| keeps_node(node).unwrap_or_else(|| is_active[node as usize] || self.stands_alone(node));
        let all = 0..graph.nodes().len() as NodeId;
        let copies: Vec<_> = all.map(|node| stays(node).then(|| copy_node(node))).collect();

        let copy_event = |&index: &usize| {
            let event = graph.events()[index];
            let [source, destination] = ends(index).map(|node| copies[node as usize]);
            Some(Event { source: source?, destination: destination?, text: texts.copy(event.text), ..event })
        };
        let mut events: Vec<_> = kept.iter().filter_map(copy_event).collect();
        let negatives = self.negatives.as_ref().map(|given| {
            let first = kept.partition_point(|&event| event < given.first);
            let mut lists = GivenNegatives::starting_at(first);
            for &event in &kept[first..] {
                lists.push(given.of(event).iter().filter_map(|&node| copies[node as usize]));
            }
            lists
        });
        let unscored = self.unscored.iter().filter_map(|&event| kept.binary_search(&(event as usize)).ok());

        let is_there = |name: &String| graph.nodes().find(name).is_none_or(|node| copies[node as usize].is_some());
        let mut node_labels = self.node_labels.clone();
        node_labels.of.retain(|name, _| is_there(name));
        if let Some((training, test)) = &mut node_labels.split {
            [training, test].into_iter().for_each(|names| names.retain(is_there));
        }
        let subset = Dataset {
            labels: self.labels.clone().and_then(|labels| labels::sorted(labels, &mut events)),
            graph: texts.into_graph(nodes, events, graph.rows_of(kept.iter().copied())),
            keys: Arc::new(self.keys.select(kept.iter().copied())),
            negatives,
            unscored: unscored.map(|event| event as u32).collect(),
            node_labels,
            ..self.clone()
        };
        // A benchmark keeps its own numbering.
        if self.mapping.is_some() { subset.with_records(Records::of(&subset).canonical()) } else { subset }
    }

    /// A node's dated texts once only the kept events are left. One that came with a row that goes counts from the
    /// node's next event instead, which may well have shown it too, and goes if there is none.
    fn dated_texts(&self, node: NodeId, is_kept: &dyn Fn(&usize) -> bool) -> BTreeMap<Time, TextId> {
        let all = self.graph.through(Time::MAX);
        let history = all.history(node);
        let moved = |&(from, text): &(Time, TextId)| {
            let later = &history[history.partition_point(|&link| all.event(link).time.next() < from)..];
            if later.first().is_none_or(|&link| all.event(link).time.next() != from) {
                return Some((from, text));
            }
            later.iter().find(|link| is_kept(&(link.event() as usize))).map(|&link| (all.event(link).time.next(), text))
        };
        let own = self.graph.nodes().timeline(node).map_or(&[][..], |own| &own.texts);
        // A text that moves never passes a later one.
        let mut texts = BTreeMap::new();
        for (from, text) in own.iter().rev().filter_map(moved) {
            if texts.first_key_value().is_none_or(|(&next, _)| from < next) {
                texts.insert(from, text);
            }
        }
        texts
    }

    /// Whether a node is known apart from its events. A text that dates from just after one of them came with its row.
    fn stands_alone(&self, node: NodeId) -> bool {
        let (nodes, all) = (self.graph.nodes(), self.graph.through(Time::MAX));
        let history = all.history(node);
        let is_given = |&(from, _): &(Time, TextId)| {
            history.binary_search_by_key(&from, |&link| all.event(link).time.next()).is_err()
        };
        history.is_empty()
            || nodes.parts().1[node as usize] != NO_TEXT
            || nodes.timeline(node).is_some_and(|own| own.birth.is_some() || own.texts.iter().any(is_given))
            || nodes.values(node).next().is_some()
            || self.node_labels.of.contains_key(nodes.name(node))
    }
}

/// Copies a graph's texts, or its rows of features, as they are asked for.
struct TextCopies<'a> {
    graph: &'a Graph,
    /// By the original's id.
    ids: Vec<Option<TextId>>,
    texts: TextInterner,
    rows: Vec<i16>,
}

impl<'a> TextCopies<'a> {
    fn new(graph: &'a Graph) -> TextCopies<'a> {
        let rows = vec![0; graph.features().width()];
        TextCopies { graph, ids: vec![None; graph.texts().len()], texts: TextInterner::default(), rows }
    }

    fn copy(&mut self, text: TextId) -> TextId {
        if text == NO_TEXT {
            return NO_TEXT;
        }
        *self.ids[text as usize].get_or_insert_with(|| match self.graph.features().width() {
            0 => self.texts.intern(self.graph.texts().get(text)),
            width => {
                self.rows.extend(self.graph.features().row(text));
                (self.rows.len() / width - 1) as TextId
            }
        })
    }

    fn into_graph(self, nodes: Nodes, events: Vec<Event>, rows: EventStrings) -> Graph {
        let (width, clock) = (self.graph.features().width(), self.graph.clock().clone());
        match Features::from_parts(width, self.rows).filter(|_| width > 0) {
            Some(features) => Graph::with_features(nodes, features, events, clock),
            None => {
                Graph::with_rows(nodes, self.texts.finish(), events, clock, rows, self.graph.schema().columns().clone())
            }
        }
    }
}
