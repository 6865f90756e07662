//! What a run stores beside its weights.

use cross_eval::LabelSet;
use cross_models::Facts;
use cross_text::ShownPair;
use serde::{Deserialize, Serialize};

/// What training found out, beside the weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunMetadata {
    /// The identity of the text encoder whose vectors the weights expect.
    pub encoder: Option<String>,
    pub facts: Facts,
    /// The nodes that training saw, in the order of their rows.
    pub identities: Vec<String>,
    pub classes: Option<LabelSet>,
    /// The solved example that a language model is shown.
    pub example: Option<ShownPair>,
}
