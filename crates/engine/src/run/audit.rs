//! Checks the rule of time by experiment: a score at t must not change with anything but the events before t.

use anyhow::Result;
use cross_common::Progress;
use cross_data::{Dataset, texts_name_destinations};
use cross_eval::Request;
use cross_graph::{Graph, NodeId, Random, Time};
use serde::Serialize;

/// Rounding differs between batches on a GPU. On the CPU the scores are the same to the last bit.
const TOLERANCE: f32 = 1e-4;

const DRAFTS: &str = "drafts";

/// What an audit examines: a way from events to scores.
pub trait Audited {
    /// `graph` with the summaries that it would be given.
    fn summarise(&self, graph: &Graph) -> Result<Graph>;

    /// The nodes that would be offered at this time, as negatives or as predictions.
    fn candidates(&self, _time: Time) -> Vec<NodeId> {
        Vec::new()
    }

    /// The scores of each batch, asked one after another, end to end.
    fn score(&self, graph: &Graph, batches: &[Vec<Request>]) -> Result<Vec<f32>>;
}

/// One property that an audit tests.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// Its short name.
    pub name: &'static str,
    /// The property, in words.
    pub about: &'static str,
    /// The number of comparisons.
    pub compared: usize,
    /// The number of them that broke it.
    pub differing: usize,
}

/// The result of an audit.
#[derive(Clone, Debug, Serialize)]
pub struct Audit {
    /// Whether no comparison broke any property.
    pub passed: bool,
    /// Each property's counts.
    pub checks: Vec<Check>,
}

impl Audit {
    /// Adds the check for a run whose queries carry their events' own texts.
    pub(super) fn check_drafts(&mut self, dataset: &Dataset) {
        let mut drafts = Check::new(DRAFTS, "the events' texts do more than name their destinations");
        drafts.count(std::iter::once(!texts_name_destinations(dataset)));
        self.passed &= drafts.differing == 0;
        self.checks.push(drafts);
    }

    /// Adds the check for a graph whose events have types or columns.
    pub(super) fn check_columns(&mut self, audited: &dyn Audited, graph: &Graph, requests: &[Request]) -> Result<()> {
        let mut columns =
            Check::new("columns", "scores stay the same once an event's own type and columns are blanked");
        let whole = audited.summarise(graph)?;
        for request in requests {
            let (mut blanked, first) = (whole.clone(), whole.count_before(request.time));
            blanked.replace_events_from(first, &whole.events()[first..], &[]);
            let batches = [vec![request.clone()]];
            columns.compare(audited.score(&whole, &batches)?, audited.score(&blanked, &batches)?);
        }
        self.passed &= columns.differing == 0;
        self.checks.push(columns);
        Ok(())
    }

    /// Whether the run's drafts give the answer away.
    pub fn has_telling_drafts(&self) -> bool {
        self.checks.iter().any(|check| check.name == DRAFTS && check.differing > 0)
    }
}

impl Check {
    pub(super) fn new(name: &'static str, about: &'static str) -> Check {
        Check { name, about, compared: 0, differing: 0 }
    }

    pub(super) fn count(&mut self, agreements: impl Iterator<Item = bool>) {
        for agrees in agreements {
            self.compared += 1;
            self.differing += usize::from(!agrees);
        }
    }

    pub(super) fn compare(&mut self, expected: impl IntoIterator<Item = f32>, found: Vec<f32>) {
        self.count(expected.into_iter().zip(found).map(|(a, b)| (a - b).abs() <= TOLERANCE * a.abs().max(1.0)));
    }
}

fn visible_chain(graph: &Graph, node: NodeId, time: Time) -> impl Iterator<Item = (Time, &str)> {
    let chain = graph.chains().of(node).iter().take_while(move |summary| summary.time < time);
    let description = graph.before(time).description(node).map(|text| (time, text));
    chain.map(|summary| (summary.time, graph.chains().texts().get(summary.text))).chain(description)
}

/// Checks that scores do not depend on the future, by cutting it off at the time of each request in turn. Each request
/// needs a candidate.
pub fn audit(audited: &dyn Audited, graph: &Graph, requests: &[Request], progress: &dyn Progress) -> Result<Audit> {
    let mut summaries = Check::new("summaries", "the same ones exist before a time once its future is cut off");
    let mut future = Check::new("future", "scores stay the same once later events and later node texts are cut off");
    let mut births = Check::new("births", "no node is a candidate before it has come to exist");
    let mut order = Check::new("order", "scores stay the same when queries and candidates are reordered");
    let mut alone = Check::new("alone", "a pair scores the same alone, and after queries about later times");
    progress.start("Auditing", requests.len() as u64 + 1);
    let whole = audited.summarise(graph)?;
    let scores = audited.score(&whole, &[requests.to_vec()])?;
    let mut rest = &scores[..];
    let expected: Vec<&[f32]> =
        requests.iter().filter_map(|request| rest.split_off(..request.candidates.len())).collect();

    let mut indices: Vec<usize> = (0..requests.len()).collect();
    Random::new(0).shuffle(&mut indices);
    let reversed = |&index: &usize| Request {
        candidates: requests[index].candidates.iter().rev().copied().collect(),
        ..requests[index]
    };
    let batches: Vec<_> = indices.chunks(3).map(|batch| batch.iter().map(reversed).collect()).collect();
    order.compare(
        indices.iter().flat_map(|&index| expected[index].iter().rev().copied()),
        audited.score(&whole, &batches)?,
    );

    let pairs = (0..requests.len())
        .rev()
        .flat_map(|index| (0..requests[index].candidates.len().min(2)).map(move |rank| (index, rank)));
    let single = |(index, rank): (usize, usize)| {
        vec![Request { candidates: vec![requests[index].candidates[rank]], ..requests[index] }]
    };
    let found = audited.score(&whole, &pairs.clone().map(single).collect::<Vec<_>>())?;
    alone.compare(pairs.map(|(index, rank)| expected[index][rank]), found);
    progress.advance(1);

    for (request, expected) in requests.iter().zip(expected) {
        let cut = audited.summarise(&graph.known_at(request.time))?;
        births.count(
            audited.candidates(request.time).into_iter().map(|node| graph.nodes().exists_at(node, request.time)),
        );
        let chains = |node| [&whole, &cut].map(|graph| visible_chain(graph, node, request.time).collect::<Vec<_>>());
        let chains = (0..graph.nodes().len() as NodeId).map(chains).filter(|[a, b]| !a.is_empty() || !b.is_empty());
        summaries.count(chains.map(|[a, b]| a == b));
        // Other summaries are a leak already, and scoring with them would mean embedding them all.
        if summaries.differing == 0 {
            future.compare(expected.iter().copied(), audited.score(&cut, &[vec![request.clone()]])?);
        }
        progress.advance(1);
    }
    let checks = vec![summaries, future, order, alone, births];
    Ok(Audit { passed: checks.iter().all(|check| check.differing == 0), checks })
}
