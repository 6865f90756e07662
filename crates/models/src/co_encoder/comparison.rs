//! The direct comparison of the two ends' chains.
//!
//! It weighs cosines and never sees a text's own vector, so it cannot memorise nodes.

use cross_nn::{Activation, Matrix, Pass, Result, Scope, layers::Linear, simd::vectorised};

use super::lexical::{CANDIDATE_EVENTS, Profile, Reading, SOURCE_EVENTS, VIEWS};
use crate::{
    Batch, Comparison, Facts, ModelConfig, Query, Reason, TextVectors,
    blocks::{
        share,
        similarity::{self, Similarity},
    },
    reasons::{Kind, shapley},
};

const WIDTH: usize = 32;
/// Each lexical cosine enters on two scales.
const PER_VIEW: usize = 2 * VIEWS;
/// The lexical features, by the view of the source.
const LEXICAL: &[Kind] = &[
    ("words of the source's own text", PER_VIEW),
    ("words of the source's summaries", PER_VIEW),
    ("words of the source's latest events", 2 * PER_VIEW),
    ("words of the source's latest partners", 4 * PER_VIEW),
];

/// A small network over the cosines between the source's chain and the candidate's.
pub struct ChainComparison {
    layers: [Linear; 2],
    output: Linear,
    lexical: Option<Reading>,
    is_dense: bool,
    has_live_token: bool,
    kinds: Vec<Kind>,
    facts: Facts,
}

impl ChainComparison {
    /// Returns `None` if the config compares nothing that the data has.
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<Option<ChainComparison>> {
        let lexical = (config.compares_words() && facts.idf.is_some()).then(|| Reading::new(config, facts));
        let is_dense = config.compares_chains() && config.comparison != Comparison::Lexical && facts.text_width() > 0;
        let kinds =
            [if lexical.is_some() { LEXICAL } else { &[] }, if is_dense { similarity::KINDS } else { &[] }].concat();
        if kinds.is_empty() {
            return Ok(None);
        }
        Ok(Some(ChainComparison {
            layers: [Linear::new(&scope.at(0), columns(&kinds), WIDTH)?, Linear::new(&scope.at(1), WIDTH, WIDTH)?],
            output: Linear::new(&scope.at("output"), WIDTH, 1)?,
            lexical,
            is_dense,
            has_live_token: config.live_token,
            kinds,
            facts: facts.clone(),
        }))
    }

    /// Returns a term of each pair's logit, `[pairs, 1]`.
    pub fn score(&self, batch: &Batch) -> Result<Matrix> {
        self.weigh(self.features(batch), &batch.pass)
    }

    /// Divides the first candidate's lead over the others among the parts of the chains.
    pub fn reasons(&self, batch: &Batch) -> Result<Vec<Reason>> {
        shapley(&self.kinds, &self.features(batch), |features| self.weigh(features, &batch.pass)?.to_vec())
    }

    fn weigh(&self, features: Vec<f32>, pass: &Pass) -> Result<Matrix> {
        let columns = columns(&self.kinds);
        let rows = features.len() / columns;
        let first = self.layers[0].forward(&pass.constant(features, rows, columns)?)?.activate(Activation::Relu)?;
        let second = self.layers[1].forward(&first)?.activate(Activation::Relu)?;
        self.output.forward(&first.add(&second)?)
    }

    fn features(&self, batch: &Batch) -> Vec<f32> {
        let mut features = Vec::with_capacity(batch.pairs().count() * columns(&self.kinds));
        let mut profiles = Default::default();
        for query in batch.queries {
            vectorised(
                #[inline(always)]
                || self.describe(query, batch.inputs.vectors, &mut profiles, &mut features),
            );
        }
        features
    }

    #[inline(always)]
    fn describe(&self, query: &Query, vectors: &dyn TextVectors, profiles: &mut [Profile; 2], out: &mut Vec<f32>) {
        let [source, candidate] = profiles;
        let past = query.past;
        let mut source_scales = [0.0; VIEWS];
        if let Some(reading) = &self.lexical {
            source.read(reading, vectors, past, query.source, SOURCE_EVENTS);
            source_scales = source.scales();
        }
        let mut dense = None;
        if self.is_dense {
            dense = Some(Similarity::to(past, query.source, vectors, &self.facts));
        }
        for &node in &query.candidates {
            if let Some(reading) = &self.lexical {
                candidate.read(reading, vectors, past, node, CANDIDATE_EVENTS);
                let scales = candidate.scales();
                for (products, source_scale) in source.products(candidate).iter().zip(source_scales) {
                    let mut features = [0.0; PER_VIEW];
                    for view in 0..VIEWS {
                        let cosine = products[view] * source_scale * scales[view];
                        features[view] = 4.0 * cosine.sqrt();
                        features[VIEWS + view] = share(cosine);
                    }
                    out.extend(features);
                }
            }
            if let Some(dense) = &mut dense {
                let first = out.len();
                dense.describe(node, out);
                for (index, feature) in out[first..].iter_mut().enumerate() {
                    if !self.has_live_token && similarity::reads_events(index) {
                        *feature = 0.0;
                    }
                }
            }
        }
    }
}

fn columns(kinds: &[Kind]) -> usize {
    kinds.iter().map(|(_, columns)| columns).sum()
}
