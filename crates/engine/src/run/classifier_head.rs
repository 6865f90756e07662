//! A temporal run's classifier.

use anyhow::{Context, Result};
use cross_common::Progress;
use cross_data::LabelOf;
use cross_eval::{LabelSet, Request, log_odds};
use cross_models::{Classifier, Model, Part};
use cross_nn::{Matrix, Weights};

use crate::scoring::Scorer;

/// The layers that turn a temporal model's vectors into classes.
pub struct ClassifierHead {
    /// The classes.
    pub known: LabelSet,
    /// Which of the model's vectors it reads.
    pub part: Part,
    /// The layers.
    pub classifier: Classifier,
}

impl ClassifierHead {
    /// An untrained head for `model`, whose parameters are added to `weights`.
    pub fn new(known: &LabelSet, model: &dyn Model, width: usize, weights: &Weights) -> Result<ClassifierHead> {
        let part = match known.of {
            LabelOf::Edge => Part::Pair,
            LabelOf::Source => Part::Source,
            LabelOf::Destination => Part::Destination,
        };
        let inputs = model.width_of(part).context("the model has no vectors to classify")?;
        Ok(ClassifierHead {
            known: known.clone(),
            part,
            classifier: Classifier::new(weights, part, inputs, width, known.names.len())?,
        })
    }

    /// A row of class logits for each pair of the batch.
    pub fn logits(&self, model: &dyn Model, batch: &cross_models::Batch) -> cross_nn::Result<Matrix> {
        self.classifier.forward(&model.represent(batch, self.part)?)
    }

    /// The log-odds of each class, for each candidate of each request.
    pub fn scores(
        &self,
        scorer: &mut Scorer,
        requests: &[Request],
        stage: &str,
        progress: &dyn Progress,
    ) -> Result<Vec<Vec<f32>>> {
        let model = scorer.model;
        Ok(scorer
            .rows(requests, |batch| self.logits(model, batch), stage, progress)?
            .iter()
            .map(|logits| log_odds(logits))
            .collect())
    }
}
