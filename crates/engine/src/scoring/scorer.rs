//! The one path by which training, evaluation and prediction ask a model.

use std::{borrow::Cow, ops::Range};

use anyhow::{Result, ensure};
use cross_common::Progress;
use cross_data::Pair;
use cross_eval::{CANDIDATES_AT_ONCE, HistoryCutoff, LinkScorer, Request};
use cross_graph::{NodeId, Time};
use cross_models::{Batch, EmbeddingCache, Model, NodeCache, Query, State};
use cross_nn::{Device, Matrix, Pass};
use cross_ranker::DIVERGED;
use rayon::prelude::*;

use super::prepared_graph::PreparedGraph;
use crate::text::QUESTIONS_AT_ONCE;

/// Scoring keeps nothing for a backward pass, and shares more among its candidates.
const SCORING_BATCH_FACTOR: usize = 4;
/// A GPU wants far more work at a time than fits a core's cache.
const GPU_BATCH_FACTOR: usize = 32;

/// From this many requests for one time on, they share what they find out about their candidates.
const WORTH_SHARING: usize = 8;

/// What a stateful model has made of the stream up to one commit.
#[derive(Clone)]
pub struct ModelState {
    /// `None` for a model without a state.
    state: Option<State>,
    /// The events that `state` has taken in.
    pub(crate) committed: usize,
}

impl ModelState {
    /// The state before any event.
    pub fn start(model: &dyn Model) -> ModelState {
        ModelState { state: model.stateful().map(|stateful| stateful.start()), committed: 0 }
    }
}

/// Asks a model about a graph. Training, evaluation and prediction all go through it. For a stateful model it replays
/// the stream, so asking in time order is fastest. It remembers some of its work, so scoring needs a new one once the
/// weights have changed.
pub struct Scorer<'a> {
    /// The model that is asked.
    pub model: &'a dyn Model,
    /// The graph that it reads.
    pub prepared: &'a PreparedGraph,
    /// Where it computes.
    pub device: &'a Device,
    stage: usize,
    cutoff: HistoryCutoff,
    state: Cow<'a, ModelState>,
    cache: EmbeddingCache,
    /// A time, and what is known of the nodes then from before this scorer was made.
    known: Option<(Time, &'a NodeCache)>,
}

impl<'a> Scorer<'a> {
    /// A scorer at the model's last stage of training, whose queries see all their past.
    pub fn new(model: &'a dyn Model, prepared: &'a PreparedGraph, device: &'a Device) -> Scorer<'a> {
        let state = Cow::Owned(ModelState::start(model));
        Scorer {
            model,
            prepared,
            device,
            stage: model.stages().len() - 1,
            cutoff: HistoryCutoff::Open,
            state,
            cache: EmbeddingCache::default(),
            known: None,
        }
    }

    /// Sets the scorer to another stage of training.
    pub fn at_stage(self, stage: usize) -> Scorer<'a> {
        Scorer { stage, ..self }
    }

    /// Has the scorer go on from a state of this graph. A borrowed one is copied only if it has to advance.
    pub(crate) fn resuming(self, state: Cow<'a, ModelState>) -> Scorer<'a> {
        Scorer { state, ..self }
    }

    /// Has the scorer share its work on the nodes at `time` with others of the same model and graph.
    pub(crate) fn sharing(self, time: Time, nodes: &'a NodeCache) -> Scorer<'a> {
        Scorer { known: Some((time, nodes)), ..self }
    }

    /// The state at the last commit before `time`.
    pub(crate) fn into_state_at(mut self, time: Time) -> Result<Cow<'a, ModelState>> {
        self.advance([time].into_iter())?;
        Ok(self.state)
    }

    /// Lets the scorer's queries see the past only up to `cutoff`.
    pub fn within(self, cutoff: HistoryCutoff) -> Scorer<'a> {
        Scorer { cutoff, cache: EmbeddingCache::default(), known: None, ..self }
    }

