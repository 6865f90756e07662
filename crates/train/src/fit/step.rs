//! What a step of training asks of a model.

use anyhow::Result;
use cross_engine::{Scorer, TrainSettings};
use cross_graph::mix;
use cross_nn::{Gradients, Pass};

/// A few events that are learned from in one pass.
pub(crate) struct Step<'a> {
    pub scorer: &'a Scorer<'a>,
    pub settings: &'a TrainSettings,
    pub events: &'a [usize],
    pub seed: u64,
    /// What each event's gradient is multiplied by.
    pub scale: f32,
}

impl Step<'_> {
    pub fn pass(&self) -> Pass {
        Pass::training(self.scorer.device, self.settings.dropout as f32, mix(self.seed, !(self.events[0] as u64)))
    }
}

pub(crate) trait Objective: Sync {
    /// The pairs that one event comes to.
    fn pairs(&self, settings: &TrainSettings) -> usize;

    /// The events' summed loss, and its gradients.
    fn learn(&self, step: &Step) -> Result<(f64, Gradients)>;
}
