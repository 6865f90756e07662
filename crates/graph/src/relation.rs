//! What a query says of the link that it asks about.

use crate::{EventType, Link, Past};

/// The type and the direction of a link that is sought. By default it has any type, and goes from the given node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Relation {
    /// The link's type, if that is told.
    pub event_type: Option<EventType>,
    /// Whether the given node is the link's destination, so that the candidates are its sources.
    pub backward: bool,
}

impl Relation {
    /// Whether one of the given node's links has this direction.
    #[inline]
    pub fn is_along(self, link: Link) -> bool {
        link.outgoing() != self.backward
    }

    /// Whether one of the given node's links has this direction and this type.
    #[inline]
    pub fn holds(self, past: Past, link: Link) -> bool {
        self.is_along(link) && self.event_type.is_none_or(|own| own == past.event_type(link.event()))
    }

    /// The same relation as a candidate's links show it.
    pub fn inverse(self) -> Relation {
        Relation { backward: !self.backward, ..self }
    }
}
