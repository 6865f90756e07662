//! One interaction between two nodes.

use bytemuck::{Pod, Zeroable};

use crate::{NodeId, TextId, Time};

/// An event's index in time order.
pub type EventId = u32;

/// The limit on a graph's events, since the index spends one bit of an [`EventId`] on direction.
pub const MAX_EVENTS: usize = (1 << 31) - 1;

/// The label of an event that has none.
pub const NO_LABEL: i32 = i32::MIN;

/// One interaction: who went to whom, when, and with what text.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Event {
    /// When it happened.
    pub time: Time,
    /// The node that it came from.
    pub source: NodeId,
    /// The node that it went to.
    pub destination: NodeId,
    /// Its text, or [`NO_TEXT`](crate::NO_TEXT).
    pub text: TextId,
    /// Its class, or [`NO_LABEL`].
    pub label: i32,
}
