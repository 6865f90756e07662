//! The plain rules that a forecast has to beat.

use serde::{Deserialize, Serialize};

/// A way to order the nodes by their chance of an event, without learning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// The node whose last event is the latest comes first.
    Recency,
    /// Its active moments are counted, with a weight that falls to 1/e over three horizons.
    DecayedActivity,
    /// It will do what it did in the last horizon.
    LastPeriod,
}

impl Rule {
    /// All rules, in the order of [`Plain::scores`].
    pub const ALL: [Rule; 3] = [Rule::Recency, Rule::DecayedActivity, Rule::LastPeriod];

    /// Its name in a sentence.
    pub fn name(self) -> &'static str {
        ["recency", "decayed activity", "as in the last period"][self as usize]
    }
}

/// What the plain rules make of one node.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Plain {
    /// Each [`Rule`]'s score, on a scale that a logit is about linear in.
    pub scores: [f32; 3],
    /// The number of its events in the last horizon, and their sum.
    pub last_period: [f32; 2],
    /// Its count and the two parts of its sum in a horizon in which it is active.
    pub(crate) usual: [f32; 3],
    /// The number of separate occasions that those rest on.
    pub(crate) occasions: f32,
}
