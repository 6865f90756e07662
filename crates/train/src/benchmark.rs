//! A protocol's data and queries for a model that is trained elsewhere, and our metrics of its scores.

use anyhow::Result;
use cross_common::{Progress, Silent, ensure_argument};
use cross_data::{
    ArrayRef, Dataset, RecordBatch, arrow_array::Float64Array, batch, count_array, flag_array, text_array, vector_array,
};
use cross_engine::{Config, PreparedGraph, Workspace, id_columns};
use cross_eval::{Breakdown, Evaluator, LinkScorer, Request, Task};
use cross_graph::{NO_TEXT, NodeId, TextId, Time};
use cross_models::{TextKind, TextVectors};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::experiment::{Experiment, Setup};

/// A dataset under a protocol, with its summaries and text vectors.
///
/// In its tables a node is its row in [`Benchmark::nodes`], a text is its row in [`Benchmark::texts`], and a time counts
/// from the first event. A float cannot tell all times apart, so what a row may see is also given exactly, as `history`:
/// a number of the first events.
pub struct Benchmark {
    dataset: Dataset,
    config: Config,
    setup: Setup,
    reads_future: bool,
}

/// A period that has fixed queries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QueryPeriod {
    /// For choosing a model.
    Validation,
    /// For the figures that are reported.
    Test,
}

/// The figures of scores that were made elsewhere. They compare with those of a run that has the same fingerprints.
#[derive(Clone, Debug, Serialize)]
pub struct BenchmarkResults {
    /// The dataset's fingerprint.
    pub data_fingerprint: String,
    /// The protocol's fingerprint.
    pub protocol_fingerprint: String,
    /// Whether the protocol or the summaries' schedule reads the future.
    pub reads_future: bool,
    /// The metrics, of all queries and of each kind.
    #[serde(flatten)]
    pub metrics: Breakdown,
}

/// Stands in for the model: `answer` gives the scores of each request's distinct candidates, in order of id.
struct StandIn<'a, F> {
    prepared: &'a PreparedGraph,
    answer: F,
}

impl<F: FnMut(&Request, &[NodeId]) -> Vec<f32>> LinkScorer for StandIn<'_, F> {
    fn score(&mut self, requests: &[Request]) -> Result<Vec<Vec<f32>>> {
        let score = |request: &Request| {
            let distinct = request.distinct();
            let scores = if distinct.is_empty() { Vec::new() } else { (self.answer)(request, &distinct) };
            request.indices(&distinct).map(|index| scores[index]).collect()
        };
        Ok(requests.iter().map(score).collect())
    }

    fn was_trained_on(&self, node: NodeId) -> bool {
        self.prepared.was_trained_on(node)
    }
}

fn index_array(indices: impl IntoIterator<Item = u32>) -> ArrayRef {
    count_array(indices.into_iter().map(|index| index as usize))
}

/// The column `vector`, unless the texts have none.
fn vectors(prepared: &PreparedGraph, kind: TextKind, texts: impl Iterator<Item = TextId>) -> Option<(&str, ArrayRef)> {
    let steps = texts.flat_map(|text| prepared.vector(kind, text));
    let values: Vec<f32> = steps.map(|&step| f32::from(step) / f32::from(i16::MAX)).collect();
    (prepared.width() > 0).then(|| ("vector", vector_array(&values, prepared.width())))
}

impl Benchmark {
    /// Makes the summaries and vectors that a run of this config would read.
    pub fn new(workspace: &Workspace, dataset: Dataset, config: Config, progress: &dyn Progress) -> Result<Benchmark> {
        ensure_argument!(
            config.task == Task::Link && config.model.family().is_none(),
            "a benchmark is of links in a temporal graph"
        );
        ensure_argument!(
            !config.protocol.query_type && !config.protocol.both_ends,
            "a benchmark's queries have no type and no direction, so the protocol {} is not for it",
            config.protocol.name
        );
        let dataset = config.protocol.restated(&dataset).into_owned();
        let experiment = Experiment::new(workspace, &dataset, config)?;
        let setup = experiment.setup(progress)?;
        let reads_future = experiment.recipe.as_ref().is_some_and(|recipe| recipe.schedule.reads_future());
        if reads_future {
            progress.note("The summaries are on a schedule that reads the future, so they are not leak-free.");
        }
        if experiment.recipe.as_ref().is_some_and(|recipe| recipe.describes()) {
            progress.note("A benchmark holds the nodes' own texts and their chains, and not their descriptions.");
        }
        let reads_future = reads_future || experiment.config.protocol.reads_future();
        Ok(Benchmark { config: experiment.config, dataset, setup, reads_future })
    }

