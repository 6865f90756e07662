//! A graph with what is known about it.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
};

use cross_graph::{Event, EventId, Graph, NO_LABEL, NodeId, Time};
use serde::{Deserialize, Serialize};

use crate::{End, GivenNegatives, Mapping};

#[derive(Clone, Debug)]
pub struct Dataset {
    pub name: String,
    /// What [`Library::open`](crate::Library::open) takes to open this dataset again, from any working directory.
    pub reference: String,
    pub graph: Graph,
    /// The prompt that suits it: `mail`, `events` or `reviews`.
    pub domain: Option<String>,
    /// What the user should be told, such as that this copy differs from the published one.
    pub notes: Vec<String>,
    /// The dataset's own split, which replaces a protocol's quantiles.
    pub split: Option<Split>,
    /// The dataset's own negatives, which a protocol may use in place of its draws.
    pub negatives: Option<GivenNegatives>,
    /// The events that are history only, in order: no validation or test asks about them.
    pub unscored: Vec<EventId>,
    pub labels: Option<Labels>,
    pub node_labels: NodeLabels,
    /// Whether sources and destinations are different things, whose names then start with `user:` and `item:`.
    pub two_kinds: bool,
    /// How its table was read, if it came from one.
    pub mapping: Option<Mapping>,
}

/// The last times of the training and validation periods, both inclusive. The test period is all that follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    pub training_end: Time,
    pub validation_end: Time,
}

impl Split {
    /// The indices of the training events.
    pub fn training(&self, graph: &Graph) -> Range<usize> {
        0..graph.count_through(self.training_end)
    }

    /// The indices of the validation events.
    pub fn validation(&self, graph: &Graph) -> Range<usize> {
        graph.count_through(self.training_end)..graph.count_through(self.validation_end)
    }

    /// The indices of the test events.
    pub fn test(&self, graph: &Graph) -> Range<usize> {
        graph.count_through(self.validation_end)..graph.events().len()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Labels {
    pub of: LabelOf,
    /// The labels as written, sorted. An event's `label` is a place in this list.
    pub names: Vec<String>,
}

/// Classes that hold at all times. Nodes go by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeLabels {
    /// One or more for each node that has any.
    pub of: BTreeMap<String, Vec<String>>,
    /// The dataset's own training nodes and test nodes.
    pub split: Option<(Vec<String>, Vec<String>)>,
}

/// What an event's label describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LabelOf {
    Edge,
    Source,
    Destination,
}

impl Dataset {
    /// A dataset of which nothing is known but its graph.
    pub fn new(graph: Graph) -> Dataset {
        Dataset {
            name: String::new(),
            reference: String::new(),
            graph,
            domain: None,
            notes: Vec::new(),
            split: None,
            negatives: None,
            unscored: Vec::new(),
            labels: None,
            node_labels: NodeLabels::default(),
            two_kinds: false,
            mapping: None,
        }
    }

    /// The graph's, and the nodes' labels too if there are any.
    pub fn fingerprint(&self) -> String {
        let of_graph = self.graph.fingerprint();
        if self.node_labels.of.is_empty() {
            return of_graph.to_owned();
        }
        blake3::hash(serde_json::json!([of_graph, self.node_labels]).to_string().as_bytes()).to_hex()[..16].to_owned()
    }

    /// Whether all its events have one time, as those of a table without times do.
    pub fn is_static(&self) -> bool {
        self.graph.events().first().map(|event| event.time) == self.graph.events().last().map(|event| event.time)
    }

    /// A node's id as the user wrote it: its name without the prefix of its kind.
    pub fn id(&self, node: NodeId) -> &str {
        &self.graph.nodes().name(node)[self.kind(node).map_or(0, |end| end.prefix().len())..]
    }

    /// The only end of an event at which a node can be, if the dataset has two kinds of node.
    pub fn kind(&self, node: NodeId) -> Option<End> {
        let name = self.graph.nodes().name(node);
        [End::Source, End::Destination].into_iter().find(|end| self.two_kinds && name.starts_with(end.prefix()))
    }

    pub fn text(&self, node: NodeId) -> &str {
        self.graph.texts().get(self.graph.nodes().text(node))
    }
}

/// Numbers labels as they are met.
#[derive(Default)]
pub(crate) struct LabelNumbers(HashMap<String, i32>);

impl LabelNumbers {
    pub fn number(&mut self, label: &str) -> i32 {
        if label.is_empty() {
            return NO_LABEL;
        }
        let (label, next) = (crate::ids::without_zero_decimal(label), self.0.len() as i32);
        self.0.get(label).copied().unwrap_or_else(|| *self.0.entry(label.to_owned()).or_insert(next))
    }

    /// Benchmarks without labels fill the column with zeros.
    pub fn finish_unless_constant(self, of: LabelOf, events: &mut [Event]) -> Option<Labels> {
        if self.0.len() > 1 {
            return self.finish(of, events);
        }
        events.iter_mut().for_each(|event| event.label = NO_LABEL);
        None
    }

    /// Renumbers the events' labels in sorted order, numbers by value, so that the order of rows does not matter.
    pub fn finish(self, of: LabelOf, events: &mut [Event]) -> Option<Labels> {
        let mut labels: Vec<(String, i32)> = self.0.into_iter().collect();
        labels.sort_by_cached_key(|(name, _)| (name.parse::<Time>().ok(), name.clone()));
        let mut places = vec![0; labels.len()];
        (0..).zip(&labels).for_each(|(place, &(_, number))| places[number as usize] = place);
        for event in events.iter_mut().filter(|event| event.label != NO_LABEL) {
            event.label = places[event.label as usize];
        }
        (!labels.is_empty()).then(|| Labels { of, names: labels.into_iter().map(|(name, _)| name).collect() })
    }
}
