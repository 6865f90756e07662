//! Texts that rows of events give their nodes, such as an item's description or a sender's display name.
//!
//! Each distinct text counts from just after the first event that shows it. At that event's own time, having the text
//! would give its destination away.

use anyhow::Result;
use cross_graph::{NO_TEXT, NodeId, Nodes, TextId, Time};
use rustc_hash::FxHashMap;

use crate::{
    known::{Biography, Known},
    records::Records,
};

/// When each node was first seen with each text.
#[derive(Default)]
pub(super) struct Sightings {
    first: FxHashMap<(NodeId, TextId), Time>,
}

impl Sightings {
    /// Notes that an event at `time` shows `text` for `node`.
    pub fn add(&mut self, node: NodeId, text: TextId, time: Time) {
        if text != NO_TEXT {
            self.first.entry((node, text)).and_modify(|first| *first = time.min(*first)).or_insert(time);
        }
    }

    /// Gives the nodes the texts that `known` lacks. A node that a table of nodes describes keeps that text.
    pub fn describe(self, records: &mut Records, known: Option<&dyn Known>, is_timeless: bool) -> Result<()> {
        let Records { nodes, texts, .. } = records;
        let mut sightings = Vec::from_iter(self.first.into_iter().map(|((node, text), time)| (node, time, text)));
        sightings.sort_unstable_by_key(|&(node, time, text)| (node, time, texts.texts().get(text)));
        for own in sightings.chunk_by(|a, b| a.0 == b.0) {
            let node = own[0].0;
            let old = known.map(|known| known.biography(nodes.name(node))).transpose()?.unwrap_or_default();
            let has_table_text = old.texts.contains_key(&None) || old.birth.is_some() && !old.texts.is_empty();
            if nodes.text(node) != NO_TEXT || has_table_text {
                continue;
            }
            if is_timeless {
                nodes.set_text(node, own[0].2);
                continue;
            }
            for &(_, time, text) in own {
                date(nodes, node, (text, texts.texts().get(text)), time.next(), &old);
            }
        }
        Ok(())
    }
}

/// Gives a node a text from a time on, unless it had that text by then. Of two texts for one time the greater wins.
fn date(nodes: &mut Nodes, node: NodeId, (id, text): (TextId, &str), from: Time, old: &Biography) {
    let known_from = old.texts.iter().find(|&(_, known)| known == text).and_then(|(&time, _)| time);
    let is_outranked = old.texts.get(&Some(from)).is_some_and(|other| other.as_str() > text);
    if is_outranked || known_from.is_some_and(|known| known <= from) {
        return;
    }
    nodes.set_text_from(node, from, id);
    // A late row moves the text back, so that the order of appends does not matter. An empty text withdraws the old one.
    if let Some(later) = known_from {
        nodes.set_text_from(node, later, NO_TEXT);
    }
}
