//! The keys that give events an identity, so that a corrected row can replace an earlier one.

use std::borrow::Cow;

use anyhow::Result;
use cross_graph::EventStrings;

use crate::ids::{self, MAX_ID_BYTES};

/// The key of each event, which is empty if it has none. All the events of one row share theirs.
pub type Keys = EventStrings;

/// Gives the spellings of one key the same form, such as `12` and `12.0`. Unlike an address, a message's id keeps its
/// letter case.
pub(crate) fn clean(key: &str) -> Result<Cow<'_, str>> {
    if key.contains('@') && key.len() <= MAX_ID_BYTES { Ok(key.into()) } else { ids::clean(key) }
}
