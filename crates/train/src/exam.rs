//! Fixed queries with their negatives, the same for every model.

use std::ops::Range;

use anyhow::{Context, Result};
use cross_data::Dataset;
use cross_graph::{Graph, NodeId, Random};
use cross_text::Progress;
use rayon::prelude::*;

use crate::{
    Breakdown, Outcome, Request, Scorer,
    metrics::rank,
    negatives::Pool,
    protocol::{random_for, sample},
    scorer::CANDIDATES_AT_ONCE,
};

pub struct Exam<'a> {
    graph: &'a Graph,
    events: Vec<usize>,
    pool: Pool,
    negatives: usize,
    fixed_negatives: Option<&'a [NodeId]>,
    against_all: bool,
}

impl<'a> Exam<'a> {
    /// At most `most` of the `events`, each against destinations seen by the last of them.
    pub fn new(dataset: &'a Dataset, events: Range<usize>, most: Option<usize>, negatives: usize) -> Exam<'a> {
        let (graph, fixed_negatives) = (&dataset.graph, dataset.negatives.as_deref());
        let pool = Pool::of(graph, events.end);
        Exam {
            graph,
            pool,
            negatives,
            fixed_negatives,
            against_all: false,
            events: sample(events, most.unwrap_or(usize::MAX), &mut Random::new(0)),
        }
    }

    /// The same events against every one of those destinations.
    pub fn against_all(self) -> Exam<'a> {
        Exam { against_all: true, fixed_negatives: None, negatives: self.pool.len(), ..self }
    }

    /// An event's true destination, then its negatives.
    pub fn request(&self, event: usize) -> Request {
        let (fixed, event) =
            (self.fixed_negatives.map(|negatives| vec![negatives[event]]), &self.graph.events()[event]);
        let mut random = random_for(self.graph, event);
        let drawn = || match self.against_all {
            true => self.pool.all(self.graph, event, &mut random),
            false => self.pool.uniform(self.graph, event, self.negatives, &mut random),
        };
        let candidates = [vec![event.destination], fixed.unwrap_or_else(drawn)].concat();
        Request { source: event.source, time: event.time, candidates }
    }

    pub fn events(&self) -> &[usize] {
        &self.events
    }

    pub(crate) fn candidates(&self) -> usize {
        self.events.len() * (1 + self.negatives)
    }

    /// Leaves out an event whose source goes to every destination at once, since nothing is wrong there.
    pub fn take(&self, scorer: &mut Scorer, stage: &str, progress: &dyn Progress) -> Result<(Breakdown, Vec<Outcome>)> {
        progress.start(stage, self.events.len() as u64);
        let mut outcomes = Vec::with_capacity(self.events.len());
        for events in self.events.chunks((CANDIDATES_AT_ONCE / self.negatives).max(1)) {
            let requests = events.par_iter().map(|&event| self.request(event));
            let requests: Vec<Request> = requests.filter(|request| request.candidates.len() > 1).collect();
            for (request, scores) in requests.iter().zip(scorer.score(&requests)?) {
                let ends = [request.source, request.candidates[0]];
                outcomes.push(Outcome {
                    rank: rank(scores[0], &scores[1..]),
                    positive: scores[0],
                    negative: scores[1],
                    repeated: self.graph.before(request.time).has_met(ends[0], ends[1]),
                    inductive: !ends.iter().all(|&node| scorer.scene.was_trained_on(node)),
                });
            }
            progress.advance(events.len() as u64);
        }
        let breakdown = Breakdown::of(&outcomes)
            .context("no event has a wrong destination to be ranked against: the data needs more destinations")?;
        Ok((breakdown, outcomes))
    }
}
