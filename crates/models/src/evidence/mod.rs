//! Exact, past-only evidence about each candidate, and the small network that weighs it.
//!
//! Every part reads a bounded number of the latest events of a node or a pair, so the cost of a query does not grow
//! with the graph, and there is no state to keep. What concerns the source is worked out once for all its candidates.

mod activity;
mod walks;

use cross_nn::{Activation, Matrix, Pass, Result, Scope, layers::Linear, simd::vectorised};

use self::{activity::Activity, walks::Walks};
use crate::{
    Batch, Facts, ModelConfig, Reason,
    blocks::similarity::{self, Similarity},
    reasons::shapley,
};

const FEATURES: usize = activity::FEATURES + walks::FEATURES + similarity::FEATURES;

pub struct EvidenceScorer {
    layers: [Linear; 2],
    output: Linear,
    facts: Facts,
}

pub struct Weighed {
    pub logits: Matrix,
    pub hidden: Matrix,
}

impl EvidenceScorer {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<EvidenceScorer> {
        let width = config.evidence_width;
        Ok(EvidenceScorer {
            layers: [Linear::new(&scope.at(0), FEATURES, 2 * width)?, Linear::new(&scope.at(1), 2 * width, width)?],
            output: Linear::new(&scope.at("output"), width, 1)?,
            facts: facts.clone(),
        })
    }

    pub fn score(&self, batch: &Batch) -> Result<Weighed> {
        self.weigh(evidence(batch, &self.facts), &batch.pass)
    }

    pub fn reasons(&self, batch: &Batch) -> Result<Vec<Reason>> {
        let kinds = [activity::KINDS, walks::KINDS, similarity::KINDS].concat();
        shapley(&kinds, &evidence(batch, &self.facts), |features| self.weigh(features, &batch.pass)?.logits.to_vec())
    }

    fn weigh(&self, features: Vec<f32>, pass: &Pass) -> Result<Weighed> {
        let rows = features.len() / FEATURES;
        let mut hidden = pass.constant(features, rows, FEATURES)?;
        for layer in &self.layers {
            hidden = layer.forward(&hidden)?.activate(Activation::Relu)?;
        }
        Ok(Weighed { logits: self.output.forward(&hidden)?, hidden })
    }
}

/// Returns the evidence about each of [`Batch::pairs`], row after row.
pub fn evidence(batch: &Batch, facts: &Facts) -> Vec<f32> {
    let mut features = Vec::with_capacity(batch.pairs().count() * FEATURES);
    for query in batch.queries {
        let activity = Activity::of(query.past, query.source, facts);
        let mut walks = Walks::from(query.past, query.source, facts);
        vectorised(
            #[inline(always)]
            || {
                let mut similarity = Similarity::to(query.past, query.source, batch.inputs.vectors, facts);
                for &candidate in &query.candidates {
                    activity.describe(candidate, &mut features);
                    walks.describe(candidate, &mut features);
                    similarity.describe(candidate, &mut features);
                }
            },
        );
    }
    features
}
