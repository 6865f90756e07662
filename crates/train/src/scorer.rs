//! The one path by which training, evaluation and prediction ask a model.

use std::ops::Range;

use anyhow::{Result, ensure};
use cross_common::Progress;
use cross_data::Pair;
use cross_graph::{Event, NodeId, Time};
use cross_models::{Batch, Memo, Model, Query, State};
use cross_nn::{Device, Matrix, Pass};
use rayon::prelude::*;

use crate::{Horizon, Scene};

/// Long jobs hold about this many candidates at a time.
pub(crate) const CANDIDATES_AT_ONCE: usize = 50_000;

/// Scoring keeps nothing for a backward pass, and shares more among its candidates.
const SCORING_BATCH_FACTOR: usize = 4;
/// A GPU wants far more work at a time than fits a core's cache.
const GPU_BATCH_FACTOR: usize = 32;

pub(crate) const DIVERGED: &str = "the model gave a score that is not a number: its weights have diverged";

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub source: NodeId,
    pub time: Time,
    pub candidates: Vec<NodeId>,
}

impl Request {
    /// The event's own pair.
    pub fn of(event: &Event) -> Request {
        Request { source: event.source, time: event.time, candidates: vec![event.destination] }
    }

    /// The distinct candidates in order of id, so that a model cannot tell which was listed first.
    pub(crate) fn distinct(&self) -> Vec<NodeId> {
        let mut candidates = self.candidates.clone();
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    /// The place of each candidate among `distinct`.
    pub(crate) fn places(&self, distinct: &[NodeId]) -> impl Iterator<Item = usize> {
        self.candidates.iter().map(|candidate| distinct.partition_point(|other| other < candidate))
    }
}

/// A model on a scene. For a stateful model it replays the stream, so asking in time order is fastest. It remembers
/// some of its work, so scoring needs a new one once the weights have changed.
pub struct Scorer<'a> {
    pub(crate) model: &'a dyn Model,
    pub(crate) scene: &'a Scene,
    pub(crate) device: &'a Device,
    stage: usize,
    horizon: Horizon,
    state: Option<State>,
    /// The events that `state` has taken in.
    committed: usize,
    memo: Memo,
}

impl<'a> Scorer<'a> {
    pub fn new(model: &'a dyn Model, scene: &'a Scene, device: &'a Device) -> Scorer<'a> {
        let state = model.stateful().map(|stateful| stateful.start());
        Scorer {
            model,
            scene,
            device,
            stage: model.stages().len() - 1,
            horizon: Horizon::Open,
            state,
            committed: 0,
            memo: Memo::default(),
        }
    }

    pub(crate) fn at_stage(self, stage: usize) -> Scorer<'a> {
        Scorer { stage, ..self }
    }

