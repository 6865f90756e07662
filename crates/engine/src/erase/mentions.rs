//! Finds a node's name, or the start of an erased text, inside other texts. Only a reply of unknown
//! origin is judged this way.

use std::collections::BTreeSet;

use cross_data::readable_id;
use cross_text::excerpt;
use rustc_hash::FxHashSet;

use super::Subject;

/// A text is known by its first bytes, as a prompt shows only its start. A very short one could be anyone's.
const QUOTED_BYTES: std::ops::RangeInclusive<usize> = 8..=24;
/// The length of an id or a node's own text that serves as its name. It also needs a letter.
const NAME_BYTES: std::ops::RangeInclusive<usize> = 3..=200;

/// What gives an erased node or text away.
pub(super) struct Mentions {
    /// The node's id, and its text unless another has the same, in lower case.
    names: Vec<String>,
    quotes: FxHashSet<Vec<u8>>,
    quote_lengths: BTreeSet<usize>,
}

impl Mentions {
    pub fn of(subject: &Subject) -> Mentions {
        let Subject { dataset, after, .. } = subject;
        let is_erased = |text: &&str| !text.is_empty() && after.find_text(text).is_none();
        let text = subject.node.and_then(|name| dataset.graph.nodes().find(name)).map(|node| dataset.text(node));
        let id = subject.node.map(|name| readable_id(name).unwrap_or(name));
        let own = id.into_iter().chain(text.filter(is_erased));
        let names = own.filter(|name| NAME_BYTES.contains(&name.len()) && name.contains(char::is_alphabetic));
        let starts =
            dataset.graph.texts().iter().filter(is_erased).map(|text| excerpt(text, *QUOTED_BYTES.end()).into_bytes());
        let starts = starts.map(|start| start[..start.len().min(*QUOTED_BYTES.end())].to_vec());
        let quotes: FxHashSet<_> = starts.filter(|start| QUOTED_BYTES.contains(&start.len())).collect();
        Mentions {
            names: names.map(str::to_lowercase).collect(),
            quote_lengths: quotes.iter().map(Vec::len).collect(),
            quotes,
        }
    }

    /// Whether the text has one of the node's names as a whole word.
    pub fn names(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        let is_whole = |(start, name): (usize, &str)| {
            !text[..start].ends_with(char::is_alphanumeric)
                && !text[start + name.len()..].starts_with(char::is_alphanumeric)
        };
        self.names.iter().any(|name| text.match_indices(name).any(is_whole))
    }

    /// Whether the text names the node, or has the start of an erased text.
    pub fn shows(&self, text: &str) -> bool {
        let quotes = |&length: &usize| text.as_bytes().windows(length).any(|part| self.quotes.contains(part));
        self.names(text) || self.quote_lengths.iter().any(quotes)
    }
}
