//! From a model's logits to the probability that a source's next message goes to a destination.
//!
//! A model that ranks may add any constant to one source's logits, so each is first [`Normalised`]. A [`Calibration`] maps
//! the result to a probability. It is fitted on held-out [`Message`]s, each set against a weighted sample of all other
//! destinations.

mod examples;
pub(crate) mod logistic;

use anyhow::Result;
use cross_common::Progress;
use cross_data::Dataset;
use cross_eval::{LinkScorer, sample};
use cross_graph::{Event, Graph, Random};
pub use examples::{Example, ExampleSampler};
use logistic::{Sample, fit, logit};
use serde::{Deserialize, Serialize};

use crate::{Message, Normalised, Query, link_scores, reference_set};

/// The relative logits at which the map may bend.
const KNOTS: [f64; 3] = [-7.0, -4.0, -1.5];
/// No piece is flatter than this, so that a higher score is always a higher probability.
const LEAST_SLOPE: f64 = 0.05;
/// The slope of each piece, then the weight of the level, then the intercept.
const COEFFICIENTS: usize = KNOTS.len() + 3;
/// The messages that are scored between two reports of progress.
const MESSAGES_AT_ONCE: usize = 250;

/// Platt scaling with a few bends: log-odds that are piecewise linear in a logit less its source's level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    coefficients: [f64; COEFFICIENTS],
    /// The messages that it was fitted on.
    pub messages: usize,
}

impl Calibration {
    /// Fits it on up to `max_messages` of the messages of `events`, which are some of those of the model's `graph`.
    /// Without any, a probability is about the candidate's share of the softmax over the reference set.
    pub fn fit(
        model: &mut dyn LinkScorer,
        dataset: &Dataset,
        graph: &Graph,
        events: &[Event],
        max_messages: usize,
        progress: &dyn Progress,
    ) -> Result<Calibration> {
        let start = std::array::from_fn(|index| f64::from(index <= KNOTS.len()));
        let Some(last) = events.last() else { return Ok(Calibration { coefficients: start, messages: 0 }) };
        let sampler = ExampleSampler::new(dataset, graph, last.time);
        let messages = Vec::from_iter(Message::group(events));
        let chosen = sample(0..messages.len(), max_messages, &mut Random::new(0));
        progress.start("Calibrating", chosen.len() as u64);
        let mut samples = Vec::new();
        for chunk in chosen.chunks(MESSAGES_AT_ONCE) {
            let ask = |message: &Message| {
                let query = Query::of(message.source, graph.before(message.time));
                (sampler.example(message, reference_set(&query)), query)
            };
            let examples = Vec::from_iter(chunk.iter().map(|&index| ask(&messages[index])));
            let asked = Vec::from_iter(examples.iter().map(|(example, query)| (query, &example.candidates[..])));
            for ((example, _), Normalised { scores, level }) in
                examples.iter().zip(link_scores(model, &asked, |_| true)?)
            {
                samples.extend(scores.into_iter().zip(&example.weights).enumerate().map(
                    |(index, (score, &weight))| Sample {
                        features: features(score, level),
                        is_positive: index < example.positives,
                        weight: weight.into(),
                    },
                ));
            }
            progress.advance(chunk.len() as u64);
        }
        let floors = std::array::from_fn(|index| if index <= KNOTS.len() { LEAST_SLOPE } else { f64::MIN });
        Ok(Calibration { coefficients: fit(&samples, start, floors), messages: chosen.len() })
    }

    /// The probability of a logit, given its source's level.
    pub fn probability(&self, score: f32, level: f32) -> f32 {
        probability_of(self.log_odds(score, level))
    }

    pub(crate) fn log_odds(&self, score: f32, level: f32) -> f32 {
        logit(&self.coefficients, &features(score, level)) as f32
    }
}

/// The sigmoid of a logit, which keeps its precision near 0.
pub fn probability_of(logit: f32) -> f32 {
    (1.0 + (-f64::from(logit)).exp()).recip() as f32
}

/// The part of the way from 0 to the relative logit that lies in each piece, then the level, then 1.
fn features(score: f32, level: f32) -> [f64; COEFFICIENTS] {
    let relative = f64::from(score - level);
    std::array::from_fn(|piece| match piece {
        _ if piece <= KNOTS.len() => {
            let low = piece.checked_sub(1).map_or(f64::MIN, |knot| KNOTS[knot]);
            let high = KNOTS.get(piece).copied().unwrap_or(f64::MAX);
            relative.clamp(low, high) - 0f64.clamp(low, high)
        }
        _ if piece == KNOTS.len() + 1 => level.into(),
        _ => 1.0,
    })
}