    /// Each node's `id`, and whether training has `seen` it.
    pub fn nodes(&self) -> RecordBatch {
        let nodes = Vec::from_iter(0..self.dataset.graph.nodes().len() as NodeId);
        let seen = ("seen", flag_array(self.setup.prepared.seen_in_training()));
        batch(id_columns(&self.dataset, &nodes).into_iter().chain([seen]))
    }

    /// The events in order of time, each with its `period`: `training`, `validation`, `test`, or `hidden` for one of the
    /// training period that the protocol keeps from training.
    pub fn events(&self) -> RecordBatch {
        let graph = &self.dataset.graph;
        let split = self.setup.split;
        let hidden = self.config.protocol.hidden(graph, split);
        let each = || graph.events().iter();
        let periods = each().map(|event| match event.time {
            time if time > split.validation_end => "test",
            time if time > split.training_end => "validation",
            _ if hidden[event.source as usize] || hidden[event.destination as usize] => "hidden",
            _ => "training",
        });
        batch([
            ("source", index_array(each().map(|event| event.source))),
            ("destination", index_array(each().map(|event| event.destination))),
            ("time", self.time_array(each().map(|event| event.time))),
            ("history", count_array(each().map(|event| graph.count_before(event.time)))),
            ("text", index_array(each().map(|event| event.text))),
            ("period", text_array(periods)),
        ])
    }

    /// The distinct texts of events and nodes, each with its `vector`. A dataset with features has those, and no texts.
    pub fn texts(&self) -> RecordBatch {
        let prepared = &self.setup.prepared;
        let graph = &self.dataset.graph;
        let has_features = graph.features().width() > 0;
        let count = if has_features { graph.features().rows() } else { graph.texts().len() } as TextId;
        let texts = text_array((0..count).map(|text| if has_features { "" } else { graph.texts().get(text) }));
        batch([("text", texts)].into_iter().chain(vectors(prepared, TextKind::Event, 0..count)))
    }

    /// The nodes' own texts, each with the `time` from which it counts: minus infinity if it always has.
    pub fn node_texts(&self) -> RecordBatch {
        let nodes = self.dataset.graph.nodes();
        let mut rows = Vec::new();
        for node in 0..nodes.len() as NodeId {
            let timeline = nodes.timeline(node).cloned().unwrap_or_default();
            let mut times = vec![timeline.birth.unwrap_or(Time::MIN)];
            times.extend(timeline.texts.iter().map(|&(time, _)| time).filter(|&time| Some(time) > timeline.birth));
            let texts = times.into_iter().map(|time| (node, time, nodes.text_at(node, time)));
            rows.extend(texts.filter(|&(_, time, text)| text != NO_TEXT || time > Time::MIN));
        }
        batch([
            ("node", index_array(rows.iter().map(|row| row.0))),
            ("time", self.time_array(rows.iter().map(|row| row.1))),
            ("text", index_array(rows.iter().map(|row| row.2))),
        ])
    }

    /// The chains of summaries, by node and then by time. One may be read by a row whose `history` is at least its own.
    /// Summaries `for_training` have read no event that the protocol hides.
    pub fn summaries(&self, for_training: bool) -> RecordBatch {
        let Setup { prepared, reduced, .. } = &self.setup;
        let prepared = reduced.as_ref().filter(|_| for_training).unwrap_or(prepared);
        let chains = prepared.graph.chains();
        let end = if for_training { self.setup.split.training_end } else { Time::MAX };
        let each = || {
            let nodes = 0..prepared.graph.nodes().len() as NodeId;
            let all = nodes.flat_map(|node| chains.of(node).iter().map(move |summary| (node, summary)));
            all.filter(|(_, summary)| summary.time <= end)
        };
        let columns = [
            ("node", index_array(each().map(|(node, _)| node))),
            ("time", self.time_array(each().map(|(_, summary)| summary.time))),
            ("history", count_array(each().map(|(_, summary)| self.dataset.graph.count_through(summary.time)))),
            ("text", text_array(each().map(|(_, summary)| chains.texts().get(summary.text)))),
        ];
        batch(columns.into_iter().chain(vectors(prepared, TextKind::Summary, each().map(|(_, summary)| summary.text))))
    }

