//! At which ends of events the nodes have been.

use crate::{Event, NodeId};

/// For each node, whether it has been a source and whether it has been a destination.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    ends: Vec<[bool; 2]>,
    has_both: bool,
}

impl Roles {
    /// The roles that these events give.
    pub fn of<'a>(events: impl IntoIterator<Item = &'a Event>) -> Roles {
        let mut roles = Roles::default();
        events.into_iter().for_each(|event| roles.add(event));
        roles
    }

    /// Takes in one more event.
    pub fn add(&mut self, event: &Event) {
        for (end, node) in [event.source as usize, event.destination as usize].into_iter().enumerate() {
            if self.ends.len() <= node {
                self.ends.resize(node + 1, [false; 2]);
            }
            self.ends[node][end] = true;
            self.has_both |= self.ends[node][1 - end];
        }
    }

    /// Whether the node has been a source, and whether it has been a destination.
    #[inline]
    pub fn ends(&self, node: NodeId) -> [bool; 2] {
        self.ends.get(node as usize).copied().unwrap_or_default()
    }

    /// Whether no node has been at both ends.
    pub fn is_bipartite(&self) -> bool {
        !self.has_both
    }
}
