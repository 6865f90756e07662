//! A graph with what is known about it.

use std::{ops::Range, sync::Arc};

use cross_graph::{EventId, Graph, NodeId, Time};
use serde::{Deserialize, Serialize};

use crate::{
    database::Upstream,
    ids::End,
    keys::Keys,
    labels::{Labels, NodeLabels},
    mapping::Mapping,
    negatives::GivenNegatives,
};

/// A graph with its name, its labels and whatever else its source says about it.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The name under which it is shown.
    pub name: String,
    /// What [`Library::open`](crate::Library::open) takes to open this dataset again, from any working directory.
    pub reference: String,
    /// Its events, nodes and texts.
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
    /// The classes that its events are labelled with.
    pub labels: Option<Labels>,
    /// The classes of its nodes.
    pub node_labels: NodeLabels,
    /// Whether sources and destinations are different things, whose names then start with `user:` and `item:`.
    pub two_kinds: bool,
    /// How its table was read, if it came from one.
    pub mapping: Option<Mapping>,
    /// The keys of its events. They are no part of its fingerprint, since no model reads them.
    pub keys: Arc<Keys>,
    /// A number that its stored file keeps as long as it only gains events; 0 if it has no such file.
    pub revision: u64,
    /// The database that it has just been read from, which an import remembers for later syncs.
    pub upstream: Option<Arc<Upstream>>,
}

/// The last times of the training and validation periods, both inclusive. The test period is all that follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    /// The last time of the training period.
    pub training_end: Time,
    /// The last time of the validation period.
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

    /// The indices of the test events, among which is no [stray](Graph::regular).
    pub fn test(&self, graph: &Graph) -> Range<usize> {
        let start = graph.count_through(self.validation_end);
        start..graph.regular().end.max(start)
    }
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
            keys: Arc::default(),
            revision: 0,
            upstream: None,
        }
    }

    /// A hash of the graph, and of the nodes' labels if there are any.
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
        End::BOTH.into_iter().find(|end| self.two_kinds && name.starts_with(end.prefix()))
    }

    /// A node's latest text.
    pub fn text(&self, node: NodeId) -> &str {
        self.graph.texts().get(self.graph.nodes().text(node))
    }
}
