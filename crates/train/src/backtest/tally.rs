//! Scores a backtest's lists as they are made, and sums them up.

use std::{collections::HashMap, ops::Range};

use anyhow::Result;
use cross_common::ensure_argument;
use cross_data::{Dataset, format_time};
use cross_engine::{Prediction, Run};
use cross_eval::{clustered_mean, ndcg, recall};
use cross_graph::{Graph, NodeId, Time};

use super::{
    Backtest,
    periods::Visit,
    results::{BacktestResults, MethodResults, PeriodResults},
};

/// In a period with fewer lists, a shared first place says nothing.
const MIN_LISTS_TO_COMPARE: usize = 10;

/// One method's scores so far.
#[derive(Clone)]
struct Scores {
    /// By list.
    recall: Vec<f64>,
    ndcg: Vec<f64>,
    /// By node, whether any list has held it.
    is_listed: Vec<bool>,
}

/// All that has been scored so far.
pub(super) struct Tally<'a> {
    settings: &'a Backtest,
    /// The model's come first.
    methods: Vec<Scores>,
    /// By list.
    sources: Vec<NodeId>,
    /// Each period's start, and the indices of its lists.
    periods: Vec<(Time, Range<usize>)>,
    predictions: Vec<(Time, Prediction)>,
    /// By node, whether it was a candidate in any period.
    was_eligible: Vec<bool>,
    unknown_sources: usize,
    /// The destinations that sources went to, and those of them that they had gone to before.
    visited: usize,
    repeats: usize,
    shortlisted: bool,
}

impl<'a> Tally<'a> {
    pub fn new(settings: &'a Backtest, graph: &Graph) -> Tally<'a> {
        let none = vec![false; graph.nodes().len()];
        let scores = Scores { recall: Vec::new(), ndcg: Vec::new(), is_listed: none.clone() };
        Tally {
            settings,
            methods: vec![scores; settings.methods().count()],
            sources: Vec::new(),
            periods: Vec::new(),
            predictions: Vec::new(),
            was_eligible: none,
            unknown_sources: 0,
            visited: 0,
            repeats: 0,
            shortlisted: false,
        }
    }

    pub fn start_period(&mut self, start: Time, destinations: &[NodeId], unknown_sources: usize, shortlisted: bool) {
        self.periods.push((start, self.sources.len()..self.sources.len()));
        destinations.iter().for_each(|&node| self.was_eligible[node as usize] = true);
        self.unknown_sources += unknown_sources;
        self.shortlisted |= shortlisted;
    }

    /// Scores one source's lists of the current period: the model's, and then each other method's.
    pub fn add(&mut self, visit: &Visit, model: Vec<Prediction>, others: impl Iterator<Item = Vec<NodeId>>) {
        let Some((start, lists)) = self.periods.last_mut() else { return };
        let own = model.iter().map(|prediction| prediction.destination).collect();
        for (scores, list) in self.methods.iter_mut().zip([own].into_iter().chain(others)) {
            scores.recall.push(recall(&list, &visit.destinations));
            scores.ndcg.push(ndcg(&list, &visit.destinations, self.settings.top));
            list.iter().for_each(|&node| scores.is_listed[node as usize] = true);
        }
        lists.end += 1;
        self.predictions.extend(model.into_iter().map(|prediction| (*start, prediction)));
        self.sources.push(visit.source);
        self.visited += visit.destinations.len();
        self.repeats += visit.repeats;
    }

    pub fn finish(mut self, run: &Run, dataset: &Dataset) -> Result<BacktestResults> {
        ensure_argument!(
            !self.sources.is_empty(),
            "there is no list to score: no source that was known at a period's start has {} in it",
            if self.settings.new_only { "a new destination" } else { "an event" }
        );
        self.periods.retain(|(_, lists)| !lists.is_empty());
        let named = || self.settings.methods().map(str::to_owned).zip(&self.methods);
        let period = |(start, lists): &(Time, Range<usize>)| PeriodResults {
            start: format_time(*start, dataset.graph.clock()),
            lists: lists.len(),
            recall: named()
                .map(|(name, scores)| (name, scores.recall[lists.clone()].iter().sum::<f64>() / lists.len() as f64))
                .collect(),
        };
        let mut results = BacktestResults {
            model: run.config.model.label(),
            dataset: dataset.name.clone(),
            data_fingerprint: dataset.fingerprint(),
            every: self.settings.every.trim().to_owned(),
            top: self.settings.top,
            new_only: self.settings.new_only,
            shortlisted: self.shortlisted,
            reads_future: run.manifest.reads_future(),
            periods: self.periods.len(),
            lists: self.sources.len(),
            unknown_sources: self.unknown_sources,
            repeat_share: self.repeats as f64 / self.visited as f64,
            same_first: self.same_first(),
            methods: named().map(|(name, scores)| (name, self.summary(scores))).collect(),
            by_period: self.periods.iter().map(period).collect(),
            notes: Vec::new(),
            predictions: self.predictions,
        };
        results.notes = results.findings();
        Ok(results)
    }

    fn summary(&self, scores: &Scores) -> MethodResults {
        let mean = |values: &[f64]| clustered_mean(self.sources.iter().copied().zip(values.iter().copied()));
        let (recall, recall_interval) = mean(&scores.recall);
        let (ndcg, ndcg_interval) = mean(&scores.ndcg);
        let leads = self.methods[0].recall.iter().zip(&scores.recall).map(|(model, own)| model - own);
        let (model_lead, model_lead_interval) = mean(&leads.collect::<Vec<_>>());
        let eligible = || self.was_eligible.iter().zip(&scores.is_listed).filter(|(eligible, _)| **eligible);
        let coverage = eligible().filter(|(_, listed)| **listed).count() as f64 / eligible().count().max(1) as f64;
        MethodResults { recall, ndcg, coverage, recall_interval, ndcg_interval, model_lead, model_lead_interval }
    }

    /// The share of the model's lists that start with their period's commonest first destination.
    fn same_first(&self) -> Option<f64> {
        let (mut same, mut compared) = (0, 0);
        for period in self.predictions.chunk_by(|a, b| a.0 == b.0) {
            let mut counts: HashMap<NodeId, usize> = HashMap::new();
            for (_, first) in period.iter().filter(|(_, prediction)| prediction.rank == 1) {
                *counts.entry(first.destination).or_default() += 1;
            }
            let lists: usize = counts.values().sum();
            if lists >= MIN_LISTS_TO_COMPARE {
                same += counts.into_values().max().unwrap_or(0);
                compared += lists;
            }
        }
        (compared > 0).then(|| same as f64 / compared as f64)
    }
}