    /// How much of the past its queries see.
    pub fn cutoff(&self) -> HistoryCutoff {
        self.cutoff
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
        order.sort_by_key(|&index| requests[index].time);
        let mut scores = vec![Vec::new(); requests.len()];
        let mut rest = &order[..];
        while !rest.is_empty() {
            let (now, later) = rest.split_at(self.advance(rest.iter().map(|&index| requests[index].time))?);
            let group: Vec<&Request> = now.iter().map(|&index| &requests[index]).collect();
            now.iter().zip(answer(self, &group)?).for_each(|(&index, found)| scores[index] = found);
            rest = later;
        }
        Ok(scores)
    }

    /// A logit for each pair, in the order given. Pairs with one source and time share their work.
    pub fn score_pairs(&mut self, pairs: &[Pair], progress: &dyn Progress) -> Result<Vec<f32>> {
        let mut order: Vec<usize> = (0..pairs.len()).collect();
        let key = |&index: &usize| (pairs[index].time, pairs[index].source);
        order.sort_by_key(key);
        let mut scores = vec![0.0; pairs.len()];
        progress.start("Scoring", pairs.len() as u64);
        for indices in order.chunks(CANDIDATES_AT_ONCE) {
            let request = |same: &[usize]| {
                let (time, source) = key(&same[0]);
                Request::new(source, time, same.iter().map(|&index| pairs[index].destination).collect())
            };
            let requests: Vec<_> = indices.chunk_by(|a, b| key(a) == key(b)).map(request).collect();
            indices.iter().zip(self.score(&requests)?.concat()).for_each(|(&index, score)| scores[index] = score);
            progress.advance(indices.len() as u64);
        }
        Ok(scores)
    }

    /// Has the language model write a text for each candidate of each request.
    pub fn write(&self, requests: &[Request], progress: &dyn Progress) -> Result<Vec<String>> {
        let (questions, mut texts) = (self.prepared.llm()?, Vec::new());
        progress.start("Writing", requests.len() as u64);
        for requests in requests.chunks(QUESTIONS_AT_ONCE) {
            let queries: Vec<_> =
                requests.iter().map(|request| self.query(request, request.candidates.clone())).collect();
            texts.extend(questions.ask(&queries)?);
            progress.advance(requests.len() as u64);
        }
        Ok(texts)
    }

    /// The row that `read` gives each candidate of each request, end to end.
    pub fn rows(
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
    pub fn advance(&mut self, times: impl ExactSizeIterator<Item = Time>) -> Result<usize> {
        let (count, graph, cutoff) = (times.len(), &self.prepared.graph, self.cutoff);
        let mut times = times.map(|time| cutoff.at(graph, time));
        let (Some(stateful), Some(now)) = (self.model.stateful(), times.next()) else { return Ok(count) };
        if self.state.committed > graph.count_before(now) {
            self.state = Cow::Owned(ModelState::start(self.model));
            self.cache = EmbeddingCache::default();
        }
        loop {
            let last = graph.events().get(self.state.committed + stateful.commit_every() - 1);
            let next_commit = last.map_or(Time::MAX, |event| event.time);
            if next_commit >= now {
                return Ok(1 + times.take_while(|&time| time <= next_commit).count());
            }
            let past = graph.before(next_commit.next());
            let ModelState { state, committed } = self.state.to_mut();
            let state = state.get_or_insert_with(|| stateful.start());
            stateful.commit(state, &Pass::inference(self.device), self.prepared.inputs(), past, *committed)?;
            *committed = past.events().len();
            self.cache = EmbeddingCache::default();
        }
    }

    /// The number of pairs that one thread takes at a time.
    pub fn micro_batch(&self) -> usize {
        self.model.micro_batch() * if self.device.is_cpu() { 1 } else { GPU_BATCH_FACTOR }
    }

    /// A request as the model gets it, with a view of its past and these candidates.
    pub fn query(&self, request: &Request, candidates: Vec<NodeId>) -> Query<'a> {
        let Request { source, time, relation, .. } = *request;
        Query { past: self.cutoff.past(&self.prepared.graph, source, time), source, relation, candidates }
    }

