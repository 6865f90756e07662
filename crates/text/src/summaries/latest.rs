//! A node's latest events in one line: the extract of [`Style::Latest`](crate::Style::Latest).

use cross_graph::{NodeId, Past};

use super::history::Window;
use crate::excerpt;

impl Window {
    /// The window of the portraits that a teacher reads.
    pub const TEACHER: Window = Window { events: 10, tokens: 1000, text_tokens: 20 };

    /// A node's own text, then its latest partners and events.
    pub fn portrait(&self, past: &Past, node: NodeId, max_tokens: usize) -> String {
        format!("{}. {}", self.describe(past, node), summary(past, node, *self, max_tokens))
    }
}

/// The partners' and events' texts, most recent first, as an encoder reads only the start of a text.
pub(super) fn summary(past: &Past, node: NodeId, window: Window, max_tokens: usize) -> String {
    // Shorter pieces than a prompt's, so that several events fit.
    let window = Window { text_tokens: window.text_tokens.min(max_tokens / 4), ..window };
    let mut pieces: Vec<String> = Vec::new();
    for event in window.recent(past, node) {
        let partner =
            if event.details.is_empty() { event.partner } else { format!("{} ({})", event.partner, event.details) };
        let piece = if event.text.is_empty() { partner } else { format!("{partner}: {}", event.text) };
        if !pieces.contains(&piece) {
            pieces.push(piece);
        }
    }
    excerpt(&pieces.join("; "), max_tokens)
}
