//! Who could send, and who could receive, judged from the past alone.

use cross_data::{Dataset, End};
use cross_graph::{NO_TEXT, NodeId, Past};

/// If no node has been at both ends of an event, each keeps to its end. Otherwise any node can be at either.
/// A node with a text and no event yet counts too, unless nothing tells which end it belongs to.
pub(crate) fn eligible_nodes(dataset: &Dataset, past: Past, end: End) -> Vec<NodeId> {
    let mut roles = vec![[false; 2]; dataset.graph.nodes().len()];
    for event in past.events() {
        roles[event.source as usize][End::Source as usize] = true;
        roles[event.destination as usize][End::Destination as usize] = true;
    }
    let one_kind = roles.contains(&[true; 2]);
    let is_eligible = |&node: &NodeId| match roles[node as usize] {
        [false, false] => past.node_text_id(node) != NO_TEXT && (one_kind || dataset.kind(node) == Some(end)),
        seen => one_kind || seen[end as usize],
    };
    (0..roles.len() as NodeId).filter(|&node| past.exists(node)).filter(is_eligible).collect()
}
