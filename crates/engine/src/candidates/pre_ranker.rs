//! A tiny network that imitates a model's ranking from cheap features.

use std::path::Path;

use anyhow::{Context, Result};
use cross_graph::NodeId;
use cross_models::top_k;
use cross_nn::{
    Device, Matrix, Pass, Tensor, Weights,
    layers::{FeatureScorer, Linear},
};

use super::generator::{CandidateGenerator, CandidatePool, FEATURES, SOURCE_FEATURES};
use crate::files;

/// The name of the stored margins.
const MARGINS: &str = "margins";
const WIDTH: usize = 32;
/// Few enough rows that their hidden layers stay in a core's cache.
const ROWS_AT_ONCE: usize = 384;
/// For each of `top`, the fewest candidates of a short list, and the most.
const LENGTHS: [usize; 2] = [3, 60];

/// Chooses which candidates of a [`CandidatePool`] the model itself scores. It never gives a score that a user sees.
pub struct PreRanker {
    /// Its parameters, which are stored apart from the model's.
    pub weights: Weights,
    /// How far below its own tenth best it may put one of the model's top 10: among any candidates, and among new ones.
    pub margins: [f32; 2],
    scorer: FeatureScorer,
}

impl PreRanker {
    /// The size of `top` that the margins are measured for.
    pub const TOP: usize = 10;

    /// An untrained one. It always runs on the CPU.
    pub fn new() -> Result<PreRanker> {
        let weights = Weights::new(0, &Device::Cpu);
        let scorer =
            FeatureScorer::new(&weights.scope("scorer"), [SOURCE_FEATURES + FEATURES, WIDTH, WIDTH / 2], Linear::new)?;
        Ok(PreRanker { weights, margins: [0.0; 2], scorer })
    }

    pub(crate) fn read(path: &Path) -> Result<PreRanker> {
        let tensors = files::read_tensors(path)?;
        let margins = tensors.get(MARGINS).context("it has no margins")?.to_vec1()?;
        let margins = margins.try_into().ok().context("it does not have two margins")?;
        let pre_ranker = PreRanker { margins, ..PreRanker::new()? };
        pre_ranker.weights.restore(&tensors)?;
        Ok(pre_ranker)
    }

    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        let mut tensors = self.weights.snapshot()?;
        tensors.insert(MARGINS.to_owned(), Tensor::new(&self.margins, &Device::Cpu)?);
        files::write_tensors(path, &tensors)
    }

    /// A score for each row of some candidates' [features](CandidateGenerator::features), beside their source's.
    pub fn forward(&self, pass: &Pass, source: &[f32], rows: Vec<f32>) -> Result<Matrix> {
        Ok(self.scorer.forward_beside(pass, source, rows)?.0)
    }

    /// The candidates among which the model is likely to find its `top` best. The list is short where those stand out, and
    /// long where many score alike.
    pub fn shortlist(
        &self,
        generator: &CandidateGenerator,
        pool: CandidatePool,
        top: usize,
        new_only: bool,
    ) -> Result<Vec<NodeId>> {
        let top = top.max(PreRanker::TOP);
        let [fewest, most] = LENGTHS.map(|each| each.saturating_mul(top));
        if pool.nodes.len() <= fewest {
            return Ok(pool.nodes);
        }
        let pass = Pass::inference(&Device::Cpu);
        let mut scores = Vec::<f32>::with_capacity(pool.nodes.len());
        for nodes in pool.nodes.chunks(ROWS_AT_ONCE) {
            self.forward(&pass, &pool.source, generator.features(&pool, nodes))?.read(|some| scores.extend(some))?;
        }
        let scored = || pool.nodes.iter().copied().zip(scores.iter().copied());
        let best = top_k(scored(), fewest);
        let least = (best[top - 1].1 - self.margins[usize::from(new_only)]).min(best[fewest - 1].1);
        Ok(top_k(scored().filter(|&(_, score)| score >= least), most).into_iter().map(|(node, _)| node).collect())
    }
}
