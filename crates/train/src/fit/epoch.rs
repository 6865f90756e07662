//! One pass over the training events.

use anyhow::{Result, ensure};
use cross_common::Progress;
use cross_engine::{PreparedGraph, Scorer, TrainSettings};
use cross_eval::{Asking, late_sample};
use cross_graph::{Random, mix};
use cross_models::Model;
use cross_nn::{Adam, Device, Gradients};

use super::{
    evidence,
    objective::NegativePool,
    step::{Objective, Step},
};

/// Runs the training epochs of a model on the events that it learns from.
pub struct EpochRunner<'a> {
    pub(crate) model: &'a dyn Model,
    pub(crate) settings: &'a TrainSettings,
    pub(crate) prepared: &'a PreparedGraph,
    pub(crate) device: &'a Device,
    /// The number of the graph's first events that it learns from.
    pub(crate) events: usize,
    pub(crate) asking: Asking,
    pub(crate) pool: &'a NegativePool,
    pub(crate) objective: Box<dyn Objective + 'a>,
}

impl<'a> EpochRunner<'a> {
    pub(crate) fn towards(&self, objective: impl Objective + 'a) -> EpochRunner<'a> {
        EpochRunner { objective: Box::new(objective), ..*self }
    }

    /// The number of events of one epoch.
    pub fn events_per_epoch(&self) -> usize {
        self.events.min(self.settings.events_per_epoch)
    }

    pub(crate) fn max_epochs(&self, stage: usize) -> usize {
        self.settings.max_epochs(self.events_per_epoch(), if stage + 1 < self.model.stages().len() { 2 } else { 1 })
    }

    /// Trains for one epoch, and returns the mean loss. The result depends on the seed, the stage and the epoch, and
    /// not on the thread count.
    pub fn epoch(&self, adam: &mut Adam, stage: usize, epoch: usize, progress: &dyn Progress) -> Result<f64> {
        let seed = mix(mix(self.settings.seed, stage as u64), epoch as u64);
        if let Some(model) = self.model.feature_model() {
            return evidence::epoch(self, model, adam, seed, progress);
        }
        self.learn(&mut self.scorer(stage), adam, &self.order(&mut Random::new(seed)), seed, progress)
    }

    /// A scorer of the model at this stage, on the graph that training sees.
    pub fn scorer(&self, stage: usize) -> Scorer<'a> {
        Scorer::new(self.model, self.prepared, self.device).at_stage(stage).within(self.asking.cutoff)
    }

    /// Takes one step for each batch of `events`, and returns the mean loss.
    pub fn learn(
        &self,
        scorer: &mut Scorer,
        adam: &mut Adam,
        events: &[usize],
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<f64> {
        let (at_once, mut total) = ((scorer.micro_batch() / self.objective.pairs(self.settings)).max(1), 0.0);
        for batch in events.chunks(self.settings.batch) {
            let (mut rest, mut gradients) = (batch, Gradients::default());
            while !rest.is_empty() {
                let (now, later) =
                    rest.split_at(scorer.advance(rest.iter().map(|&event| self.prepared.graph.events()[event].time))?);
                let (loss, found) =
                    self.gradients(scorer, now, at_once.min(now.len().div_ceil(2)), seed, 1.0 / batch.len() as f32)?;
                gradients.add(found);
                (rest, total) = (later, total + loss);
            }
            ensure!(total.is_finite(), "the loss is no longer a number: lower train.learning_rate");
            adam.step(&gradients, self.settings.learning_rate as f32)?;
            progress.advance(batch.len() as u64);
        }
        Ok(total / events.len() as f64)
    }

    /// A stateful model has to follow the stream, and takes its end. Others learn faster from a shuffled sample.
    fn order(&self, random: &mut Random) -> Vec<usize> {
        if self.model.stateful().is_some() {
            return (self.events - self.events_per_epoch()..self.events).collect();
        }
        let mut events = late_sample(self.events, self.events_per_epoch(), self.settings.lateness, random);
        random.shuffle(&mut events);
        events
    }

    /// Halves the events until a part has at most `at_once`. The halves are summed in a fixed order.
    fn gradients(
        &self,
        scorer: &Scorer,
        events: &[usize],
        at_once: usize,
        seed: u64,
        scale: f32,
    ) -> Result<(f64, Gradients)> {
        if events.len() <= at_once {
            return self.objective.learn(&Step { scorer, settings: self.settings, events, seed, scale });
        }
        let (left, right) = events.split_at(events.len() / 2);
        let half = |events| self.gradients(scorer, events, at_once, seed, scale);
        let (left, right) = rayon::join(|| half(left), || half(right));
        let ((left_loss, mut gradients), (right_loss, more)) = (left?, right?);
        gradients.add(more);
        Ok((left_loss + right_loss, gradients))
    }
}
