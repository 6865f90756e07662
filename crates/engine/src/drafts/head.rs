//! The small network that weighs a draft's features.

use std::path::Path;

use anyhow::{Result, ensure};
use cross_nn::{
    Device, Matrix, Pass, Weights,
    layers::{FeatureScorer, Linear},
};

use super::query::{FEATURES, Rows};
use crate::{files, scoring::DIVERGED};

const WIDTHS: [usize; 3] = [FEATURES, 64, 32];

/// Corrects a run's scores by what a draft says. Its logits are log-odds, so their sigmoid is a probability.
pub struct DraftHead {
    /// Its parameters, which are stored apart from the model's.
    pub weights: Weights,
    scorer: FeatureScorer,
}

impl DraftHead {
    /// An untrained one, which corrects nothing. It always runs on the CPU.
    pub fn new(seed: u64) -> Result<DraftHead> {
        let weights = Weights::new(seed, &Device::Cpu);
        let scorer = FeatureScorer::new(&weights.scope("draft_head"), WIDTHS, Linear::from_zero)?;
        Ok(DraftHead { weights, scorer })
    }

    pub(crate) fn read(path: &Path) -> Result<DraftHead> {
        let head = DraftHead::new(0)?;
        head.weights.restore(&files::read_tensors(path)?)?;
        Ok(head)
    }

    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        files::write_tensors(path, &self.weights.snapshot()?)
    }

    /// The correction for each row of features.
    pub fn forward(&self, pass: &Pass, features: Vec<f32>) -> Result<Matrix> {
        Ok(self.scorer.forward(pass, features)?.0)
    }

    /// The logit of each row.
    pub fn logits(&self, rows: Rows) -> Result<Vec<f32>> {
        let Rows { features, mut offsets } = rows;
        if !offsets.is_empty() {
            let corrections = self.forward(&Pass::inference(&Device::Cpu), features)?.to_vec()?;
            offsets.iter_mut().zip(corrections).for_each(|(logit, correction)| *logit += correction);
        }
        ensure!(offsets.iter().all(|logit| logit.is_finite()), DIVERGED);
        Ok(offsets)
    }
}
