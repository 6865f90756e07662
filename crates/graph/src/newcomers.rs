//! Nodes that are not in a graph, and that a [`Past`](crate::Past) shows as having had no event.

use crate::NodeId;

/// A node of which nothing is known, such as a visitor without an account.
pub const NEWCOMER: NodeId = NodeId::MAX;

const TWIN: NodeId = 1 << 31;

/// A node with this one's name, texts and columns, and without its events, summaries and learned identity. Training on
/// twins teaches a model to place a new node by its content.
#[inline]
pub fn twin(node: NodeId) -> NodeId {
    node | TWIN
}

/// The node of the graph whose content this one has; `None` for the [`NEWCOMER`].
#[inline]
pub fn original(node: NodeId) -> Option<NodeId> {
    (node != NEWCOMER).then_some(node & !TWIN)
}
