//! One pass over the training events.

use anyhow::{Result, ensure};
use cross_common::{Progress, ensure_argument};
use cross_graph::{Random, mix};
use cross_models::Model;
use cross_nn::{Adam, Device, Gradients};
use serde::{Deserialize, Serialize};

use crate::{
    Loss, Scene, Scorer,
    objective::{Objective, Step},
    protocol::sample,
};

/// Without `train.epochs`, the last stage sees about this many events, and an earlier, cheaper one twice as many.
const EVENTS_PER_STAGE: usize = 60_000;

/// The `[train]` section of a configuration; `configs/default.toml` explains the keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrainSettings {
    pub seed: u64,
    pub epochs: Option<usize>,
    pub epoch_range: [usize; 2],
    pub patience: usize,
    pub events_per_epoch: usize,
    pub passes: usize,
    pub batch: usize,
    pub learning_rate: f64,
    pub weight_decay: f64,
    pub dropout: f64,
    pub averaging: f64,
    pub loss: Loss,
    pub negatives: usize,
    pub hard_negatives: f64,
}

impl TrainSettings {
    /// For a stage whose epochs have this many events, and that gets `shares` times the usual number.
    pub(crate) fn most_epochs(&self, events: usize, shares: usize) -> usize {
        self.epochs.unwrap_or((EVENTS_PER_STAGE * shares / events).clamp(self.epoch_range[0], self.epoch_range[1]))
    }

    pub(crate) fn check(&self) -> Result<()> {
        let counts = [
            ("epochs", self.epochs.unwrap_or(1)),
            ("patience", self.patience),
            ("events_per_epoch", self.events_per_epoch),
            ("batch", self.batch),
            ("passes", self.passes),
        ];
        for (key, count) in counts {
            ensure_argument!(count > 0, "train.{key} must be at least 1");
        }
        for (key, share) in [
            ("dropout", self.dropout),
            ("weight_decay", self.weight_decay),
            ("averaging", self.averaging),
            ("hard_negatives", self.hard_negatives),
        ] {
            ensure_argument!((0.0..1.0).contains(&share), "train.{key} must be at least 0 and less than 1");
        }
        ensure_argument!(
            (1..=self.epoch_range[1]).contains(&self.epoch_range[0]),
            "train.epoch_range must rise from at least 1"
        );
        ensure_argument!((1..=10_000).contains(&self.negatives), "train.negatives must lie between 1 and 10,000");
        ensure_argument!(
            self.learning_rate > 0.0 && self.learning_rate.is_finite(),
            "train.learning_rate must be above 0"
        );
        Ok(())
    }
}

/// A model with the events that it learns from.
pub struct Lessons<'a> {
    pub(crate) model: &'a dyn Model,
    pub(crate) settings: &'a TrainSettings,
    pub(crate) scene: &'a Scene,
    pub(crate) device: &'a Device,
    /// It learns from this many of the scene's first events.
    pub(crate) events: usize,
    pub(crate) objective: Box<dyn Objective + 'a>,
}

impl<'a> Lessons<'a> {
    pub(crate) fn towards(&self, objective: impl Objective + 'a) -> Lessons<'a> {
        Lessons { objective: Box::new(objective), ..*self }
    }

    pub fn events_per_epoch(&self) -> usize {
        self.events.min(self.settings.events_per_epoch)
    }

    pub(crate) fn most_epochs(&self, stage: usize) -> usize {
        self.settings.most_epochs(self.events_per_epoch(), if stage + 1 < self.model.stages().len() { 2 } else { 1 })
    }

    /// Returns the mean loss. The result depends on the seed, the stage and the epoch, and not on the thread count.
    pub fn epoch(&self, adam: &mut Adam, stage: usize, epoch: usize, progress: &dyn Progress) -> Result<f64> {
        let seed = mix(mix(self.settings.seed, stage as u64), epoch as u64);
        self.learn(&mut self.scorer(stage), adam, &self.order(&mut Random::new(seed)), seed, progress)
    }

    pub fn scorer(&self, stage: usize) -> Scorer<'a> {
        Scorer::new(self.model, self.scene, self.device).at_stage(stage)
    }

    /// One step for each batch of `events`. Returns the mean loss.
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
                    rest.split_at(scorer.advance(rest.iter().map(|&event| self.scene.graph.events()[event].time))?);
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
        let mut events = sample(0..self.events, self.events_per_epoch(), random);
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
