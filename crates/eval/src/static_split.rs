//! Which edges and nodes are held out. That follows from their names, so it is the same for every model and seed.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, ensure};
use cross_common::ensure_argument;
use cross_data::{Dataset, LabelOf};
use cross_graph::{Event, Graph, NodeId, Random, StaticGraph, mix};

use crate::{
    label_set::LabelSet,
    protocol::{Protocol, SplitBy},
    task::Task,
};

/// The share of the held-out tails that validate.
const TAILS_VALIDATING: f64 = 1.0 / 3.0;

/// What an edge or a labelled node of a static graph is used for. The roles are in the order in which they become
/// visible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It is visible in training.
    Message,
    /// It is trained on, and not visible in training.
    Supervision,
    /// It is held out for validation.
    Validation,
    /// It is held out for the test.
    Test,
}

fn lot(graph: &Graph, node: NodeId) -> u64 {
    Random::named(2, graph.nodes().name(node)).bits()
}

fn role_by_lot(protocol: &Protocol, lot: u64) -> Role {
    match Random::new(lot).unit() {
        draw if protocol.split == SplitBy::Tail && draw < TAILS_VALIDATING => Role::Validation,
        _ if protocol.split == SplitBy::Tail => Role::Test,
        draw if draw < protocol.training_end * protocol.supervision => Role::Supervision,
        draw if draw < protocol.training_end => Role::Message,
        draw if draw < protocol.validation_end => Role::Validation,
        _ => Role::Test,
    }
}

/// The split of a static graph's edges. All edges between two nodes share one [`Role`], in both directions.
pub enum EdgeRoles {
    /// Every edge is visible, as when nodes are classified.
    AllMessages,
    /// Each pair's role follows from its nodes' lots and the protocol's shares.
    Drawn(Vec<u64>, Protocol),
    /// Only these pairs, each a tail and then its neighbour, are held out.
    OfTails(HashMap<[NodeId; 2], Role>),
}

impl EdgeRoles {
    /// The split of this graph under a protocol.
    pub fn new(graph: &Graph, protocol: &Protocol, task: Task) -> EdgeRoles {
        let lots = || (0..graph.nodes().len() as NodeId).map(|node| lot(graph, node)).collect::<Vec<_>>();
        if task == Task::Node {
            return EdgeRoles::AllMessages;
        }
        if protocol.split != SplitBy::Tail {
            return EdgeRoles::Drawn(lots(), protocol.clone());
        }
        // Each tail with two or more neighbours holds one of them out.
        let (links, lots, mut held) = (StaticGraph::of(graph, false, |_| true), lots(), HashMap::new());
        for tail in links.nodes().filter(|&node| links.is_tail(node) && links.edges(node).len() > 1) {
            let chosen = links.partners(tail).min_by_key(|&other| mix(lots[tail as usize], lots[other as usize]));
            if let Some(other) = chosen.filter(|&other| !held.contains_key(&[other, tail])) {
                held.insert([tail, other], role_by_lot(protocol, lots[tail as usize]));
            }
        }
        EdgeRoles::OfTails(held)
    }

    /// The role of an edge.
    pub fn of(&self, &Event { source, destination, .. }: &Event) -> Role {
        match self {
            EdgeRoles::AllMessages => Role::Message,
            EdgeRoles::Drawn(lots, protocol) => {
                let [a, b] = [source, destination].map(|node| lots[node as usize]);
                role_by_lot(protocol, mix(a.min(b), a.max(b)))
            }
            EdgeRoles::OfTails(held) => {
                *held.get(&[source, destination]).or(held.get(&[destination, source])).unwrap_or(&Role::Message)
            }
        }
    }

    /// Each pair of this role once, with the node that asks first.
    pub fn pairs(&self, graph: &Graph, role: Role) -> Vec<[NodeId; 2]> {
        let events = graph.events().iter().filter(|event| event.source != event.destination && self.of(event) == role);
        let (pairs, mut seen) = (events.map(|event| [event.source, event.destination]), HashSet::new());
        let pairs = pairs.filter(|&[a, b]| seen.insert([a.min(b), a.max(b)]));
        pairs
            .map(
                |[a, b]| {
                    if matches!(self, EdgeRoles::OfTails(held) if held.contains_key(&[b, a])) { [b, a] } else { [a, b] }
                },
            )
            .collect()
    }
}

/// A node with its classes.
pub struct LabelledNode {
    /// The node.
    pub node: NodeId,
    /// The indices of its classes.
    pub classes: Vec<usize>,
}

/// The labelled nodes of a role, where [`Role::Message`] is training.
fn named<'a>(dataset: &'a Dataset, protocol: &Protocol, role: Role) -> Vec<(NodeId, &'a [String])> {
    let (graph, labels) = (&dataset.graph, &dataset.node_labels);
    let links = (protocol.split == SplitBy::Tail).then(|| StaticGraph::of(graph, false, |_| true));
    let own = labels.split.as_ref().map(|(training, test)| [training, test].map(HashSet::<&String>::from_iter));
    let role_of = |name, node| match (&links, &own) {
        (None, _) => Some(role_by_lot(protocol, lot(graph, node)))
            .map(|role| if role == Role::Supervision { Role::Message } else { role }),
        (Some(_), Some([training, _])) if training.contains(name) => Some(Role::Message),
        (Some(_), Some([_, test])) if test.contains(name) => Some(Role::Test),
        (Some(links), Some(_)) => links.is_tail(node).then_some(Role::Validation),
        (Some(links), None) => {
            Some(if links.is_tail(node) { role_by_lot(protocol, lot(graph, node)) } else { Role::Message })
        }
    };
    let all = labels.of.iter().filter_map(|(name, classes)| Some((name, graph.nodes().find(name)?, &classes[..])));
    all.filter(|&(name, node, _)| role_of(name, node) == Some(role)).map(|(_, node, classes)| (node, classes)).collect()
}

impl LabelledNode {
    /// The classes of the dataset's training nodes.
    pub fn known(dataset: &Dataset, protocol: &Protocol) -> Result<LabelSet> {
        ensure_argument!(
            !dataset.node_labels.of.is_empty(),
            "{} has no labels on its nodes: import it with `nodes=FILE` and `node_label=COLUMN`",
            dataset.name
        );
        let training = named(dataset, protocol, Role::Message);
        let mut counts = BTreeMap::<String, usize>::new();
        training
            .iter()
            .flat_map(|(_, classes)| *classes)
            .for_each(|class| *counts.entry(class.clone()).or_default() += 1);
        LabelSet::new(
            LabelOf::Source,
            training.iter().any(|(_, classes)| classes.len() > 1),
            counts.into_iter().collect(),
        )
    }

    /// The labelled nodes of a role. Classes that training never saw are numbered after the `known` ones.
    pub fn all(dataset: &Dataset, protocol: &Protocol, known: &LabelSet, role: Role) -> Result<Vec<LabelledNode>> {
        let mut indices: HashMap<&String, usize> = known.names.iter().zip(0..).collect();
        let mut index = |name| {
            let next = indices.len();
            *indices.entry(name).or_insert(next)
        };
        let all: Vec<_> = named(dataset, protocol, role)
            .into_iter()
            .map(|(node, classes)| LabelledNode { node, classes: classes.iter().map(&mut index).collect() })
            .collect();
        ensure!(
            !all.is_empty(),
            "{} has too few labelled nodes to split under the protocol {}",
            dataset.name,
            protocol.name
        );
        Ok(all)
    }
}
