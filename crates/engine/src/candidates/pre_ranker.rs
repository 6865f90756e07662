//! A tiny network that imitates a model's ranking from cheap features.

use std::path::Path;

use anyhow::{Context, Result};
use cross_graph::NodeId;
use cross_models::top_k;
use cross_nn::{Activation, Device, Matrix, Pass, Tensor, Weights, layers::Linear};

use super::generator::{CandidatePool, FEATURES};
use crate::files;

/// The name of the stored length.
const LENGTH: &str = "length";
const WIDTH: usize = 32;
/// The size of `top` that a short list's length is measured for.
const USUAL_TOP: usize = 10;

/// Chooses which candidates of a [`CandidatePool`] the model itself scores. It never gives a score that a user sees.
pub struct PreRanker {
    /// Its parameters, which are stored apart from the model's.
    pub weights: Weights,
    /// How many candidates it keeps for a top 10.
    pub length: usize,
    layers: [Linear; 2],
    output: Linear,
}

impl PreRanker {
    /// An untrained one. It always runs on the CPU.
    pub fn new(length: usize) -> Result<PreRanker> {
        let weights = Weights::new(0, &Device::Cpu);
        let scope = weights.scope("pre_ranker");
        let layers = [Linear::new(&scope.at(0), FEATURES, WIDTH)?, Linear::new(&scope.at(1), WIDTH, WIDTH / 2)?];
        let output = Linear::new(&scope.at("output"), WIDTH / 2, 1)?;
        Ok(PreRanker { weights, length, layers, output })
    }

    pub(crate) fn read(path: &Path) -> Result<PreRanker> {
        let tensors = files::read_tensors(path)?;
        let pre_ranker = PreRanker::new(tensors.get(LENGTH).context("it has no length")?.to_scalar::<u32>()? as usize)?;
        pre_ranker.weights.restore(&tensors)?;
        Ok(pre_ranker)
    }

    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        let mut tensors = self.weights.snapshot()?;
        tensors.insert(LENGTH.to_owned(), Tensor::new(self.length as u32, &Device::Cpu)?);
        files::write_tensors(path, &tensors)
    }

    /// A score for each row of features.
    pub fn forward(&self, pass: &Pass, features: Vec<f32>) -> Result<Matrix> {
        let rows = features.len() / FEATURES;
        let mut hidden = pass.constant(features, rows, FEATURES)?;
        for layer in &self.layers {
            hidden = layer.forward(&hidden)?.activate(Activation::Relu)?;
        }
        Ok(self.output.forward(&hidden)?)
    }

    /// The candidates among which the model is likely to find its `top` best.
    pub fn shortlist(&self, pool: CandidatePool, top: usize) -> Result<Vec<NodeId>> {
        let length = self.length + 8 * top.saturating_sub(USUAL_TOP);
        if pool.nodes.len() <= length {
            return Ok(pool.nodes);
        }
        let scores = self.forward(&Pass::inference(&Device::Cpu), pool.features)?.to_vec()?;
        Ok(top_k(pool.nodes.into_iter().zip(scores), length).into_iter().map(|(node, _)| node).collect())
    }
}
