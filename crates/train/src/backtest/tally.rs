//! Scores a backtest's lists as they are made, and sums them up.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
};

use anyhow::Result;
use cross_common::ensure_argument;
use cross_data::{Dataset, End, format_time};
use cross_engine::{Prediction, Run};
use cross_eval::{clustered_mean, ndcg, recall};
use cross_graph::{Graph, NEWCOMER, NodeId, Past, Time};

use super::{
    Backtest,
    periods::{Question, Visit},
    results::{BacktestResults, MethodResults, NewNodeResults, PeriodResults},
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
    /// The true pairs with a new source, and with a new destination, that a list held.
    new_found: [usize; 2],
}

/// All that has been scored so far.
pub(super) struct Tally<'a> {
    question: Question,
    names: &'a [&'a str],
    /// The model's come first.
    methods: Vec<Scores>,
    /// By list.
    owners: Vec<NodeId>,
    /// Each period's start, and the indices of its lists.
    periods: Vec<(Time, Range<usize>)>,
    predictions: Vec<(Time, Prediction)>,
    /// By node, whether it was a candidate in any period.
    was_eligible: Vec<bool>,
    unknown_sources: usize,
    /// The true pairs whose source, and whose destination, had had no event at their period's start.
    new_pairs: [usize; 2],
    /// The partners that nodes met, and those of them that they had met before.
    visited: usize,
    repeats: usize,
    shortlisted: bool,
}

impl<'a> Tally<'a> {
    pub fn new(question: Question, names: &'a [&'a str], graph: &Graph) -> Tally<'a> {
        let none = vec![false; graph.nodes().len()];
        let scores = Scores { recall: Vec::new(), ndcg: Vec::new(), is_listed: none.clone(), new_found: [0; 2] };
        Tally {
            question,
            names,
            methods: vec![scores; names.len()],
            owners: Vec::new(),
            new_pairs: [0; 2],
            periods: Vec::new(),
            predictions: Vec::new(),
            was_eligible: none,
            unknown_sources: 0,
            visited: 0,
            repeats: 0,
            shortlisted: false,
        }
    }

    pub fn start_period(&mut self, start: Time, listed: &[NodeId], unknown_sources: usize, shortlisted: bool) {
        self.periods.push((start, self.owners.len()..self.owners.len()));
        listed.iter().for_each(|&node| self.was_eligible[node as usize] = true);
        self.unknown_sources += unknown_sources;
        self.shortlisted |= shortlisted;
    }

    /// Scores one node's lists of the current period: the model's, and then each other method's. Those of a node that was
    /// not known count only among the new nodes' figures.
    pub fn add(&mut self, past: Past, visit: &Visit, is_known: bool, model: &[Prediction], others: Vec<Vec<NodeId>>) {
        let (Some((start, lists)), question) = (self.periods.last_mut(), self.question) else { return };
        let new = |partners: &mut dyn Iterator<Item = &NodeId>, counts: &mut [usize; 2]| {
            for pair in partners.map(|&partner| question.ordered([visit.owner, partner])) {
                (0..2).for_each(|end| counts[end] += usize::from(past.history(pair[end]).is_empty()));
            }
        };
        new(&mut visit.partners.iter(), &mut self.new_pairs);
        let own = model.iter().map(|prediction| partner(&question, prediction)).collect();
        for (scores, list) in self.methods.iter_mut().zip([own].into_iter().chain(others)) {
            new(&mut list.iter().filter(|node| visit.partners.binary_search(node).is_ok()), &mut scores.new_found);
            if is_known {
                scores.recall.push(recall(&list, &visit.partners));
                scores.ndcg.push(ndcg(&list, &visit.partners, question.top));
                list.iter().for_each(|&node| scores.is_listed[node as usize] = true);
            }
        }
        if is_known {
            lists.end += 1;
            self.predictions.extend(model.iter().map(|&prediction| (*start, prediction)));
            self.owners.push(visit.owner);
            self.visited += visit.partners.len();
            self.repeats += visit.repeats;
        }
    }

    pub fn finish(
        mut self,
        settings: &Backtest,
        half_lives: BTreeMap<String, f64>,
        run: &Run,
        dataset: &Dataset,
    ) -> Result<BacktestResults> {
        let Question { given, event_type, new_only, told, top } = self.question;
        ensure_argument!(
            !self.owners.is_empty(),
            "there is no list to score: no {} that was known at a period's start has {} in it",
            given.name(),
            if new_only { format!("a new {}", given.other().name()) } else { "an event that counts".to_owned() }
        );
        self.periods.retain(|(_, lists)| !lists.is_empty());
        let named = || self.names.iter().map(|&name| name.to_owned()).zip(&self.methods);
        let [new_sources, new_destinations] = [0, 1].map(|end| {
            let pairs = Some(self.new_pairs[end]).filter(|&pairs| pairs > 0)?;
            let found = named().map(|(name, scores)| (name, scores.new_found[end] as f64 / pairs as f64));
            Some(NewNodeResults { pairs, recall: found.collect() })
        });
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
            every: settings.every.trim().to_owned(),
            top,
            new_only,
            for_destinations: given == End::Destination,
            event_type: event_type.map(|own| dataset.graph.schema().type_name(own).to_owned()),
            with_first: told,
            half_lives,
            new_sources,
            new_destinations,
            shortlisted: self.shortlisted,
            reads_future: run.manifest.reads_future(),
            periods: self.periods.len(),
            lists: self.owners.len(),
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
        let mean = |values: &[f64]| clustered_mean(self.owners.iter().copied().zip(values.iter().copied()));
        let (recall, recall_interval) = mean(&scores.recall);
        let (ndcg, ndcg_interval) = mean(&scores.ndcg);
        let leads = self.methods[0].recall.iter().zip(&scores.recall).map(|(model, own)| model - own);
        let (model_lead, model_lead_interval) = mean(&leads.collect::<Vec<_>>());
        let eligible = || self.was_eligible.iter().zip(&scores.is_listed).filter(|(eligible, _)| **eligible);
        let coverage = eligible().filter(|(_, listed)| **listed).count() as f64 / eligible().count().max(1) as f64;
        MethodResults { recall, ndcg, coverage, recall_interval, ndcg_interval, model_lead, model_lead_interval }
    }

    /// The share of the model's lists that start with their period's commonest first node.
    fn same_first(&self) -> Option<f64> {
        let (mut same, mut compared) = (0, 0);
        for period in self.predictions.chunk_by(|a, b| a.0 == b.0) {
            let mut counts: HashMap<NodeId, usize> = HashMap::new();
            for (_, first) in period.iter().filter(|(_, prediction)| prediction.rank == 1) {
                *counts.entry(partner(&self.question, first)).or_default() += 1;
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

/// The node that a list names.
fn partner(question: &Question, prediction: &Prediction) -> NodeId {
    question.ordered([prediction.source.unwrap_or(NEWCOMER), prediction.destination])[1]
}
