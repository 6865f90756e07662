//! An engine's answers as tables in the user's own ids. The command, the server and Python all return these.

use std::sync::Arc;

use anyhow::Result;
use cross_data::{
    ArrayRef, Dataset, End, Pair, RecordBatch, arrow_array::StringArray, batch, count_array, flag_array, format_time,
    number_array, text_array, vector_array,
};
use cross_graph::{EventType, NEWCOMER, NodeId, Time};

use super::{
    engine::Engine,
    pairs::{PairPredictions, is_draft},
    ranking::{Prediction, RankOptions},
    surprises::{Surprise, Surprises},
    vectors::NodeVectors,
};

/// The most other destinations of a surprising message that are named.
const NAMED_OTHERS: usize = 5;

/// The text that a node has at `at`, or else at the engine's own time.
pub fn node_text(engine: &Engine, node: NodeId, at: Option<Time>) -> &str {
    engine.dataset().graph.before(at.or(engine.time()).unwrap_or(Time::MAX)).node_text(node)
}

/// A column that marks every row, for a run whose summaries read the future.
pub fn leak_mark(engine: &Engine, rows: usize) -> Option<(&'static str, ArrayRef)> {
    engine.run().manifest.reads_future().then(|| ("reads_future", flag_array(vec![true; rows])))
}

/// A ranking that was made for `at`, or else for the engine's own time. A static run's has no column of times.
pub fn prediction_table(engine: &Engine, predictions: &[Prediction], at: Option<Time>) -> RecordBatch {
    ranking_table(engine, predictions, &RankOptions { at, ..RankOptions::top(1) }, None, &[])
}

/// The table of any ranking. One of sources has an `until`. The lists of newcomers get the `unknown` ids in turn.
pub(super) fn ranking_table(
    engine: &Engine,
    predictions: &[Prediction],
    options: &RankOptions,
    until: Option<Time>,
    unknown: &[&str],
) -> RecordBatch {
    let (dataset, is_draft) = (engine.dataset(), options.is_draft());
    let at = options.at.or(engine.time());
    let each = || predictions.iter();
    let ids = |node: fn(&Prediction) -> NodeId| {
        let (mut unknown, mut current) = (unknown.iter().copied(), None);
        Arc::new(StringArray::from_iter(each().map(|found| match node(found) {
            NEWCOMER => {
                current = if found.rank == 1 { unknown.next() } else { current };
                current
            }
            node => Some(dataset.id(node)),
        }))) as ArrayRef
    };
    let mut columns = vec![
        ("source", ids(|found| found.source.unwrap_or(NEWCOMER))),
        ("destination", ids(|found| found.destination)),
    ];
    let time = at.map(|time| format_time(time, dataset.graph.clock()));
    columns.extend(time.map(|time| ("time", text_array(each().map(|_| &time)))));
    columns.extend([
        ("score", number_array(each().map(|found| found.score))),
        ("rank", count_array(each().map(|found| found.rank))),
        ("new", flag_array(each().map(|found| found.new))),
        ("cold_start", flag_array(each().map(|found| found.cold_start))),
        (
            "source_text",
            text_array(each().map(|found| found.source.map_or("", |source| node_text(engine, source, at)))),
        ),
        ("destination_text", text_array(each().map(|found| node_text(engine, found.destination, at)))),
    ]);
    if engine.run().calibration.is_some() || until.is_some() || is_draft {
        columns.push(("probability", number_array(each().map(|found| found.probability.unwrap_or(f32::NAN)))));
    }
    let until = until.map(|time| format_time(time, dataset.graph.clock()));
    columns.extend(until.map(|until| ("until", text_array(each().map(|_| &until)))));
    let event_type = options.event_type.map(|own| dataset.graph.schema().type_name(own));
    columns.extend(event_type.map(|name| ("type", text_array(each().map(|_| name)))));
    columns.extend(engine.run().takes_drafts().then(|| ("query_text", flag_array(each().map(|_| is_draft)))));
    columns.extend(leak_mark(engine, predictions.len()));
    batch(columns)
}

/// Each `type` with its `probability`.
pub(super) fn type_table(engine: &Engine, types: &[(EventType, f32)]) -> RecordBatch {
    let schema = engine.dataset().graph.schema();
    batch([
        ("type", text_array(types.iter().map(|&(own, _)| schema.type_name(own)))),
        ("probability", number_array(types.iter().map(|&(_, probability)| probability))),
    ])
}

/// Asks the engine about each pair, and returns the pairs in their order with a score, a label or a text.
pub fn pair_table(engine: &Engine, pairs: &[Pair]) -> Result<RecordBatch> {
    let answers = match engine.predict_pairs(pairs)? {
        PairPredictions::Logits(scores) => vec![("score", number_array(scores))],
        PairPredictions::Texts(texts) => vec![("text", text_array(texts))],
        PairPredictions::Classes(classes) => vec![
            ("label", text_array(classes.iter().map(|(label, _)| label.as_str()))),
            ("score", number_array(classes.iter().map(|&(_, probability)| probability))),
        ],
    };
    Ok(with_pairs(engine, pairs, answers))
}

/// The table of pairs, with a `probability` beside each score.
pub fn pair_probability_table(engine: &Engine, pairs: &[Pair]) -> Result<RecordBatch> {
    let (scores, probabilities): (Vec<_>, Vec<_>) = engine.pair_probabilities(pairs)?.into_iter().unzip();
    Ok(with_pairs(engine, pairs, vec![("score", number_array(scores)), ("probability", number_array(probabilities))]))
}

