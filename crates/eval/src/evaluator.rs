//! From a protocol to its validation and test sets.

use anyhow::Result;
use cross_common::Progress;
use cross_data::{Dataset, Split};
use cross_graph::{Event, Random};

use crate::{
    eval_set::{EvalSet, Negatives},
    history_cutoff::HistoryCutoff,
    metrics::{Breakdown, Metrics, Outcome},
    negatives::{NegativeSampler, past_pairs},
    protocol::{History, Protocol, Sampler, Scored},
    request::LinkScorer,
    sample::sample,
};

/// About five minutes' candidates.
const LONG_TEST: usize = 25_000_000;
/// The fewest candidates that a figure against all destinations is given.
const FEWEST_CANDIDATES: usize = 100_000;

/// Makes the validation and test sets of a dataset under a protocol, and runs the test.
pub struct Evaluator<'a> {
    /// How to measure.
    pub protocol: &'a Protocol,
    /// Where the periods end.
    pub split: Split,
    /// The data to measure on.
    pub dataset: &'a Dataset,
    /// For each node, whether training saw it.
    pub seen: Vec<bool>,
}

/// The result of a test on links.
pub struct LinkEvaluation {
    /// The metrics.
    pub breakdown: Breakdown,
    /// How each test event fared.
    pub outcomes: Vec<Outcome>,
    /// The negatives in words.
    pub negatives: String,
}

impl<'a> Evaluator<'a> {
    /// Whether the event is of this kind.
    pub fn is(&self, scored: Scored, event: &Event) -> bool {
        let known = self.seen[event.source as usize] && self.seen[event.destination as usize];
        matches!(scored, Scored::All | Scored::Last) || known == (scored == Scored::Known)
    }

    /// At most `max` of the period's events that are of the kind and `wanted`, spread over it.
    fn events(&self, test: bool, scored: Scored, max: Option<usize>, wanted: impl Fn(&Event) -> bool) -> Vec<usize> {
        let graph = &self.dataset.graph;
        let period = if test { self.split.test(graph) } else { self.split.validation(graph) };
        let is_asked = |&index: &usize| {
            let event = &graph.events()[index];
            self.is(scored, event) && wanted(event) && self.dataset.unscored.binary_search(&(index as u32)).is_err()
        };
        let mut is_over = vec![false; if scored == Scored::Last { graph.nodes().len() } else { 0 }];
        let is_last = |&index: &usize| {
            is_over.get_mut(graph.events()[index].source as usize).is_none_or(|own| !std::mem::replace(own, true))
        };
        let mut all: Vec<usize> = period.rev().filter(is_last).filter(is_asked).collect();
        all.reverse();
        sample(0..all.len(), max.unwrap_or(usize::MAX), &mut Random::new(0))
            .into_iter()
            .map(|index| all[index])
            .collect()
    }

    /// The indices of the test events that the protocol scores and that are `wanted`.
    pub fn test_events(&self, wanted: impl Fn(&Event) -> bool) -> Vec<usize> {
        self.events(true, self.protocol.events, self.protocol.test_queries, wanted)
    }

    /// The indices of at most `max` validation events that are `wanted`. A model is chosen on all events even where
    /// only those with a new node are tested.
    pub fn validation_events(&self, max: usize, wanted: impl Fn(&Event) -> bool) -> Vec<usize> {
        let scored = if self.protocol.events == Scored::New { Scored::All } else { self.protocol.events };
        self.events(false, scored, Some(max), wanted)
    }

    fn eval_set(&self, events: Vec<usize>, negatives: Negatives<'a>) -> EvalSet<'a> {
        let (protocol, asking) = (self.protocol, self.protocol.asking(self.dataset, self.split));
        let short_list = protocol.short_list && matches!(negatives, Negatives::All(_));
        EvalSet { graph: &self.dataset.graph, events, negatives, batch: protocol.batch, asking, short_list }
    }

    /// What negatives come from: the destinations of these events, or under `both_ends` every node.
    fn pool(&self, events: &[Event]) -> NegativeSampler {
        match self.protocol.both_ends {
            true => NegativeSampler::of_both_ends(&self.dataset.graph, None),
            false => NegativeSampler::among(&self.dataset.graph, events),
        }
    }

    /// The dataset's own if it has some for these events, and else drawn destinations.
    fn destinations(&self, events: &[usize], pool: impl FnOnce() -> NegativeSampler) -> Negatives<'a> {
        let (protocol, given) = (self.protocol, self.dataset.negatives.as_ref().filter(|_| !self.protocol.both_ends));
        match given.filter(|given| protocol.given_negatives && events.iter().any(|&event| !given.of(event).is_empty()))
        {
            Some(given) => Negatives::Given(given),
            None if protocol.sampler == Sampler::Random || protocol.draws_pairs() => {
                Negatives::Uniform(pool(), protocol.negatives)
            }
            None => Negatives::Historical(pool(), protocol.negatives, self.split.training_end),
        }
    }

