//! Finds a node's name, or the start of an erased text, inside other texts.

use std::collections::BTreeSet;

use cross_text::excerpt;
use rustc_hash::FxHashSet;

use super::subject::Subject;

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
        let own = subject.node.into_iter().flat_map(|node| {
            let text = Some(subject.dataset.text(node)).filter(|text| subject.after.find_text(text).is_none());
            [subject.dataset.id(node)].into_iter().chain(text)
        });
        let names = own.filter(|name| NAME_BYTES.contains(&name.len()) && name.contains(char::is_alphabetic));
        let starts = subject.texts.iter().map(|text| excerpt(text, *QUOTED_BYTES.end()).into_bytes());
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

    /// Whether the text has the start of an erased one.
    pub fn quotes(&self, text: &str) -> bool {
        self.quote_lengths.iter().any(|&length| text.as_bytes().windows(length).any(|part| self.quotes.contains(part)))
    }
}
