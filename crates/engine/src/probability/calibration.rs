//! The map from a logit to a probability.

use anyhow::Result;
use cross_common::Progress;
use cross_data::Dataset;
use cross_eval::sample;
use cross_graph::{Event, Random};
use serde::{Deserialize, Serialize};

use super::{
    ExampleSampler, Levelled, Message,
    logistic::{Sample, fit, logit},
    probability_of, rivals, score_levelled,
};
use crate::scoring::Scorer;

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
    /// Fits it on up to `max_messages` of the messages of `events`, which are some of those of the scorer's graph.
    /// Without any, a probability is about the candidate's share of the softmax over the rivals.
    pub fn fit(
        scorer: &mut Scorer,
        dataset: &Dataset,
        events: &[Event],
        max_messages: usize,
        progress: &dyn Progress,
    ) -> Result<Calibration> {
        let start = std::array::from_fn(|index| f64::from(index <= KNOTS.len()));
        let Some(last) = events.last() else { return Ok(Calibration { coefficients: start, messages: 0 }) };
        let graph = &scorer.prepared.graph;
        let sampler = ExampleSampler::new(dataset, graph, last.time);
        let messages = Vec::from_iter(Message::group(events));
        let chosen = sample(0..messages.len(), max_messages, &mut Random::new(0));
        progress.start("Calibrating", chosen.len() as u64);
        let mut samples = Vec::new();
        for chunk in chosen.chunks(MESSAGES_AT_ONCE) {
            let example =
                |message: &Message| sampler.example(message, rivals(graph.before(message.time), message.source));
            let examples = Vec::from_iter(chunk.iter().map(|&index| example(&messages[index])));
            let requests = Vec::from_iter(examples.iter().map(|example| example.request.clone()));
            for (example, Levelled { scores, level }) in examples.iter().zip(score_levelled(scorer, &requests)?) {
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
        probability_of(logit(&self.coefficients, &features(score, level)) as f32)
    }

    /// The probability of each candidate of a request.
    pub fn probabilities(&self, levelled: &Levelled) -> Vec<f32> {
        levelled.scores.iter().map(|&score| self.probability(score, levelled.level)).collect()
    }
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
