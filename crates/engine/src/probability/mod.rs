//! From a model's logits to the probability that a source's next message goes to a destination.
//!
//! A model that ranks may add any constant to one source's logits, so each is first compared with the logits of a few
//! fixed rivals ([`score_levelled`]). A [`Calibration`] maps the result to a probability. It is fitted on the [`Message`]s
//! of the validation period, each set against a weighted sample of all other destinations by an [`ExampleSampler`].

mod calibration;
mod examples;
mod level;
mod logistic;
mod messages;

pub use calibration::Calibration;
pub use examples::{Example, ExampleSampler};
pub use level::{Levelled, NO_NODE, rivals, score_levelled};
pub use messages::Message;

/// The sigmoid of a logit, which keeps its precision near 0.
pub(crate) fn probability_of(logit: f32) -> f32 {
    (1.0 + (-f64::from(logit)).exp()).recip() as f32
}
