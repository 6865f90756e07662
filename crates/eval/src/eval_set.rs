//! Fixed queries with their negatives, the same for every model.

use std::ops::Range;

use anyhow::{Context, Result};
use cross_common::Progress;
use cross_data::{Dataset, GivenNegatives};
use cross_graph::{Event, Graph, NodeId, Random, Time};
use rayon::prelude::*;

use crate::{
    metrics::{Breakdown, Outcome, has_tail, rank},
    negatives::NegativeSampler,
    request::{CANDIDATES_AT_ONCE, LinkScorer, Request},
    sample::{random_for, sample},
    target::{Asking, Target},
};

/// Some events to rank, each with its negatives. The negatives depend on the event alone, so every model gets the same.
pub struct EvalSet<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) events: Vec<usize>,
    pub(crate) negatives: Negatives<'a>,
    /// The events over which AP and AUC are taken before they are averaged; 0 for all.
    pub(crate) batch: usize,
    pub(crate) asking: Asking,
    /// Whether a model's short lists stand in for all destinations.
    pub(crate) short_list: bool,
}

/// Against all destinations, about this many candidates are held at a time, since queries share the work on them.
const ALL_AT_ONCE: usize = 4_000_000;

/// A target with what is scored for it.
struct Case {
    target: Target,
    /// The answer and the negatives, and then any negative from another source.
    requests: [Request; 2],
    /// Whether the first negative competes, or is only there for AP and AUC.
    first_competes: bool,
    /// Whether the model cannot rank the answer at all.
    is_missed: bool,
}

pub(crate) enum Negatives<'a> {
    Uniform(NegativeSampler, usize),
    /// Up to half are the source's own destinations through this time.
    Historical(NegativeSampler, usize, Time),
    All(NegativeSampler),
    Given(&'a GivenNegatives),
    /// One for each of the set's events, with a source of its own, and how many of them are random ones.
    Pairs(Vec<Option<(NodeId, NodeId)>>, usize),
}

impl<'a> EvalSet<'a> {
    /// A set of at most `max` of the `events`, each against random destinations seen by the last of them.
    pub fn new(dataset: &'a Dataset, events: Range<usize>, max: Option<usize>, negatives: usize) -> EvalSet<'a> {
        let negatives = Negatives::Uniform(NegativeSampler::of(&dataset.graph, events.end), negatives);
        let events = sample(events, max.unwrap_or(usize::MAX), &mut Random::new(0));
        EvalSet { graph: &dataset.graph, events, negatives, batch: 0, asking: Asking::default(), short_list: false }
    }

    /// The request for the event of this index: its true destination, then those of its negatives that share its
    /// source.
    pub fn request(&self, index: usize) -> Request {
        self.request_of(index, self.asking.target(self.graph, index, false))
    }

    fn request_of(&self, index: usize, target: Target) -> Request {
        let graph = self.graph;
        let random = &mut random_for(graph, &target.event);
        let negatives = match &self.negatives {
            Negatives::Uniform(pool, count) => pool.uniform(graph, target, *count, random),
            Negatives::Historical(pool, count, end) => pool.historical(graph, target, *count, *end, random),
            Negatives::All(pool) => pool.all(graph, target, random),
            Negatives::Given(given) => {
                let mut nodes = given.of(index).to_vec();
                random.shuffle(&mut nodes);
                nodes
            }
            Negatives::Pairs(..) => Vec::new(),
        };
        target.request(graph, [vec![target.event.destination], negatives].concat())
    }

    /// The indices of its events in the graph, in order.
    pub fn events(&self) -> &[usize] {
        &self.events
    }

    /// The most negatives that an event has.
    pub fn negatives_each(&self) -> usize {
        match &self.negatives {
            Negatives::Uniform(_, count) | Negatives::Historical(_, count, _) => *count,
            Negatives::All(pool) => pool.len(),
            Negatives::Given(given) => self.events.iter().map(|&event| given.of(event).len()).max().unwrap_or(1),
            Negatives::Pairs(..) => 1,
        }
    }

    /// The share of the historical or inductive negatives that are random ones instead, for want of enough.
    pub(crate) fn made_up_share(&self) -> f64 {
        let (made_up, wanted) = match &self.negatives {
            Negatives::Pairs(pairs, made_up) => (*made_up, pairs.len()),
            Negatives::Historical(_, count, end) => {
                let training = self.graph.through(*end);
                let found = |&event: &usize| {
                    let Request { source, candidates, .. } = self.request(event);
                    candidates[1..].iter().filter(|&&node| training.has_met(source, node)).count().min(count / 2)
                };
                let wanted = self.events.len() * (count / 2);
                (wanted - self.events.par_iter().map(found).sum::<usize>(), wanted)
            }
            _ => (0, 1),
        };
        made_up as f64 / wanted.max(1) as f64
    }

    pub(crate) fn candidates(&self) -> usize {
        self.events.len() * self.directions().len() * (1 + self.negatives_each())
    }

    fn directions(&self) -> &'static [bool] {
        if self.asking.both_ends { &[false, true] } else { &[false] }
    }

