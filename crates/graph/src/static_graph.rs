//! Some of a graph's events as undirected edges, without their times.

use std::borrow::Cow;

use crate::{Event, EventId, Graph, NodeId, Random, TextId, mix};

/// The highest degree of a *tail* node. A node of higher degree is a *head* (Liu et al., 2021).
pub const TAIL_DEGREE: usize = 5;

/// An edge as one of its ends sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    /// The other end.
    pub partner: NodeId,
    /// The event that the edge was made from.
    pub event: EventId,
    /// The edge's text.
    pub text: TextId,
}

/// An undirected graph without times, as adjacency lists.
///
/// A static model gets this and never the [`Graph`], so an edge that is left out here is out of its reach.
#[derive(Clone, Debug)]
pub struct StaticGraph {
    starts: Vec<usize>,
    /// The edges, by node and then by partner.
    edges: Vec<Edge>,
    /// The number that each node has in sampling. It is empty where those are the ids.
    numbers: Vec<NodeId>,
}

impl StaticGraph {
    /// Makes the graph of the events that `keep` accepts.
    ///
    /// Loops are dropped. Unless `parallel`, so are all but the first of the events between two nodes.
    pub fn of(graph: &Graph, parallel: bool, keep: impl Fn(&Event) -> bool) -> StaticGraph {
        let kept = graph.events().iter().zip(0..).filter(|(event, _)| event.source != event.destination && keep(event));
        let both_ways = |(&Event { source, destination, text, .. }, event): (&Event, EventId)| {
            [(source, destination), (destination, source)].map(|(node, partner)| (node, Edge { partner, event, text }))
        };
        let mut all: Vec<_> = kept.flat_map(both_ways).collect();
        all.sort_unstable();
        if !parallel {
            all.dedup_by_key(|(node, edge)| (*node, edge.partner));
        }
        let starts =
            (0..=graph.nodes().len() as NodeId).map(|node| all.partition_point(|(own, _)| *own < node)).collect();
        StaticGraph { starts, edges: all.into_iter().map(|(_, edge)| edge).collect(), numbers: Vec::new() }
    }

    /// Makes the graph sample as if its nodes were numbered by their first appearance among `events`. A stored
    /// table's are, so a graph that grew in memory then draws the same neighbours.
    pub fn numbered_by(self, events: &[Event]) -> StaticGraph {
        let mut numbers = vec![None; self.nodes().len()];
        let mut next = 0..;
        for node in events.iter().flat_map(|event| [event.source, event.destination]) {
            numbers[node as usize] = numbers[node as usize].or_else(|| next.next());
        }
        let numbers = Vec::from_iter(self.nodes().zip(numbers).map(|(node, number)| number.unwrap_or(node)));
        let is_same = numbers.iter().copied().eq(self.nodes());
        StaticGraph { numbers: if is_same { Vec::new() } else { numbers }, ..self }
    }

    /// Adds up to `max_edges` of the node's edges to `sample`. Which ones depends on the node and the seed alone.
    pub fn sample(&self, node: NodeId, seed: u64, max_edges: usize, sample: &mut Vec<Edge>) {
        let number = |node: NodeId| self.numbers.get(node as usize).copied().unwrap_or(node);
        let mut edges = Cow::Borrowed(self.edges(node));
        if !self.numbers.is_empty() {
            edges.to_mut().sort_by_key(|edge| number(edge.partner));
        }
        sample.extend(Random::new(mix(seed, number(node).into())).some(&edges, max_edges));
    }

    /// The ids of all nodes, with or without edges.
    pub fn nodes(&self) -> std::ops::Range<NodeId> {
        0..self.starts.len() as NodeId - 1
    }

    /// The node's edges, in order of partner.
    #[inline]
    pub fn edges(&self, node: NodeId) -> &[Edge] {
        &self.edges[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    /// The other end of each of the node's edges.
    pub fn partners(&self, node: NodeId) -> impl ExactSizeIterator<Item = NodeId> + Clone {
        self.edges(node).iter().map(|edge| edge.partner)
    }

    /// Whether the node has at most [`TAIL_DEGREE`] edges.
    pub fn is_tail(&self, node: NodeId) -> bool {
        self.edges(node).len() <= TAIL_DEGREE
    }

    /// Whether an edge joins the two nodes.
    pub fn joins(&self, node: NodeId, other: NodeId) -> bool {
        self.edges(node).binary_search_by_key(&other, |edge| edge.partner).is_ok()
    }
}
