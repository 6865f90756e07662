//! What a run predicts.

use serde::{Deserialize, Serialize};

/// What a run predicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// Where a source goes next.
    Link,
    /// The state of one end of an event, at its time.
    Node,
    /// The class of an event, from its two ends.
    Edge,
    /// The text of an event, from its two ends.
    EdgeText,
    /// What each node will do within a horizon.
    Forecast,
}

impl Task {
    /// Its name in a config.
    pub fn name(self) -> &'static str {
        ["link", "node", "edge", "edge-text", "forecast"][self as usize]
    }
}
