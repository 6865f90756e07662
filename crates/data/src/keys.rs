//! The keys that give events an identity, so that a corrected row can replace an earlier one.

use std::borrow::Cow;

use anyhow::Result;
use cross_graph::{NO_TEXT, TextId, TextInterner};

use crate::ids::{self, MAX_ID_BYTES};

/// The key of each event. All the events of one row share theirs, and an event may have none.
#[derive(Clone, Debug, Default)]
pub struct Keys {
    pub(crate) names: TextInterner,
    /// By event. It may be shorter than the events, so that a dataset without keys pays nothing.
    pub(crate) of: Vec<TextId>,
}

impl Keys {
    /// Whether no event has a key.
    pub fn is_empty(&self) -> bool {
        self.of.iter().all(|&key| key == NO_TEXT)
    }

    /// The key of the event at this index, which is empty if it has none.
    pub fn get(&self, event: usize) -> &str {
        self.names.texts().get(self.id(event))
    }

    /// The keys of the events at these indices, as those of a dataset of just these events.
    pub fn select(&self, events: impl IntoIterator<Item = usize>) -> Keys {
        let mut selected = Keys::default();
        events.into_iter().enumerate().for_each(|(index, event)| selected.set(index, self.get(event)));
        selected
    }

    pub(crate) fn id(&self, event: usize) -> TextId {
        self.of.get(event).copied().unwrap_or(NO_TEXT)
    }

    /// Gives a key, unless it is empty, to an event that comes after all that have one.
    #[inline]
    pub(crate) fn set(&mut self, event: usize, key: &str) {
        if !key.is_empty() {
            self.of.resize(event, NO_TEXT);
            self.of.push(self.names.intern(key));
        }
    }

    /// Gives the events from index `first` on the keys of `later`.
    pub(crate) fn extend(&mut self, first: usize, later: &Keys) {
        (0..later.of.len()).for_each(|event| self.set(first + event, later.get(event)));
    }

    /// The keys of the events from index `first` on, of `count` in all, to sort along with them; none if there are none.
    pub(crate) fn tail_mut(&mut self, first: usize, count: usize) -> &mut [TextId] {
        if self.of.len() <= first {
            return &mut [];
        }
        self.of.resize(count, NO_TEXT);
        &mut self.of[first..]
    }
}

/// Gives the spellings of one key the same form, such as `12` and `12.0`. Unlike an address, a message's id keeps its
/// letter case.
pub(crate) fn clean(key: &str) -> Result<Cow<'_, str>> {
    if key.contains('@') && key.len() <= MAX_ID_BYTES { Ok(key.into()) } else { ids::clean(key) }
}
