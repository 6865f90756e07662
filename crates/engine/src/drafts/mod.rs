//! Whom a message is for: a small head that corrects a run's scores by the message's text and its chosen recipients.
//!
//! A [`Draft`] is the one exception to the rule of time. It belongs to the event that is asked about, and it is part of
//! the query, never of the [`Past`](cross_graph::Past). A [`DraftQuery`] compares it with the earlier messages in a
//! [`MessageIndex`] and gives each candidate a row of features, which the [`DraftHead`] turns into a logit.

mod alike;
mod company;
mod cues;
mod head;
mod index;
mod query;
mod scorer;

use anyhow::Result;
use cross_common::ensure_argument;
use cross_graph::NodeId;
use cross_models::amount;

pub use crate::probability::NO_NODE;
pub use head::DraftHead;
pub use index::MessageIndex;
pub use query::{DraftQuery, Rows};
pub use scorer::DraftScorer;

/// A message that is being written. It is never stored.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft {
    /// Its text, laid out as those of the dataset's events are. For mail, the subject is the first line.
    pub text: String,
    /// The destinations that are chosen already, which are not ranked again.
    pub with: Vec<NodeId>,
}

impl Draft {
    /// A draft with a text and no recipient yet.
    pub fn of(text: &str) -> Draft {
        Draft { text: text.to_owned(), with: Vec::new() }
    }

    pub(crate) fn check(&self) -> Result<()> {
        ensure_argument!(
            !self.text.trim().is_empty() || !self.with.is_empty(),
            "the draft is empty: give it a text, or a destination that is chosen already"
        );
        Ok(())
    }
}

/// A share of 0 to 1 on the same scale, on which 1 in 100 is well clear of none.
fn share(part: f32) -> f32 {
    0.5 * cross_nn::simd::ln_1p(200.0 * part)
}

/// The weight of an event of this age, which halves over the first hundredth of the training period and then fades slowly.
fn recency(age: f64, facts: &cross_models::Facts) -> f32 {
    (1.0 + 100.0 * age / facts.span).recip() as f32
}
