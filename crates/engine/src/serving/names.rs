//! Nodes and texts as an answer's sentences show them.

use cross_data::Dataset;
use cross_graph::{NodeId, Past};

/// The characters of a node's text that follow its id.
const NAME_CHARS: usize = 60;

/// A node's id. A number tells a reader nothing, so the start of the node's text follows it.
pub fn node_name(dataset: &Dataset, past: Past, node: NodeId) -> String {
    match (dataset.id(node), past.node_text(node).lines().next()) {
        (id, Some(text)) if id.parse::<u64>().is_ok() => format!("{id} ({})", short(text, NAME_CHARS)),
        (id, _) => id.to_owned(),
    }
}

/// A text on one line, cut with an ellipsis after `max_chars` characters.
pub(super) fn short(text: &str, max_chars: usize) -> String {
    let mut letters = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut kept: String = letters.by_ref().take(max_chars).collect();
    kept.extend(letters.next().map(|_| '…'));
    kept
}