fn with_pairs(engine: &Engine, pairs: &[Pair], answers: Vec<(&'static str, ArrayRef)>) -> RecordBatch {
    let dataset = engine.dataset();
    let mut columns = vec![
        ("source", text_array(pairs.iter().map(|pair| dataset.id(pair.source)))),
        ("destination", text_array(pairs.iter().map(|pair| dataset.id(pair.destination)))),
    ];
    columns.extend(engine.time().map(|_| ("time", text_array(pairs.iter().map(|pair| &*pair.time_text)))));
    columns.extend(answers);
    let run = engine.run();
    columns
        .extend(run.takes_drafts().then(|| ("query_text", flag_array(pairs.iter().map(|pair| is_draft(run, pair))))));
    columns.extend(leak_mark(engine, pairs.len()));
    batch(columns)
}

/// Asks a static classifier about the nodes of these ids, or else about all. With two kinds of node, only the kinds that
/// have labels are meant.
pub fn class_table(engine: &Engine, ids: Option<&[String]>) -> Result<RecordBatch> {
    let dataset = engine.dataset();
    let ends = labelled_ends(dataset);
    let named = |id: &String| engine.node(id, ends[0]).or_else(|_| engine.node(id, ends[ends.len() - 1]));
    let is_meant = |&node: &NodeId| dataset.kind(node).is_none_or(|kind| ends.contains(&kind));
    let nodes: Vec<NodeId> = match ids {
        Some(ids) => ids.iter().map(named).collect::<Result<_>>()?,
        None => (0..dataset.graph.nodes().len() as NodeId).filter(is_meant).collect(),
    };
    let classes = engine.classify(&nodes)?;
    let rows = || nodes.iter().zip(&classes).flat_map(|(&node, own)| own.iter().map(move |class| (node, class)));
    Ok(batch([
        ("id", text_array(rows().map(|(node, _)| dataset.id(node)))),
        ("label", text_array(rows().map(|(_, (label, _))| label))),
        ("score", number_array(rows().map(|(_, &(_, probability))| probability))),
        ("text", text_array(rows().map(|(node, _)| dataset.text(node)))),
    ]))
}

fn labelled_ends(dataset: &Dataset) -> Vec<End> {
    let labelled = || dataset.node_labels.of.keys().filter_map(|name| dataset.graph.nodes().find(name));
    let is_labelled = |&end: &End| {
        labelled().next().is_none() || labelled().any(|node| dataset.kind(node).is_none_or(|kind| kind == end))
    };
    [End::Source, End::Destination].into_iter().filter(is_labelled).collect()
}

/// The columns that name some nodes: `id`, and `kind` where there are two kinds of node.
pub fn id_columns(dataset: &Dataset, nodes: &[NodeId]) -> Vec<(&'static str, ArrayRef)> {
    let mut columns = vec![("id", text_array(nodes.iter().map(|&node| dataset.id(node))))];
    if dataset.two_kinds {
        columns.push(("kind", text_array(nodes.iter().map(|&node| dataset.kind(node).map_or("", End::name)))));
    }
    columns
}

/// Each node's id, as in [`id_columns`], and its `vector`.
pub fn vector_table(dataset: &Dataset, vectors: &NodeVectors) -> RecordBatch {
    let vector = ("vector", vector_array(&vectors.values, vectors.width));
    batch(id_columns(dataset, &vectors.nodes).into_iter().chain([vector]))
}

impl Surprises {
    /// A row for each: `source`, `destination`, `time`, `probability`, `score`, `why`, `text`, the two
    /// nodes' own texts at the time, the message's `others` destinations, and the time `since` which messages were judged.
    pub fn to_batch(&self, engine: &Engine) -> RecordBatch {
        let dataset = engine.dataset();
        let (graph, rows) = (&dataset.graph, self.surprises.len());
        let each = || self.surprises.iter();
        let own_text = |found: &Surprise, node| graph.before(found.message.time).node_text(node);
        let others = |found: &Surprise| {
            let (all, past) = (&found.message.destinations, graph.before(found.message.time));
            let named = all.iter().filter(|&&node| node != found.destination).take(NAMED_OTHERS);
            let more = (all.len() > NAMED_OTHERS + 1).then(|| format!("{} more", all.len() - NAMED_OTHERS - 1));
            Vec::from_iter(named.map(|&node| cross_ranker::node_name(dataset, past, node)).chain(more)).join("; ")
        };
        let columns = [
            ("source", text_array(each().map(|found| dataset.id(found.message.source)))),
            ("destination", text_array(each().map(|found| dataset.id(found.destination)))),
            ("time", text_array(each().map(|found| format_time(found.message.time, graph.clock())))),
            ("probability", number_array(each().map(|found| found.probability))),
            ("score", number_array(each().map(|found| found.score))),
            ("why", text_array(each().map(|found| &found.why))),
            ("text", text_array(each().map(|found| graph.texts().get(found.message.text)))),
            ("source_text", text_array(each().map(|found| own_text(found, found.message.source)))),
            ("destination_text", text_array(each().map(|found| own_text(found, found.destination)))),
            ("others", text_array(each().map(others))),
            ("since", text_array(each().map(|_| format_time(self.first, graph.clock())))),
        ];
        let label = engine.run().takes_drafts().then(|| ("query_text", flag_array(vec![true; rows])));
        batch(columns.into_iter().chain(label).chain(leak_mark(engine, rows)))
    }
}
