//! A saved run under an audit.

use anyhow::Result;
use cross_common::{Progress, Silent, ensure_argument};
use cross_data::{Dataset, End};
use cross_eval::{EvalSet, Request, Task};
use cross_graph::{Graph, NO_TYPE, NodeId, Relation, Time};
use cross_ranker::{Catalogue, Message, Normalised, Query};

use super::{Audit, Audited, Run, audit, audited_forecast::AuditedForecast};
use crate::{scoring::PreparedGraph, workspace::Workspace};

/// The wrong destinations that an audited event is scored beside.
const AUDITED_NEGATIVES: usize = 20;

impl Run {
    /// Audits the run at `times` events spread over its [late events](Run::late_events).
    pub fn audit(
        &self,
        workspace: &Workspace,
        dataset: &Dataset,
        times: usize,
        progress: &dyn Progress,
    ) -> Result<Audit> {
        let graph = &dataset.graph;
        ensure_argument!(self.config.task != Task::EdgeText, "an audit compares scores, and this run writes texts");
        let workspace = &workspace.for_dataset(dataset)?;
        if let Some(forecaster) = self.forecaster() {
            return AuditedForecast { run: self, forecaster, workspace, dataset }.audit(times, progress);
        }
        self.temporal_model()?;
        self.ensure_keeps_time()?;
        self.prepare(workspace, graph, progress)?;
        let events = self.late_events(graph);
        anyhow::ensure!(!events.is_empty(), "{} has no event after the run's training period", dataset.name);
        let eval_set = EvalSet::new(dataset, events, Some(times), AUDITED_NEGATIVES);
        let timelines = graph.nodes().timelines();
        // Nodes whose texts are still to change are where a later text would show.
        let with_changing = |mut request: Request| {
            let changing =
                timelines.iter().filter(|(_, timeline)| timeline.changes_after(request.time)).map(|&(node, _)| node);
            request.candidates.extend(changing.take(AUDITED_NEGATIVES));
            request
        };
        // Every other query tells a type, and asks from the other end if the run has learned to.
        let with_relation = |(place, &event): (usize, &usize)| {
            let event_type = Some(graph.event_type(event)).filter(|&own| own != NO_TYPE && place % 2 == 1);
            let relation = Relation { event_type, backward: self.config.protocol.both_ends && place % 4 == 1 };
            with_changing(Request { relation, ..eval_set.request(event) })
        };
        let requests: Vec<_> = eval_set.events().iter().enumerate().map(with_relation).collect();
        let audited = AuditedRun { run: self, workspace, dataset, eval_set: &eval_set };
        let mut audit = audit(&audited, graph, &requests, progress)?;
        if self.config.protocol.query_text {
            audit.check_drafts(dataset);
        }
        if graph.schema().type_count() + graph.schema().event_columns().len() > 0 {
            audit.check_columns(&audited, graph, &requests)?;
        }
        Ok(audit)
    }

    /// A part of the dataset's graph, with the summaries that the cache has for it. One that the cache lacks was not in
    /// the whole graph's chains, so the gap it leaves is found like any other.
    pub(super) fn with_cached_summaries(
        &self,
        workspace: &Workspace,
        dataset: &Dataset,
        graph: &Graph,
    ) -> Result<Graph> {
        let Some(recipe) = &self.manifest.recipe else { return Ok(graph.clone()) };
        // Summaries written elsewhere cannot be made again without the future.
        if recipe.writer.is_given() && graph.events().len() < dataset.graph.events().len() {
            return Ok(graph.clone());
        }
        Ok(graph.with_chains(workspace.summarizer()?.read(graph, recipe)?.0))
    }
}

struct AuditedRun<'a> {
    run: &'a Run,
    workspace: &'a Workspace,
    dataset: &'a Dataset,
    eval_set: &'a EvalSet<'a>,
}

