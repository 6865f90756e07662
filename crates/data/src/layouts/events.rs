//! What the readers of several layouts do with their events.

use anyhow::{Result, ensure};
use cross_graph::{Clock, Event, Features, Graph, MAX_EVENTS, NO_TEXT, NodeId, Nodes};

/// Adds an event, unless there would then be too many.
pub(super) fn push(events: &mut Vec<Event>, event: Event) -> Result<()> {
    ensure!(events.len() < MAX_EVENTS, "there are more than the limit of {MAX_EVENTS} events");
    events.push(event);
    Ok(())
}

/// A graph without text, whose nodes and events name rows of `features`. Files of zeros are no features.
pub(super) fn featured(mut nodes: Nodes, features: Features, events: Vec<Event>, of_nodes: &[(NodeId, u32)]) -> Graph {
    of_nodes.iter().filter(|(_, row)| *row != NO_TEXT).for_each(|&(node, row)| nodes.set_text(node, row));
    Graph::with_features(nodes, if features.rows() > 1 { features } else { Features::default() }, events, Clock::Steps)
}
