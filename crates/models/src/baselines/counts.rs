//! Smoothed counts: Qarkaxhija and Scholtes, *Do Temporal Link Predictors Need Learned Memory?*
//!
//! Each context x gives P(z | x) = (c(x, z) + B(z)) / (n(x) + 1), where B is the smoothed frequency of destinations.

use cross_graph::{Link, Past};
use cross_nn::{Init, Matrix, Result, Scope, Weight, simd::exp};

use crate::{
    Batch, Facts, Model, Reason,
    blocks::{CONTEXTS, Transitions},
    shapley,
};

/// The number of a node's or a pair's latest events that are counted.
const WINDOW: usize = 512;
/// The time scales of recency, as shares of the training period.
const SCALES: [f64; 3] = [0.001, 0.01, 0.1];
const FEATURES: usize = 4 + CONTEXTS + SCALES.len();
/// The reasons of an explanation, each with its number of columns.
const KINDS: [(&str, usize); 5] = [
    ("the destination's popularity", 1),
    ("earlier links to the destination", 1),
    ("where others went next", 1 + CONTEXTS),
    ("how lately they met", SCALES.len()),
    ("how lately the destination was chosen", 1),
];

/// A linear model over log-probabilities and recencies.
pub struct Counts {
    weights: Weight,
    /// The number of events over which a count decays to 1/e.
    memory: f32,
    span: f64,
    nodes: f32,
}

impl Counts {
    pub fn new(scope: &Scope, facts: &Facts) -> Result<Counts> {
        Ok(Counts {
            weights: scope.weight("weights", (FEATURES, 1), Init::Constant(0.1))?,
            memory: 0.25 * facts.events.max(4) as f32,
            span: facts.span,
            nodes: facts.identities.max(1) as f32,
        })
    }

    /// The decayed number of `links` in one direction, and the age of the latest.
    fn count(&self, past: Past, links: &[Link], outgoing: bool) -> (f32, f64) {
        let links = links.iter().rev().take(WINDOW).filter(|link| link.outgoing() == outgoing);
        let weight = |link: &Link| exp(-past.events_since(*link) / self.memory);
        (links.clone().map(weight).sum(), links.clone().next().map_or(f64::INFINITY, |&link| past.age(link)))
    }

    fn weigh(&self, features: Vec<f32>, batch: &Batch) -> Result<Matrix> {
        let rows = features.len() / FEATURES;
        batch.pass.constant(features, rows, FEATURES)?.affine(&batch.pass.weight(&self.weights), None)
    }

    /// The features of each pair, `[pairs, FEATURES]`, row by row.
    fn features(&self, batch: &Batch) -> Vec<f32> {
        let mut features = Vec::new();
        for query in batch.queries {
            let (past, along) = (query.past, !query.relation.backward);
            let transitions = Transitions::of(past, query.source, self.memory);
            let all_events = self.memory * (1.0 - exp(-(past.events().len() as f32) / self.memory));
            let (sent, _) = self.count(past, past.history(query.source), along);
            for &candidate in &query.candidates {
                let (received, node_age) = self.count(past, past.history(candidate), !along);
                let (met, pair_age) = self.count(past, past.between(query.source, candidate), along);
                let base = (received + 1.0) / (all_events + self.nodes);
                // Measured against a uniform guess, so that the features lie around 0.
                let log_odds = |count: f32, total: f32| (self.nodes * (count + base) / (total + 1.0)).ln();
                let visits = transitions.to(candidate);
                let totals = transitions.totals;
                let recency = |age: f64, scale: f64| exp((-age / (scale * self.span)) as f32);
                features.extend([log_odds(0.0, 0.0), log_odds(met, sent), log_odds(visits.after, totals.after)]);
                features.extend((0..CONTEXTS).map(|k| log_odds(visits.next[k], totals.next[k])));
                features.extend(SCALES.map(|scale| recency(pair_age, scale)));
                features.push(recency(node_age, SCALES[1]));
            }
        }
        features
    }
}

impl Model for Counts {
    fn score(&self, batch: &Batch) -> Result<Matrix> {
        self.weigh(self.features(batch), batch)
    }

    fn counts_exactly(&self) -> bool {
        true
    }

    fn reasons(&self, batch: &Batch) -> Result<Vec<Reason>> {
        let score = |features| self.weigh(features, batch)?.to_vec();
        let effects = shapley(&KINDS.map(|(_, columns)| columns), &self.features(batch), score)?;
        Ok(KINDS.iter().zip(effects).map(|(&(name, _), effect)| Reason { name, effect, origin: None }).collect())
    }
}
