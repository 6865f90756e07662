//! The `[train]` section of a config.

use anyhow::Result;
use cross_common::ensure_argument;
use serde::{Deserialize, Serialize};

/// Without `train.epochs`, the last stage sees about this many events, and an earlier, cheaper one twice as many.
const EVENTS_PER_STAGE: usize = 200_000;
/// Without `train.passes`, an epoch has at least this many steps. With fewer, patience ends before anything is learned.
const STEPS_PER_EPOCH: usize = 10;

/// How a model is trained. It is the `[train]` section of a config.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TrainSettings {
    /// The seed of the initial weights and of every draw in training.
    pub seed: u64,
    /// The most epochs of each stage; `None` to go by the size of the data.
    pub epochs: Option<usize>,
    /// The fewest and the most epochs that the size of the data can come to.
    pub epoch_range: [usize; 2],
    /// The epochs without a better validation after which a stage stops.
    pub patience: usize,
    /// How much better a validation must be for patience to start again.
    #[serde(default)]
    pub min_gain: f64,
    /// The most events of one epoch.
    pub events_per_epoch: usize,
    /// How far a sample of the events leans to the late ones: see [`cross_eval::late_sample`].
    #[serde(default = "even")]
    pub lateness: f64,
    /// For static models and the evidence alone, the passes over the data in one epoch; `None` to go by the size of the data.
    pub passes: Option<usize>,
    /// The events of one step.
    pub batch: usize,
    /// Adam's learning rate.
    pub learning_rate: f64,
    /// Adam's weight decay.
    pub weight_decay: f64,
    /// The rate of dropout.
    pub dropout: f64,
    /// The decay of the running average of the weights, which is what is validated and saved; 0 for none.
    pub averaging: f64,
    /// What training minimises.
    pub loss: Loss,
    /// The negatives for each training event.
    pub negatives: usize,
    /// The share of them that are popular, or the source's own partners.
    pub hard_negatives: f64,
    /// Whether half of those are drawn from the nodes near the source instead.
    #[serde(default)]
    pub near_negatives: bool,
    /// The share of the candidates that are new to the source whose histories are hidden.
    #[serde(default)]
    pub hidden_histories: f64,
}

fn even() -> f64 {
    1.0
}

impl TrainSettings {
    /// The most epochs of a stage whose epochs have this many events, and that gets `shares` times the usual number.
    pub fn max_epochs(&self, events: usize, shares: usize) -> usize {
        self.epochs.unwrap_or((EVENTS_PER_STAGE * shares / events).clamp(self.epoch_range[0], self.epoch_range[1]))
    }

    /// The passes of a static model's epoch, each over this many examples.
    pub fn passes_over(&self, examples: usize) -> usize {
        self.passes.unwrap_or(STEPS_PER_EPOCH.div_ceil(examples.div_ceil(self.batch).max(1)))
    }

    pub(crate) fn check(&self) -> Result<()> {
        let counts = [
            ("epochs", self.epochs.unwrap_or(1)),
            ("patience", self.patience),
            ("events_per_epoch", self.events_per_epoch),
            ("batch", self.batch),
            ("passes", self.passes.unwrap_or(1)),
        ];
        for (key, count) in counts {
            ensure_argument!(count > 0, "train.{key} must be at least 1");
        }
        for (key, share) in [
            ("min_gain", self.min_gain),
            ("dropout", self.dropout),
            ("weight_decay", self.weight_decay),
            ("averaging", self.averaging),
            ("hard_negatives", self.hard_negatives),
            ("hidden_histories", self.hidden_histories),
        ] {
            ensure_argument!((0.0..1.0).contains(&share), "train.{key} must be at least 0 and less than 1");
        }
        ensure_argument!(
            (1..=self.epoch_range[1]).contains(&self.epoch_range[0]),
            "train.epoch_range must rise from at least 1"
        );
        ensure_argument!((1.0..=10.0).contains(&self.lateness), "train.lateness must lie between 1 and 10");
        ensure_argument!((1..=10_000).contains(&self.negatives), "train.negatives must lie between 1 and 10,000");
        ensure_argument!(
            self.learning_rate > 0.0 && self.learning_rate.is_finite(),
            "train.learning_rate must be above 0"
        );
        Ok(())
    }
}

/// What training minimises, over one true destination and its negatives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    /// Each candidate is classified on its own.
    Bce,
    /// The candidates compete. With one negative this is BPR.
    Softmax,
}
