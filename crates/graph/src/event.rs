//! One interaction between two nodes.

use bytemuck::{Pod, Zeroable};

use crate::{NodeId, TextId, Time};

/// An event's place in time order.
pub type EventId = u32;

/// The index spends one bit of an [`EventId`] on direction. Readers refuse more events than this.
pub const MAX_EVENTS: usize = (1 << 31) - 1;

/// The label of an event that has none.
pub const NO_LABEL: i32 = i32::MIN;

/// One interaction: who went to whom, when, and with what text.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Event {
    pub time: Time,
    pub source: NodeId,
    pub destination: NodeId,
    pub text: TextId,
    pub label: i32,
}
