//! Training a model on links.

use anyhow::Result;
use cross_common::{Progress, Silent};
use cross_engine::{PreparedGraph, Scorer};
use cross_eval::EvalSet;
use cross_nn::Adam;

use super::{
    epoch::EpochRunner,
    trainer::{Stage, Trainable, Validation},
};
use crate::evaluate::{Pooling, ShortListed};

/// A model's training on links, validated on fixed queries.
pub(crate) struct LinkTraining<'a> {
    pub runner: EpochRunner<'a>,
    pub validation: EvalSet<'a>,
    /// The graph that validation sees, which has the events that training had hidden.
    pub prepared: &'a PreparedGraph,
    pub pooling: Pooling<'a>,
}

impl Trainable for LinkTraining<'_> {
    fn stages(&self) -> Vec<Stage> {
        let (runner, names) = (&self.runner, self.runner.model.stages().iter().enumerate());
        names
            .map(|(stage, name)| Stage {
                name,
                max_epochs: runner.max_epochs(stage),
                events: runner.events_per_epoch(),
            })
            .collect()
    }

    fn epoch(&self, adam: &mut Adam, stage: usize, epoch: usize, progress: &dyn Progress) -> Result<f64> {
        self.runner.epoch(adam, stage, epoch, progress)
    }

    /// Against one negative there is hardly a rank, and protocols report AP.
    fn validate(&self, stage: usize) -> Result<Validation> {
        let scorer = Scorer::new(self.runner.model, self.prepared, self.runner.device).at_stage(stage);
        let mut scorer = ShortListed::new(scorer.within(self.runner.asking.cutoff), self.pooling);
        let metrics = self.validation.evaluate(&mut scorer, "", &Silent)?.0.all;
        Ok(if self.validation.negatives_each() == 1 { ("AP", metrics.ap) } else { ("MRR", metrics.mrr) })
    }
}