    pub fn within(self, horizon: Horizon) -> Scorer<'a> {
        Scorer { horizon, ..self }
    }

    /// The logits of each request's candidates. Memory does not grow with their number, beyond the result itself.
    pub fn score(&mut self, requests: &[Request]) -> Result<Vec<Vec<f32>>> {
        self.by_commit(requests, Scorer::score_group)
    }

    /// Hands `answer` the requests that share a commit, in time order, and returns the answers in the order asked.
    fn by_commit<T: Clone>(
        &mut self,
        requests: &[Request],
        answer: impl Fn(&Self, &[&Request]) -> Result<Vec<Vec<T>>>,
    ) -> Result<Vec<Vec<T>>> {
        let mut order: Vec<usize> = (0..requests.len()).collect();
        order.sort_by_key(|&place| requests[place].time);
        let mut scores = vec![Vec::new(); requests.len()];
        let mut rest = &order[..];
        while !rest.is_empty() {
            let (now, later) = rest.split_at(self.advance(rest.iter().map(|&place| requests[place].time))?);
            let group: Vec<&Request> = now.iter().map(|&place| &requests[place]).collect();
            now.iter().zip(answer(self, &group)?).for_each(|(&place, found)| scores[place] = found);
            rest = later;
        }
        Ok(scores)
    }

    /// A logit for each pair, in the order given. Pairs with one source and time share their work.
    pub fn score_pairs(&mut self, pairs: &[Pair], progress: &dyn Progress) -> Result<Vec<f32>> {
        let mut order: Vec<usize> = (0..pairs.len()).collect();
        let key = |&place: &usize| (pairs[place].time, pairs[place].source);
        order.sort_by_key(key);
        let mut scores = vec![0.0; pairs.len()];
        progress.start("Scoring", pairs.len() as u64);
        for places in order.chunks(CANDIDATES_AT_ONCE) {
            let request = |same: &[usize]| {
                let (time, source) = key(&same[0]);
                Request { source, time, candidates: same.iter().map(|&place| pairs[place].destination).collect() }
            };
            let requests: Vec<_> = places.chunk_by(|a, b| key(a) == key(b)).map(request).collect();
            places.iter().zip(self.score(&requests)?.concat()).for_each(|(&place, score)| scores[place] = score);
            progress.advance(places.len() as u64);
        }
        Ok(scores)
    }

    /// The row that `read` gives each candidate of each request, end to end.
    pub(crate) fn rows(
        &mut self,
        requests: &[Request],
        read: impl Fn(&Batch) -> cross_nn::Result<Matrix> + Sync,
        stage: &str,
        progress: &dyn Progress,
    ) -> Result<Vec<Vec<f32>>> {
        progress.start(stage, requests.len() as u64);
        let rows = self.by_commit(requests, |scorer, group| {
            let of_some = |requests: &[&Request]| {
                let queries: Vec<_> =
                    requests.iter().map(|request| scorer.query(request, request.candidates.clone())).collect();
                let output = read(&scorer.remembering_batch(&queries))?;
                let values = output.to_vec()?;
                ensure!(values.iter().all(|value| value.is_finite()), DIVERGED);
                let mut rows = values.chunks(output.cols()).map(<[f32]>::to_vec);
                progress.advance(requests.len() as u64);
                Ok(requests.iter().map(|request| rows.by_ref().take(request.candidates.len()).collect()).collect())
            };
            Ok(group.par_chunks(scorer.micro_batch()).map(of_some).collect::<Result<Vec<Vec<Vec<_>>>>>()?.concat())
        })?;
        Ok(rows.into_iter().flatten().collect())
    }

    /// Brings the state to its last commit before the first of `times`, and says how many of them share that commit.
    pub(crate) fn advance(&mut self, times: impl ExactSizeIterator<Item = Time>) -> Result<usize> {
        let (count, graph, horizon) = (times.len(), &self.scene.graph, self.horizon);
        let mut times = times.map(|time| horizon.at(graph, time));
        let (Some(stateful), Some(state), Some(now)) = (self.model.stateful(), &mut self.state, times.next()) else {
            return Ok(count);
        };
        if self.committed > graph.count_before(now) {
            (*state, self.committed, self.memo) = (stateful.start(), 0, Memo::default());
        }
        loop {
            let next_commit =
                graph.events().get(self.committed + stateful.commit_every() - 1).map_or(Time::MAX, |event| event.time);
            if next_commit >= now {
                return Ok(1 + times.take_while(|&time| time <= next_commit).count());
            }
            let past = graph.before(next_commit.next());
            stateful.commit(state, &Pass::inference(self.device), self.scene.inputs(), past, self.committed)?;
            (self.committed, self.memo) = (past.events().len(), Memo::default());
        }
    }

    pub(crate) fn micro_batch(&self) -> usize {
        self.model.micro_batch() * if self.device.is_cpu() { 1 } else { GPU_BATCH_FACTOR }
    }

    pub(crate) fn query(&self, request: &Request, candidates: Vec<NodeId>) -> Query<'a> {
        let graph = &self.scene.graph;
        Query {
            past: graph.lagging(request.time, self.horizon.at(graph, request.time)),
            source: request.source,
            candidates,
        }
    }

    /// The queries must share the commit that [`Scorer::advance`] last stopped at.
    pub(crate) fn batch<'b>(&'b self, pass: Pass, queries: &'b [Query<'b>]) -> Batch<'b> {
        Batch { state: self.state.as_ref(), stage: self.stage, ..Batch::new(pass, queries, self.scene.inputs()) }
    }

    fn remembering_batch<'b>(&'b self, queries: &'b [Query<'b>]) -> Batch<'b> {
        Batch { memo: Some(&self.memo), ..self.batch(Pass::inference(self.device), queries) }
    }

    fn score_group(&self, requests: &[&Request]) -> Result<Vec<Vec<f32>>> {
        let (distinct, most): (Vec<_>, _) = (
            requests.par_iter().map(|request| request.distinct()).collect(),
            SCORING_BATCH_FACTOR * self.micro_batch(),
        );
        // A query is cut only if it is too large alone, since its pieces repeat the work on the source.
        let mut batches: Vec<Vec<(usize, Range<usize>)>> = Vec::new();
        let mut room = 0;
        for (request, candidates) in distinct.iter().enumerate().filter(|(_, candidates)| !candidates.is_empty()) {
            let size = candidates.len().div_ceil(candidates.len().div_ceil(most));
            for piece in (0..candidates.len()).step_by(size).map(|start| start..candidates.len().min(start + size)) {
                if piece.len() > room {
                    batches.push(Vec::new());
                    room = most;
                }
                room -= piece.len();
                batches.last_mut().into_iter().for_each(|batch| batch.push((request, piece.clone())));
            }
        }
        let logits = batches.par_iter().with_max_len(1).map(|batch| {
            let query = |(request, piece): &(usize, Range<usize>)| {
                self.query(requests[*request], distinct[*request][piece.clone()].to_vec())
            };
            let queries: Vec<_> = batch.iter().map(query).collect();
            Ok(self.model.score(&self.remembering_batch(&queries))?.to_vec()?)
        });
        let logits = logits.collect::<Result<Vec<_>>>()?.concat();
        ensure!(logits.iter().all(|logit| logit.is_finite()), DIVERGED);
        let mut end = 0;
        let scores = requests.iter().zip(&distinct).map(|(request, distinct)| {
            end += distinct.len();
            request.places(distinct).map(|place| logits[end - distinct.len() + place]).collect()
        });
        Ok(scores.collect())
    }
}
