//! A string for each event, at no cost where there are none.

use crate::{NO_TEXT, TextId, TextInterner};

/// A string for each event, such as its key or its [packed](crate::pack) row. Most are empty, or recur.
#[derive(Clone, Debug, Default)]
pub struct EventStrings {
    /// The distinct strings.
    pub names: TextInterner,
    /// By event. It may be shorter than the events, whose strings are then empty.
    pub of: Vec<TextId>,
}

impl EventStrings {
    /// Whether every event's string is empty.
    pub fn is_empty(&self) -> bool {
        self.of.iter().all(|&id| id == NO_TEXT)
    }

    /// The string of the event at this index.
    pub fn get(&self, event: usize) -> &str {
        self.names.texts().get(self.id(event))
    }

    /// The number of that string.
    #[inline]
    pub fn id(&self, event: usize) -> TextId {
        self.of.get(event).copied().unwrap_or(NO_TEXT)
    }

    /// The strings of the events at these indices, as those of just these events. No other string is kept.
    pub fn select(&self, events: impl IntoIterator<Item = usize>) -> EventStrings {
        let mut selected = EventStrings::default();
        if !self.of.is_empty() {
            events.into_iter().enumerate().for_each(|(index, event)| selected.set(index, self.get(event)));
        }
        selected
    }

    /// Gives a string, unless it is empty, to an event that comes after all that have one.
    #[inline]
    pub fn set(&mut self, event: usize, string: &str) {
        if !string.is_empty() {
            self.of.resize(event, NO_TEXT);
            self.of.push(self.names.intern(string));
        }
    }

    /// Gives the events from index `first` on the strings of `later`.
    pub fn extend(&mut self, first: usize, later: &EventStrings) {
        (0..later.of.len()).for_each(|event| self.set(first + event, later.get(event)));
    }

    /// The numbers of the events from index `first` on, of `count` in all, to sort along with them; none if all their
    /// strings are empty.
    pub fn tail_mut(&mut self, first: usize, count: usize) -> &mut [TextId] {
        if self.of.len() <= first {
            return &mut [];
        }
        self.of.resize(count, NO_TEXT);
        &mut self.of[first..]
    }
}
