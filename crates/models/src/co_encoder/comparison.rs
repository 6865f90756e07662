//! The direct comparison of the two ends' chains.
//!
//! It weighs cosines and never sees a text's own vector, so it cannot memorise nodes.

use std::slice::ChunksExactMut;

use cross_nn::{Matrix, Pass, Result, Scope, buffers, layers::Linear, simd::vectorised};

use super::lexical::{CANDIDATE_EVENTS, Profile, Reading, SOURCE_EVENTS, VIEWS, Words};
use crate::{
    Batch, Comparison, Facts, ModelConfig, Query, Reason,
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
        let first = self.layers[0].rectified(&pass.constant(features, rows, columns)?)?;
        let second = self.layers[1].rectified(&first)?;
        self.output.forward(&first.add(&second)?)
    }

    fn features(&self, batch: &Batch) -> Vec<f32> {
        let width = columns(&self.kinds);
        let mut features = buffers::zeros(batch.pairs().count() * width);
        let mut profiles = Default::default();
        let mut rest = &mut features[..];
        for query in batch.queries {
            let rows = rest.split_off_mut(..query.candidates.len() * width).unwrap_or_default();
            vectorised(
                #[inline(always)]
                || {
                    if let Some(reading) = &self.lexical {
                        compare_words(batch, query, reading, &mut profiles, rows.chunks_exact_mut(width));
                    }
                    if self.is_dense {
                        self.compare_vectors(batch, query, rows.chunks_exact_mut(width));
                    }
                },
            );
        }
        features
    }

    /// Fills the end of each candidate's row.
    #[inline(always)]
    fn compare_vectors(&self, batch: &Batch, query: &Query, rows: ChunksExactMut<f32>) {
        let mut similarity = Similarity::to(query.past, query.source, batch.inputs.vectors, &self.facts);
        let mut candidates = batch.facets(&query.candidates);
        for (&node, row) in query.candidates.iter().zip(rows) {
            let views = candidates.next(node, || similarity.views_of(node));
            let first = row.len() - similarity::FEATURES;
            for (index, feature) in similarity.features(&views).into_iter().enumerate() {
                if self.has_live_token || !similarity::reads_events(index) {
                    row[first + index] = feature;
                }
            }
        }
    }
}

/// Fills the start of each candidate's row.
#[inline(always)]
fn compare_words<'a>(
    batch: &Batch<'a>,
    query: &Query,
    reading: &Reading,
    [source, other]: &mut [Profile<'a>; 2],
    rows: ChunksExactMut<f32>,
) {
    source.read(reading, batch.inputs.vectors, query.past, query.source, SOURCE_EVENTS);
    let source_scales = source.scales();
    let mut candidates = batch.facets(&query.candidates);
    for (&node, row) in query.candidates.iter().zip(rows) {
        let kept;
        let (terms, scales) = if batch.nodes.is_some() {
            kept = candidates.next(node, || {
                other.read(reading, batch.inputs.vectors, query.past, node, CANDIDATE_EVENTS);
                Words { terms: other.terms().to_vec(), scales: other.scales() }
            });
            (&kept.terms[..], kept.scales)
        } else {
            other.read(reading, batch.inputs.vectors, query.past, node, CANDIDATE_EVENTS);
            (other.terms(), other.scales())
        };
        let views = source.products(terms).into_iter().zip(source_scales);
        for (features, (products, source_scale)) in row.as_chunks_mut::<PER_VIEW>().0.iter_mut().zip(views) {
            for view in 0..VIEWS {
                let cosine = products[view] * source_scale * scales[view];
                features[view] = 4.0 * cosine.sqrt();
                features[VIEWS + view] = share(cosine);
            }
        }
    }
}

fn columns(kinds: &[Kind]) -> usize {
    kinds.iter().map(|(_, columns)| columns).sum()
}
