//! What a run predicts.

mod class_metrics;
mod classes;
mod classifying;
mod edge_text;
mod known;
mod text_metrics;

pub use class_metrics::ClassMetrics;
pub(crate) use classes::{Classes, log_odds};
pub(crate) use classifying::{Classifying, VALIDATED};
pub use known::Known;
use serde::{Deserialize, Serialize};
pub use text_metrics::{Overlap, TextMetrics, bert_score, rouge_l};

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
}

impl Task {
    pub fn name(self) -> &'static str {
        ["link", "node", "edge", "edge-text"][self as usize]
    }
}