    /// The set on which training is validated.
    pub fn validation(&self) -> EvalSet<'a> {
        let (graph, events) = (&self.dataset.graph, self.validation_events(self.protocol.validation_queries, |_| true));
        let pool = || self.pool(&graph.events()[..self.split.validation(graph).end]);
        let is_against_all = self.protocol.all_destinations && self.protocol.short_list;
        let negatives = if is_against_all { Negatives::All(pool()) } else { self.destinations(&events, pool) };
        self.eval_set(events, negatives)
    }

    fn test_set(&self, scored: Scored) -> EvalSet<'a> {
        let (protocol, graph) = (self.protocol, &self.dataset.graph);
        let events = self.events(true, scored, protocol.test_queries, |_| true);
        // DyGLib takes the negatives of the events with a new node from those events alone.
        let own_events = (scored == Scored::New && protocol.batch > 0).then(|| {
            self.events(true, scored, None, |_| true).into_iter().map(|event| graph.events()[event]).collect::<Vec<_>>()
        });
        let stream = own_events.as_deref().unwrap_or(graph.events());
        let pool = || self.pool(stream);
        let negatives = if protocol.all_destinations {
            Negatives::All(pool())
        } else if protocol.draws_pairs() {
            let times: Vec<_> = events.iter().map(|&event| graph.events()[event].time).collect();
            let after = (protocol.sampler == Sampler::Inductive).then_some(self.split.validation_end);
            let (pairs, made_up) = past_pairs(graph.nodes(), stream, &times, protocol.batch, after);
            Negatives::Pairs(pairs, made_up)
        } else {
            self.destinations(&events, pool)
        };
        self.eval_set(events, negatives)
    }

    /// How much of the past reaches a test query under the protocol.
    pub fn cutoff(&self) -> HistoryCutoff {
        match self.protocol.history {
            History::Streamed | History::Own => self.protocol.asking(self.dataset, self.split).cutoff,
            History::Frozen => HistoryCutoff::Frozen(self.split.validation_end),
        }
    }

    /// Beside a test with sampled negatives, ranks as many of its events against all destinations as take about twice
    /// as long. A sample of negatives flatters a model that cannot tell the likeliest few apart.
    pub fn against_all(&self, scorer: &mut dyn LinkScorer, progress: &dyn Progress) -> Result<Option<Metrics>> {
        if self.protocol.all_destinations || scorer.is_slow() {
            return Ok(None);
        }
        let (tested, pool) = (self.test_events(|_| true), self.pool(self.dataset.graph.events()));
        let candidates = (2 * tested.len() * (1 + self.protocol.negatives)).max(FEWEST_CANDIDATES);
        let drawn = sample(0..tested.len(), (candidates / pool.len().max(1)).max(1), &mut Random::new(1));
        let eval_set = self.eval_set(drawn.into_iter().map(|place| tested[place]).collect(), Negatives::All(pool));
        Ok(Metrics::of(&eval_set.outcomes(scorer, "Testing against all destinations", progress)?, 0))
    }

    /// Ranks the test events.
    pub fn test(&self, scorer: &mut dyn LinkScorer, stage: &str, progress: &dyn Progress) -> Result<LinkEvaluation> {
        let protocol = self.protocol;
        let eval_set = self.test_set(protocol.events);
        if eval_set.candidates() > LONG_TEST && !eval_set.short_list {
            progress.note("This test is long. To rank a sample of its events, add `set` protocol.test_queries=5000.");
        }
        let (mut breakdown, outcomes) = eval_set.evaluate(scorer, stage, progress)?;
        if protocol.batch > 0 && protocol.events == Scored::All {
            let of_new_nodes = self.test_set(Scored::New).outcomes(scorer, stage, progress)?;
            (breakdown.transductive, breakdown.inductive) =
                (Some(breakdown.all), Metrics::of(&of_new_nodes, protocol.batch));
        }
        let negatives = match eval_set.negatives {
            Negatives::All(_) => {
                let all = if protocol.both_ends { "all nodes, from both ends" } else { "all destinations" };
                let all = if protocol.new_only { "all new destinations" } else { all };
                match outcomes.iter().filter(|own| own.rank.is_infinite()).count() {
                    0 => all.to_owned(),
                    missed => format!(
                        "{all} ({:.1}% of the answers were on no list)",
                        100.0 * missed as f64 / outcomes.len() as f64
                    ),
                }
            }
            Negatives::Given(_) => format!("{} of the dataset's own", eval_set.negatives_each()),
            _ => {
                let drawn = format!("{} {}", protocol.negatives, protocol.sampler.name());
                match (100.0 * eval_set.made_up_share()).ceil() {
                    0.0 => drawn,
                    share => format!("{drawn} (too few exist, so {share}% of them are random)"),
                }
            }
        };
        Ok(LinkEvaluation { breakdown, outcomes, negatives })
    }
}
