//! Events grouped into messages.

use cross_graph::{Event, NodeId, TextId, Time};
use rustc_hash::{FxHashMap, FxHashSet};

/// The events that share a source, a time and a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    /// Who sent it.
    pub source: NodeId,
    /// When it was sent.
    pub time: Time,
    /// Its text, or [`NO_TEXT`](cross_graph::NO_TEXT).
    pub text: TextId,
    /// Whom it went to, each once.
    pub destinations: Vec<NodeId>,
}

impl Message {
    /// The messages of some events in time order, in order of their first events.
    pub fn group(events: &[Event]) -> impl Iterator<Item = Message> {
        events.chunk_by(|a, b| a.time == b.time).flat_map(|simultaneous| {
            let mut messages = Vec::new();
            let mut indices = FxHashMap::default();
            let mut seen = FxHashSet::default();
            for &Event { source, destination, time, text, .. } in simultaneous {
                let index = *indices.entry((source, text)).or_insert_with(|| {
                    messages.push(Message { source, time, text, destinations: Vec::new() });
                    messages.len() - 1
                });
                if seen.insert((index, destination)) {
                    messages[index].destinations.push(destination);
                }
            }
            messages
        })
    }
}
