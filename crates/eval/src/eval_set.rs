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
};

/// Some events to rank, each with its negatives. The negatives depend on the event alone, so every model gets the same.
pub struct EvalSet<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) events: Vec<usize>,
    pub(crate) negatives: Negatives<'a>,
    /// The events over which AP and AUC are taken before they are averaged; 0 for all.
    pub(crate) batch: usize,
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
        EvalSet { graph: &dataset.graph, events, negatives, batch: 0 }
    }

    /// The request for the event of this index: its true destination, then those of its negatives that share its
    /// source.
    pub fn request(&self, index: usize) -> Request {
        let (graph, event) = (self.graph, &self.graph.events()[index]);
        let random = &mut random_for(graph, event);
        let negatives = match &self.negatives {
            Negatives::Uniform(pool, count) => pool.uniform(graph, event, *count, random),
            Negatives::Historical(pool, count, end) => pool.historical(graph, event, *count, *end, random),
            Negatives::All(pool) => pool.all(graph, event, random),
            Negatives::Given(given) => {
                let mut nodes = given.of(index).to_vec();
                random.shuffle(&mut nodes);
                nodes
            }
            Negatives::Pairs(..) => Vec::new(),
        };
        Request { source: event.source, time: event.time, candidates: [vec![event.destination], negatives].concat() }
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
        self.events.len() * (1 + self.negatives_each())
    }

    /// The event's own request, and one for a negative from another source.
    fn requests(&self, index: usize) -> [Request; 2] {
        let own = self.request(self.events[index]);
        let pair = if let Negatives::Pairs(pairs, _) = &self.negatives { pairs[index] } else { None };
        let other = Request {
            source: pair.map_or(own.source, |pair| pair.0),
            time: own.time,
            candidates: pair.map(|pair| pair.1).into_iter().collect(),
        };
        [own, other]
    }

    /// Leaves out an event without a negative, as when its source goes to every destination at once.
    pub(crate) fn outcomes(
        &self,
        scorer: &mut dyn LinkScorer,
        stage: &str,
        progress: &dyn Progress,
    ) -> Result<Vec<Outcome>> {
        progress.start(stage, self.events.len() as u64);
        let at_once = if scorer.is_slow() { 1 } else { (CANDIDATES_AT_ONCE / (1 + self.negatives_each())).max(1) };
        let threshold = scorer.threshold();
        let mut outcomes = Vec::with_capacity(self.events.len());
        for (events, first) in self.events.chunks(at_once).zip((0..).step_by(at_once)) {
            let requests: Vec<_> =
                (first..first + events.len()).into_par_iter().flat_map_iter(|index| self.requests(index)).collect();
            let asked: Vec<Event> = events.iter().flat_map(|&event| [self.graph.events()[event]; 2]).collect();
            for (&event, scores) in events.iter().zip(scorer.score_events(&requests, &asked)?.chunks(2)) {
                let (Event { source, destination, time, .. }, scores) = (self.graph.events()[event], scores.concat());
                outcomes.extend(scores.get(1).map(|&negative| Outcome {
                    rank: rank(scores[0], &scores[1..]),
                    positive: scores[0] - threshold,
                    negative: negative - threshold,
                    repeated: self.graph.before(time).has_met(source, destination),
                    inductive: ![source, destination].iter().all(|&node| scorer.was_trained_on(node)),
                    tail: has_tail(self.graph, time, [source, destination]),
                    new: [source, destination].map(|node| self.graph.before(time).history(node).is_empty()),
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
