//! The wrong destinations that a benchmark publishes for its events.

use cross_graph::NodeId;

/// A list for each event from some point of the stream on. An event without negatives has an empty one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GivenNegatives {
    pub(crate) first: usize,
    pub(crate) ends: Vec<u64>,
    pub(crate) nodes: Vec<NodeId>,
}

impl GivenNegatives {
    /// No lists yet, where the first will belong to the event of this index.
    pub fn starting_at(first: usize) -> GivenNegatives {
        GivenNegatives { first, ends: Vec::new(), nodes: Vec::new() }
    }

    /// Adds the next event's list.
    pub fn push(&mut self, nodes: impl IntoIterator<Item = NodeId>) {
        self.nodes.extend(nodes);
        self.ends.push(self.nodes.len() as u64);
    }

    /// The list of the event of this index.
    pub fn of(&self, event: usize) -> &[NodeId] {
        let Some(index) = event.checked_sub(self.first).filter(|&index| index < self.ends.len()) else { return &[] };
        &self.nodes[index.checked_sub(1).map_or(0, |before| self.ends[before] as usize)..self.ends[index] as usize]
    }

    /// The length of the longest list.
    pub fn longest(&self) -> usize {
        (0..self.ends.len()).map(|index| self.of(self.first + index).len()).max().unwrap_or(0)
    }

    pub(crate) fn is_sound(&self, nodes: usize) -> bool {
        self.ends.is_sorted()
            && self.ends.last().is_none_or(|&end| end == self.nodes.len() as u64)
            && self.nodes.iter().all(|&node| (node as usize) < nodes)
    }
}