impl AuditedRun<'_> {
    /// The text and the further destinations of the source's first message at the request's time. They are part of the
    /// query, so they stay when the future is cut off.
    fn draft(&self, request: &Request) -> (&str, Vec<NodeId>) {
        let graph = &self.dataset.graph;
        let simultaneous = &graph.events()[graph.count_before(request.time)..graph.count_through(request.time)];
        let message = Message::group(simultaneous).find(|message| message.source == request.source);
        message.map(|message| (graph.texts().get(message.text), message.destinations[1..].to_vec())).unwrap_or_default()
    }
}

impl Audited for AuditedRun<'_> {
    fn summarise(&self, graph: &Graph) -> Result<Graph> {
        self.run.with_cached_summaries(self.workspace, self.dataset, graph)
    }

    fn candidates(&self, time: Time) -> Vec<NodeId> {
        let graph = &self.dataset.graph;
        let events = self.eval_set.events().iter().filter(|&&event| graph.events()[event].time == time);
        let negatives = events.flat_map(|&event| self.eval_set.request(event).candidates.into_iter().skip(1));
        let past = graph.before(time);
        negatives.chain(Catalogue::new(self.dataset, past).eligible(self.dataset, past, End::Destination)).collect()
    }

    fn score(&self, graph: &Graph, batches: &[Vec<Request>]) -> Result<Vec<f32>> {
        let prepared = self.run.prepare_summarised(self.workspace, graph.clone(), &Silent)?;
        let pairs =
            batches.iter().flatten().flat_map(|request| request.candidates.iter().map(move |&node| (request, node)));
        let scores = self.link_scores(&prepared, batches)?.into_iter().zip(pairs);
        scores.map(|(score, (request, node))| Ok(score + self.head_scores(&prepared, request, node)?)).collect()
    }
}

impl AuditedRun<'_> {
    /// The sum of what the run's heads say of one pair, which moves if any of them does.
    fn head_scores(&self, prepared: &PreparedGraph, request: &Request, destination: NodeId) -> Result<f32> {
        let (past, ranker) = (prepared.graph.before(request.time), self.run.ranker(prepared, None));
        let (pair, mut sum) = (Query { destination: Some(destination), ..Query::of(request.source, past) }, 0.0);
        if let Some(head) = ranker.types {
            sum += head.distribution(pair, ranker.context)?.iter().map(|own| own.1).fold(-30.0, f32::max);
        }
        if let Some(head) = ranker.sources {
            sum += head.logits(&mut ranker.prepare_sources(Query::to(destination, past))?, &[request.source])?[0];
        }
        if let Some(head) = &self.run.heads.sessions {
            let query = Query { chosen: self.draft(request).1, ..Query::of(request.source, past) };
            let even = Normalised { scores: vec![0.0], level: 0.0 };
            sum += head.logits(&mut head.scorer.prepare(query, ranker.context), &[destination], &even)?[0];
        }
        Ok(sum)
    }

    fn link_scores(&self, prepared: &PreparedGraph, batches: &[Vec<Request>]) -> Result<Vec<f32>> {
        let mut scorer = self.run.scorer(prepared)?;
        if self.run.takes_drafts() {
            // The head corrects the model's scores, so its own move if those do.
            let index = self.run.message_index(&prepared.graph);
            let mut scorer = self.run.draft_scorer(scorer, &index)?;
            let score = |batch: &Vec<Request>| {
                Ok(scorer.score_drafts(batch, batch.iter().map(|request| self.draft(request)).collect())?.concat())
            };
            return Ok(batches.iter().map(score).collect::<Result<Vec<_>>>()?.concat());
        }
        let score = |batch: &Vec<Request>| match self.run.classifier() {
            Some(classes) => {
                Ok(classes.scores(&mut scorer, batch, "", &Silent)?.iter().map(|scores| scores[0]).collect())
            }
            None => Ok(scorer.score(batch)?.concat()),
        };
        Ok(batches.iter().map(score).collect::<Result<Vec<_>>>()?.concat())
    }
}
