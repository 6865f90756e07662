//! Undirected graphs on one set of nodes, one for each time point.

use std::{
    collections::{BTreeMap, BTreeSet},
    str::FromStr,
};

use crate::{Graph, NodeId, Nodes, Time};

/// The error for a description that cannot be read, or a graph that is too large to analyse.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub(super) String);

/// A node at one of the time points, which are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamped {
    /// The node.
    pub node: NodeId,
    /// The index of the time in [`Snapshots::times`].
    pub point: usize,
}

/// A temporal graph as one undirected graph for each time point, with coloured nodes.
#[derive(Clone, Debug)]
pub struct Snapshots {
    /// The nodes, which all snapshots share.
    pub nodes: Nodes,
    /// The time points, in order.
    pub times: Vec<Time>,
    /// Each node's partners, each at the point of their edge, oldest first.
    edges: Vec<Vec<Stamped>>,
    /// The given colours. One without a time holds wherever no other does.
    colours: BTreeMap<(NodeId, Option<Time>), String>,
}

#[derive(Default)]
struct Parts {
    nodes: Nodes,
    times: BTreeSet<Time>,
    edges: BTreeSet<(Time, NodeId, NodeId)>,
    colours: BTreeMap<(NodeId, Option<Time>), String>,
}

impl Parts {
    fn edge(&mut self, time: Time, a: NodeId, b: NodeId) {
        self.times.insert(time);
        if a != b {
            self.edges.extend([(time, a, b), (time, b, a)]);
        }
    }

    fn finish(self) -> Snapshots {
        let times = Vec::from_iter(self.times);
        let mut edges = vec![Vec::new(); self.nodes.len()];
        for (time, node, partner) in self.edges {
            edges[node as usize].push(Stamped { node: partner, point: times.partition_point(|&other| other < time) });
        }
        Snapshots { nodes: self.nodes, times, edges, colours: self.colours }
    }

    /// Adds what one word of a description says; `None` if the word is of no known form.
    fn add(&mut self, word: &str) -> Option<()> {
        let (word, colour) = word.split_once('=').map_or((word, None), |(word, colour)| (word, Some(colour)));
        let (names, time) = match word.split_once('@') {
            Some((names, time)) => (names, Some(time.parse().ok()?)),
            None => (word, None),
        };
        self.times.extend(time);
        let mut node = |name: &str| (!name.is_empty() && !name.contains('-')).then(|| self.nodes.intern(name));
        match (names.split_once('-'), colour) {
            (Some((a, b)), None) if a != b => {
                let a = node(a)?;
                let b = node(b)?;
                self.edge(time?, a, b);
            }
            (None, Some(colour)) => drop(self.colours.insert((node(names)?, time), colour.to_owned())),
            (None, None) if names.is_empty() => {}
            (None, None) => drop(node(names)),
            _ => return None,
        }
        Some(())
    }
}

/// Words such as `a-b@1` (an edge), `c` (a node), `@2` (a time point), `b=red` and `b@1=red` (colours).
impl FromStr for Snapshots {
    type Err = Refusal;

    fn from_str(description: &str) -> Result<Snapshots, Refusal> {
        let mut parts = Parts::default();
        let words = description.split(|letter: char| letter.is_whitespace() || ",;".contains(letter));
        if let Some(word) = words.filter(|word| !word.is_empty()).find(|word| parts.add(word).is_none()) {
            return Err(Refusal(format!(
                "{word:?} is no edge between two nodes (a-b@1), node (c), time point (@2) or colour (b=red, b@1=red)"
            )));
        }
        if parts.nodes.is_empty() || parts.times.is_empty() {
            return Err(Refusal("a temporal graph needs a node and a time point, as in a-b@1".to_owned()));
        }
        Ok(parts.finish())
    }
}

impl Snapshots {
    /// The snapshots of a graph. Directions, loops and repeats at one time are dropped, and no node has a colour.
    pub fn of(graph: &Graph) -> Snapshots {
        let mut parts = Parts { nodes: graph.nodes().clone(), ..Parts::default() };
        graph.events().iter().for_each(|event| parts.edge(event.time, event.source, event.destination));
        parts.finish()
    }

    /// The node of this name at this time, if both exist.
    pub fn find(&self, node: &str, time: Time) -> Option<Stamped> {
        Some(Stamped { node: self.nodes.find(node)?, point: self.times.binary_search(&time).ok()? })
    }

    /// Every timestamped node, by node and then by time.
    pub fn stamped(&self) -> impl Iterator<Item = Stamped> {
        (0..self.nodes.len() as NodeId).flat_map(|node| (0..self.times.len()).map(move |point| Stamped { node, point }))
    }

    /// The colour that a timestamped node was given; `0` if it was given none.
    pub fn colour(&self, Stamped { node, point }: Stamped) -> &str {
        let given = self.colours.get(&(node, Some(self.times[point]))).or_else(|| self.colours.get(&(node, None)));
        given.map_or("0", String::as_str)
    }

    /// The partners up to and including the point, each at the point of their edge.
    pub fn neighbours(&self, Stamped { node, point }: Stamped) -> &[Stamped] {
        let edges = &self.edges[node as usize];
        &edges[..edges.partition_point(|edge| edge.point <= point)]
    }

    /// The numbers of vertices and of edges, which are the same in both knowledge graphs.
    pub fn knowledge_size(&self) -> (usize, usize) {
        let edges = self.edges.iter().flatten().map(|edge| self.times.len() - edge.point);
        (self.nodes.len() * self.times.len(), edges.sum())
    }

    pub(super) fn index(&self, Stamped { node, point }: Stamped) -> usize {
        node as usize * self.times.len() + point
    }
}