    /// The queries with the model's state and inputs. The queries must share the commit that [`Scorer::advance`] last
    /// stopped at.
    pub fn batch<'b>(&'b self, pass: Pass, queries: &'b [Query<'b>]) -> Batch<'b> {
        Batch {
            state: self.state.state.as_ref(),
            stage: self.stage,
            ..Batch::new(pass, queries, self.prepared.inputs())
        }
    }

    fn remembering_batch<'b>(&'b self, queries: &'b [Query<'b>]) -> Batch<'b> {
        let cache = Some(&self.cache).filter(|_| !self.cutoff.is_private());
        Batch { cache, ..self.batch(Pass::inference(self.device), queries) }
    }

    /// Scores requests that share a commit, and are in time order.
    fn score_group(&self, requests: &[&Request]) -> Result<Vec<Vec<f32>>> {
        let known = |time| self.known.filter(|&(own, _)| own == time).map(|(_, nodes)| nodes);
        // A stretch is either one time whose requests share a cache, or any times between two such.
        let mut stretches: Vec<(Range<usize>, bool)> = Vec::new();
        for same in requests.chunk_by(|a, b| a.time == b.time) {
            let is_shared =
                same.len() >= WORTH_SHARING && !self.cutoff.has_private_candidates() || known(same[0].time).is_some();
            let start = stretches.last().map_or(0, |(last, _)| last.end);
            match stretches.last_mut() {
                Some((last, false)) if !is_shared => last.end += same.len(),
                _ => stretches.push((start..start + same.len(), is_shared)),
            }
        }
        let scores = stretches.into_par_iter().map(|(stretch, is_shared)| {
            let (requests, fresh) = (&requests[stretch], NodeCache::default());
            self.score_stretch(requests, is_shared.then(|| known(requests[0].time).unwrap_or(&fresh)))
        });
        Ok(scores.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn score_stretch(&self, requests: &[&Request], nodes: Option<&NodeCache>) -> Result<Vec<Vec<f32>>> {
        let (distinct, max): (Vec<_>, _) = (
            requests.par_iter().map(|request| request.distinct()).collect(),
            SCORING_BATCH_FACTOR * self.micro_batch(),
        );
        // A query is cut only if it is too large alone, since its pieces repeat the work on the source.
        let mut batches: Vec<Vec<(usize, Range<usize>)>> = Vec::new();
        let mut room = 0;
        for (request, candidates) in distinct.iter().enumerate().filter(|(_, candidates)| !candidates.is_empty()) {
            let size = candidates.len().div_ceil(candidates.len().div_ceil(max));
            for piece in (0..candidates.len()).step_by(size).map(|start| start..candidates.len().min(start + size)) {
                if piece.len() > room {
                    batches.push(Vec::new());
                    room = max;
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
            Ok(self.model.score(&Batch { nodes, ..self.remembering_batch(&queries) })?.to_vec()?)
        });
        let logits = logits.collect::<Result<Vec<_>>>()?.concat();
        ensure!(logits.iter().all(|logit| logit.is_finite()), DIVERGED);
        let mut end = 0;
        let scores = requests.iter().zip(&distinct).map(|(request, distinct)| {
            end += distinct.len();
            request.indices(distinct).map(|index| logits[end - distinct.len() + index]).collect()
        });
        Ok(scores.collect())
    }
}

impl LinkScorer for Scorer<'_> {
    fn score(&mut self, requests: &[Request]) -> Result<Vec<Vec<f32>>> {
        Scorer::score(self, requests)
    }

    fn reads_type(&self) -> bool {
        self.model.reads_type()
    }

    fn was_trained_on(&self, node: NodeId) -> bool {
        self.prepared.was_trained_on(node)
    }

    fn is_slow(&self) -> bool {
        self.prepared.llm.is_some()
    }
}
