//! Checks the rule of time by experiment: a score at t must not change with anything but the events before t.

use anyhow::Result;
use cross_common::{Progress, Silent, ensure_argument};
use cross_data::Dataset;
use cross_graph::{Graph, NodeId, Random, Time};
use serde::Serialize;

use crate::{Exam, Request, Run, Task, Workspace};

/// Rounding differs between batches on a GPU. On the CPU the scores are the same to the last bit.
const TOLERANCE: f32 = 1e-4;
const NEGATIVES: usize = 20;

/// A way from events to scores.
pub trait Audited {
    /// `graph` with the summaries that it would be given.
    fn summarise(&self, graph: &Graph) -> Result<Graph>;

    /// The scores of each batch, asked one after another, end to end.
    fn score(&self, graph: &Graph, batches: &[Vec<Request>]) -> Result<Vec<f32>>;
}

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub about: &'static str,
    pub compared: usize,
    pub differing: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Audit {
    pub passed: bool,
    pub checks: [Check; 4],
}

impl Check {
    fn new(name: &'static str, about: &'static str) -> Check {
        Check { name, about, compared: 0, differing: 0 }
    }

    fn count(&mut self, agreements: impl Iterator<Item = bool>) {
        for agrees in agreements {
            self.compared += 1;
            self.differing += usize::from(!agrees);
        }
    }

    fn compare(&mut self, expected: impl IntoIterator<Item = f32>, found: Vec<f32>) {
        self.count(expected.into_iter().zip(found).map(|(a, b)| (a - b).abs() <= TOLERANCE * a.abs().max(1.0)));
    }
}

fn visible_chain(graph: &Graph, node: NodeId, time: Time) -> impl Iterator<Item = (Time, &str)> {
    let chain = graph.chains().of(node).iter().take_while(move |summary| summary.time < time);
    chain.map(|summary| (summary.time, graph.chains().texts().get(summary.text)))
}

/// Cuts off the future at the time of each request in turn. Each request needs a candidate.
pub fn audit(audited: &dyn Audited, graph: &Graph, requests: &[Request], progress: &dyn Progress) -> Result<Audit> {
    let mut summaries = Check::new("summaries", "the same ones exist before a time once its future is cut off");
    let mut future = Check::new("future", "scores stay the same once the events from their time on are cut off");
    let mut order = Check::new("order", "scores stay the same when queries and candidates are reordered");
    let mut alone = Check::new("alone", "a pair scores the same alone, and after queries about later times");
    progress.start("Auditing", requests.len() as u64 + 1);
    let whole = audited.summarise(graph)?;
    let scores = audited.score(&whole, &[requests.to_vec()])?;
    let mut rest = &scores[..];
    let expected: Vec<&[f32]> =
        requests.iter().filter_map(|request| rest.split_off(..request.candidates.len())).collect();

    let mut places: Vec<usize> = (0..requests.len()).collect();
    Random::new(0).shuffle(&mut places);
    let reversed = |&place: &usize| Request {
        candidates: requests[place].candidates.iter().rev().copied().collect(),
        ..requests[place]
    };
    let batches: Vec<_> = places.chunks(3).map(|batch| batch.iter().map(reversed).collect()).collect();
    order.compare(
        places.iter().flat_map(|&place| expected[place].iter().rev().copied()),
        audited.score(&whole, &batches)?,
    );

    let pairs = (0..requests.len())
        .rev()
        .flat_map(|place| (0..requests[place].candidates.len().min(2)).map(move |rank| (place, rank)));
    let single = |(place, rank): (usize, usize)| {
        vec![Request { candidates: vec![requests[place].candidates[rank]], ..requests[place] }]
    };
    let found = audited.score(&whole, &pairs.clone().map(single).collect::<Vec<_>>())?;
    alone.compare(pairs.map(|(place, rank)| expected[place][rank]), found);
    progress.advance(1);

    for (request, expected) in requests.iter().zip(expected) {
        let cut = audited.summarise(&graph.filter(|event| event.time < request.time))?;
        let chains = |node| [&whole, &cut].map(|graph| visible_chain(graph, node, request.time).collect::<Vec<_>>());
        let chains = (0..graph.nodes().len() as NodeId).map(chains).filter(|[a, b]| !a.is_empty() || !b.is_empty());
        summaries.count(chains.map(|[a, b]| a == b));
        // Other summaries are a leak already, and scoring with them would mean embedding them all.
        if summaries.differing == 0 {
            future.compare(expected.iter().copied(), audited.score(&cut, &[vec![request.clone()]])?);
        }
        progress.advance(1);
    }
    let checks = [summaries, future, order, alone];
    Ok(Audit { passed: checks.iter().all(|check| check.differing == 0), checks })
}

struct AuditedRun<'a>(&'a Run, &'a Workspace, &'a Graph);

impl Audited for AuditedRun<'_> {
    /// A summary that the cache lacks was not in the whole graph's chains, so the gap it leaves is found like any other.
    fn summarise(&self, graph: &Graph) -> Result<Graph> {
        let Some(recipe) = &self.0.manifest.recipe else { return Ok(graph.clone()) };
        // Summaries written elsewhere cannot be made again without the future.
        if recipe.writer.is_given() && graph.events().len() < self.2.events().len() {
            return Ok(graph.clone());
        }
        Ok(graph.with_chains(self.1.cached_summaries(graph, recipe)?.0))
    }

    fn score(&self, graph: &Graph, batches: &[Vec<Request>]) -> Result<Vec<f32>> {
        let scene = self.0.scene_of(self.1, graph.clone(), &Silent)?;
        let mut scorer = self.0.scorer(&scene)?;
        let score = |batch: &Vec<Request>| match self.0.classifier() {
            Some(classes) => {
                Ok(classes.scores(&mut scorer, batch, "", &Silent)?.iter().map(|scores| scores[0]).collect())
            }
            None => Ok(scorer.score(batch)?.concat()),
        };
        Ok(batches.iter().map(score).collect::<Result<Vec<_>>>()?.concat())
    }
}

impl Run {
    /// Audits the run at `times` events spread over the validation and test periods.
    pub fn audit(
        &self,
        workspace: &Workspace,
        dataset: &Dataset,
        times: usize,
        progress: &dyn Progress,
    ) -> Result<Audit> {
        let graph = &dataset.graph;
        ensure_argument!(self.config.task != Task::EdgeText, "an audit compares scores, and this run writes texts");
        self.temporal_model()?;
        self.scene(workspace, graph, progress)?;
        let events = self.manifest.periods.training(graph).end..graph.events().len();
        anyhow::ensure!(!events.is_empty(), "{} has no event after the run's training period", dataset.name);
        let exam = Exam::new(dataset, events, Some(times), NEGATIVES);
        let requests: Vec<_> = exam.events().iter().map(|&event| exam.request(event)).collect();
        audit(&AuditedRun(self, workspace, graph), graph, &requests, progress)
    }
}
