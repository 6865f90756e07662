//! Exact, past-only evidence about each candidate, and the small network that weighs it.
//!
//! Every part reads a bounded number of the latest events of a node or a pair, so the cost of a query does not grow
//! with the graph, and there is no state to keep. What concerns the source is worked out once for all its candidates,
//! and what concerns a candidate once for all the sources of a moment.

mod activity;
mod walks;

use cross_nn::{
    Matrix, Pass, Result, Scope, buffers,
    layers::{FeatureScorer, Linear},
    simd::vectorised,
};

use self::{
    activity::{Activity, NodeActivity},
    walks::{LastSteps, Walks},
};
use crate::{
    Batch, Facts, ModelConfig, Reason,
    blocks::similarity::{self, Similarity},
    node_cache::NodeFacet,
    reasons::shapley,
};

const FEATURES: usize = activity::FEATURES + walks::FEATURES + similarity::FEATURES;

pub struct EvidenceScorer {
    scorer: FeatureScorer,
    facts: Facts,
}

pub struct Weighed {
    pub logits: Matrix,
    pub hidden: Matrix,
}

impl EvidenceScorer {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<EvidenceScorer> {
        let width = config.evidence_width;
        let scorer = FeatureScorer::new(scope, [FEATURES, 2 * width, width], Linear::new)?;
        Ok(EvidenceScorer { scorer, facts: facts.clone() })
    }

    pub fn score(&self, batch: &Batch) -> Result<Weighed> {
        self.weigh(evidence(batch, &self.facts), &batch.pass)
    }

    pub fn reasons(&self, batch: &Batch) -> Result<Vec<Reason>> {
        let kinds = [activity::KINDS, walks::KINDS, similarity::KINDS].concat();
        shapley(&kinds, &evidence(batch, &self.facts), |features| self.weigh(features, &batch.pass)?.logits.to_vec())
    }

    fn weigh(&self, features: Vec<f32>, pass: &Pass) -> Result<Weighed> {
        self.scorer.forward(pass, features).map(|(logits, hidden)| Weighed { logits, hidden })
    }
}

/// What the graph's structure says of a candidate, whoever the source is.
struct Candidate {
    activity: NodeActivity,
    last_steps: LastSteps,
}

impl NodeFacet for Candidate {
    fn bytes(&self) -> usize {
        size_of::<Candidate>() + size_of_val(&self.last_steps.partners[..])
    }
}

/// Returns the evidence about each of [`Batch::pairs`], row after row.
pub fn evidence(batch: &Batch, facts: &Facts) -> Vec<f32> {
    let mut features = buffers::with_capacity(batch.pairs().count() * FEATURES);
    for query in batch.queries {
        let activity = Activity::of(query.past, query.source, facts);
        let mut walks = Walks::from(query.past, query.source, facts, batch.nodes);
        let (mut candidates, mut views) = (batch.facets(&query.candidates), batch.facets(&query.candidates));
        vectorised(
            #[inline(always)]
            || {
                let mut similarity = Similarity::to(query.past, query.source, batch.inputs.vectors, facts);
                for &node in &query.candidates {
                    let candidate = candidates.next(node, || Candidate {
                        activity: activity.of_candidate(node),
                        last_steps: walks.last_steps(node),
                    });
                    let own_views = views.next(node, || similarity.views_of(node));
                    if let Some(next) = views.peek() {
                        next.prefetch();
                    }
                    activity.describe(node, &candidate.activity, &mut features);
                    walks.describe(node, &candidate.last_steps, &mut features);
                    features.extend_from_slice(&similarity.features(&own_views));
                }
            },
        );
    }
    features
}