    /// A row for each candidate of each `query`. A query's candidates are in order of node, so none shows as the true one.
    pub fn queries(&self, period: QueryPeriod) -> Result<RecordBatch> {
        let mut asked: Vec<(NodeId, Time, Vec<NodeId>)> = Vec::new();
        self.measure(period, |request, distinct| {
            asked.push((request.source, request.time, distinct.to_vec()));
            vec![0.0; distinct.len()]
        })?;
        let graph = &self.dataset.graph;
        let cutoff = self.evaluator().cutoff();
        let visible: Vec<usize> = asked.iter().map(|query| graph.count_before(cutoff.at(graph, query.1))).collect();
        let each =
            || asked.iter().enumerate().flat_map(|(index, query)| query.2.iter().map(move |&node| (index, node)));
        Ok(batch([
            ("query", count_array(each().map(|(index, _)| index))),
            ("source", index_array(each().map(|(index, _)| asked[index].0))),
            ("destination", index_array(each().map(|(_, node)| node))),
            ("time", self.time_array(each().map(|(index, _)| asked[index].1))),
            ("history", count_array(each().map(|(index, _)| visible[index]))),
        ]))
    }

    /// Measures a score for each row of [`Benchmark::queries`]. Higher is likelier, and F1 takes them for logits.
    pub fn evaluate(&self, period: QueryPeriod, scores: &[f64]) -> Result<BenchmarkResults> {
        let unusable = scores.iter().position(|score| score.is_nan());
        ensure_argument!(unusable.is_none(), "the score of row {} is not a number", unusable.unwrap_or(0));
        let scores = narrowed(scores);
        let mut rows = 0;
        let metrics = self.measure(period, |_, distinct| {
            rows += distinct.len();
            (rows - distinct.len()..rows).map(|row| scores.get(row).copied().unwrap_or(0.0)).collect()
        })?;
        ensure_argument!(rows == scores.len(), "the queries have {rows} rows, and there are {} scores", scores.len());
        Ok(BenchmarkResults {
            data_fingerprint: self.dataset.fingerprint(),
            protocol_fingerprint: self.config.protocol.fingerprint(self.setup.split, &self.dataset),
            reads_future: self.reads_future,
            metrics,
        })
    }

    /// Goes through a period's queries exactly as for a model of our own.
    fn measure(&self, period: QueryPeriod, answer: impl FnMut(&Request, &[NodeId]) -> Vec<f32>) -> Result<Breakdown> {
        let stand_in = &mut StandIn { prepared: &self.setup.prepared, answer };
        Ok(match period {
            QueryPeriod::Validation => self.evaluator().validation().evaluate(stand_in, "", &Silent)?.0,
            QueryPeriod::Test => self.evaluator().test(stand_in, "", &Silent)?.breakdown,
        })
    }

    fn evaluator(&self) -> Evaluator<'_> {
        let seen = self.setup.prepared.seen_in_training();
        Evaluator { protocol: &self.config.protocol, split: self.setup.split, dataset: &self.dataset, seen }
    }

    fn time_array(&self, times: impl Iterator<Item = Time>) -> ArrayRef {
        let first = self.dataset.graph.events().first().map_or(Time::default(), |event| event.time);
        let number = |time: Time| if time == Time::MIN { f64::NEG_INFINITY } else { time.since(first) };
        std::sync::Arc::new(Float64Array::from_iter_values(times.map(number)))
    }
}

/// Stand-ins for the scores, with the same order, ties and signs, which are all that a metric reads. Rounding would tie
/// scores that differ, such as probabilities near 1.
fn narrowed(scores: &[f64]) -> Vec<f32> {
    if scores.iter().all(|&score| f64::from(score as f32) == score) {
        return scores.iter().map(|&score| score as f32).collect();
    }
    let mut order = Vec::from_iter(scores.iter().map(|score| score.abs()).zip(0..));
    order.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut narrow = vec![0.0; scores.len()];
    let (mut last, mut size) = (0.0, f32::MIN_POSITIVE);
    for (magnitude, index) in order.into_iter().filter(|&(magnitude, _)| magnitude > 0.0) {
        if magnitude > last {
            (last, size) = (magnitude, size.next_up());
        }
        narrow[index] = if scores[index] > 0.0 { size } else { -size };
    }
    narrow
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowed_scores_compare_as_the_given_ones_do() {
        let scores = [0.0, -0.0, 1e-300, -1e-300, 1.0 - 1e-12, 1.0, 1.0, -1.0, 1e8 + 1.0, 1e8, 1e300, f64::INFINITY];
        let narrow = narrowed(&scores);
        assert_eq!(narrow[0], 0.0);
        for (a, narrow_a) in scores.iter().zip(&narrow) {
            for (b, narrow_b) in scores.iter().zip(&narrow) {
                assert_eq!(a.partial_cmp(b), narrow_a.partial_cmp(narrow_b), "{a} and {b}");
            }
        }
    }
}
