//! Finds a node's id, or the start of an erased text, inside other texts.

use std::collections::BTreeSet;

use cross_text::excerpt;
use rustc_hash::FxHashSet;

use super::subject::Subject;

/// A text is known by its first bytes, as a prompt shows only its start. A very short one could be anyone's.
const QUOTED_BYTES: std::ops::RangeInclusive<usize> = 8..=24;
/// The same goes for a shorter id, or one without a letter.
const MIN_ID_BYTES: usize = 3;

/// What gives an erased node or text away.
pub(super) struct Mentions {
    /// In lower case.
    id: Option<String>,
    quotes: FxHashSet<Vec<u8>>,
    quote_lengths: BTreeSet<usize>,
}

impl Mentions {
    pub fn of(subject: &Subject) -> Mentions {
        let id = subject.node.map(|node| subject.dataset.id(node).to_lowercase());
        let starts = subject.texts.iter().map(|text| excerpt(text, *QUOTED_BYTES.end()).into_bytes());
        let starts = starts.map(|start| start[..start.len().min(*QUOTED_BYTES.end())].to_vec());
        let quotes: FxHashSet<_> = starts.filter(|start| QUOTED_BYTES.contains(&start.len())).collect();
        Mentions {
            id: id.filter(|id| id.len() >= MIN_ID_BYTES && id.contains(char::is_alphabetic)),
            quote_lengths: quotes.iter().map(Vec::len).collect(),
            quotes,
        }
    }

    /// Whether the text has the id as a whole word.
    pub fn names(&self, text: &str) -> bool {
        let Some(id) = &self.id else { return false };
        let text = text.to_lowercase();
        text.match_indices(id).any(|(start, _)| {
            !text[..start].ends_with(char::is_alphanumeric)
                && !text[start + id.len()..].starts_with(char::is_alphanumeric)
        })
    }

    /// Whether the text has the start of an erased one.
    pub fn quotes(&self, text: &str) -> bool {
        self.quote_lengths.iter().any(|&length| text.as_bytes().windows(length).any(|part| self.quotes.contains(part)))
    }
}