    /// The case of the set's event at this place, against its negatives or else against a short list.
    fn case(&self, place: usize, target: Target, short_list: Option<Vec<NodeId>>) -> Case {
        let (graph, Event { source, destination, time, .. }) = (self.graph, target.event);
        let mut is_missed = self.asking.new_only && graph.before(time).has_met(source, destination);
        let (own, first_competes) = match (&self.negatives, short_list) {
            (Negatives::All(pool), Some(listed)) => {
                is_missed |= !listed.contains(&destination);
                let random = pool.uniform(graph, target, 1, &mut random_for(graph, &target.event));
                (target.request(graph, [vec![destination], random, pool.keep(graph, target, listed)].concat()), false)
            }
            _ => (self.request_of(self.events[place], target), true),
        };
        let pair = if let Negatives::Pairs(pairs, _) = &self.negatives { pairs[place] } else { None };
        let other = Request {
            source: pair.map_or(source, |pair| pair.0),
            candidates: Vec::from_iter(pair.map(|pair| pair.1)),
            ..own
        };
        Case { target, requests: [own, other], first_competes, is_missed }
    }

    /// Leaves out an event without a negative, as when its source goes to every destination at once.
    pub(crate) fn outcomes(
        &self,
        scorer: &mut dyn LinkScorer,
        stage: &str,
        progress: &dyn Progress,
    ) -> Result<Vec<Outcome>> {
        progress.start(stage, self.events.len() as u64);
        let held = if matches!(self.negatives, Negatives::All(_)) { ALL_AT_ONCE } else { CANDIDATES_AT_ONCE };
        let at_once = if scorer.is_slow() { 1 } else { (held * self.events.len() / self.candidates().max(1)).max(1) };
        let (graph, threshold) = (self.graph, scorer.threshold());
        let mut outcomes = Vec::with_capacity(self.events.len());
        for (events, first) in self.events.chunks(at_once).zip((0..).step_by(at_once)) {
            let targets = Vec::from_iter((first..).zip(events).flat_map(|(place, &index)| {
                self.directions().iter().map(move |&backward| (place, self.asking.target(graph, index, backward)))
            }));
            let lists = match self.short_list {
                true => scorer.short_lists(&Vec::from_iter(targets.iter().map(|own| own.1.request(graph, Vec::new())))),
                false => vec![None; targets.len()],
            };
            let mut cases: Vec<_> = targets
                .into_par_iter()
                .zip(lists)
                .map(|((place, target), list)| self.case(place, target, list))
                .collect();
            let taken = |own: &mut Request| Request { candidates: std::mem::take(&mut own.candidates), ..*own };
            let requests = Vec::from_iter(cases.iter_mut().flat_map(|case| case.requests.each_mut().map(taken)));
            let asked = Vec::from_iter(cases.iter().flat_map(|case| [case.target.event; 2]));
            for (case, scores) in cases.iter().zip(scorer.score_events(&requests, &asked)?.chunks(2)) {
                let (Event { source, destination, time, .. }, scores) = (case.target.event, scores.concat());
                let (past, mut ends) = (graph.before(time), [source, destination]);
                ends.rotate_left(case.target.relation.backward.into());
                outcomes.extend(scores.get(1).map(|&negative| Outcome {
                    rank: match case.is_missed {
                        true => f64::INFINITY,
                        false => rank(scores[0], &scores[if case.first_competes { 1 } else { 2 }..]),
                    },
                    positive: scores[0] - threshold,
                    negative: negative - threshold,
                    repeated: past.has_met(ends[0], ends[1]),
                    inductive: !ends.iter().all(|&node| scorer.was_trained_on(node)),
                    tail: has_tail(graph, time, ends),
                    new: ends.map(|node| past.history(node).is_empty()),
                }));
            }
            progress.advance(events.len() as u64);
        }
        Ok(outcomes)
    }

    /// Ranks every event with `scorer`, and returns the metrics with each event's outcome.
    pub fn evaluate(
        &self,
        scorer: &mut dyn LinkScorer,
        stage: &str,
        progress: &dyn Progress,
    ) -> Result<(Breakdown, Vec<Outcome>)> {
        let outcomes = self.outcomes(scorer, stage, progress)?;
        let breakdown = Breakdown::of(&outcomes, self.batch).context(
            "the protocol leaves no event that has a wrong destination to be ranked against: the data needs more",
        )?;
        Ok((breakdown, outcomes))
    }
}
