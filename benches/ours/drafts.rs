//! Ranks all destinations for test messages, with and without their drafts, and bins the probabilities.

use std::{collections::BTreeMap, path::PathBuf, time::Instant};

use anyhow::Result;
use cross::{
    Engine, Workspace,
    common::Silent,
    data::End,
    engine::RankOptions,
    eval::{Difference, rank, sample},
    graph::{NodeId, Random},
    ranker::{Candidates, Catalogue, Message, Query},
};
use serde::Deserialize;
use serde_json::{Value, json};

/// The upper ends of the bins of probability.
const BINS: [f32; 7] = [1e-4, 1e-3, 0.01, 0.1, 0.3, 0.6, 1.1];
/// The drafts on which the short lists are checked and timed.
const SERVED: usize = 100;

#[derive(Deserialize)]
pub struct Task {
    run: PathBuf,
    /// How many test messages are asked about, spread over the period.
    messages: usize,
}

/// For each bin: the candidates, the sum of their probabilities, and how many were true.
type Reliability = [[f64; 3]; BINS.len()];

pub fn run(workspace: &Workspace, task: Task) -> Result<()> {
    let engine = Engine::open(workspace, &task.run, None, &Silent)?;
    let (run, dataset) = (engine.run(), engine.dataset());
    let prepared = run.prepare(workspace, &dataset.graph, &Silent)?;
    let graph = &prepared.graph;
    let all = Vec::from_iter(Message::group(&graph.events()[run.manifest.split.test(graph)]));
    let mut random = Random::new(0);
    let messages = Vec::from_iter(sample(0..all.len(), task.messages, &mut random).into_iter().map(|at| &all[at]));
    let index = run.message_index(graph);
    let ranker = run.ranker(&prepared, Some(&index));
    let mut scorer = run.scorer(&prepared)?;
    let mut reciprocals = BTreeMap::<String, Vec<f64>>::new();
    let mut bins = BTreeMap::<&str, Reliability>::new();

    for message in &messages {
        let &Message { source, time, .. } = *message;
        let past = graph.before(time);
        let mut destinations = message.destinations.clone();
        random.shuffle(&mut destinations);
        let mut candidates = Catalogue::new(dataset, past).eligible(dataset, past, End::Destination);
        candidates.retain(|&node| node != source);
        // The first destination is looked for, and the others are no mistakes. One that is not yet eligible is a miss.
        let mut record = |way: &'static str, scores: &[f32], probabilities: Option<Vec<f32>>, with: &[NodeId]| {
            let scored = || candidates.iter().zip(scores);
            let wrong =
                Vec::from_iter(scored().filter(|(node, _)| !destinations.contains(node)).map(|(_, &score)| score));
            let own = scored().find(|(node, _)| **node == destinations[0]);
            let reciprocal = own.map_or(0.0, |(_, &score)| rank(score, &wrong).recip());
            let groups = [with.is_empty().then_some("all"), (destinations.len() > 1).then_some("several")];
            groups
                .into_iter()
                .flatten()
                .for_each(|group| reciprocals.entry(format!("{group}: {way}")).or_default().push(reciprocal));
            for (node, probability) in
                candidates.iter().zip(probabilities.into_iter().flatten()).filter(|(node, _)| !with.contains(node))
            {
                let bin = &mut bins.entry(way).or_default()[BINS.partition_point(|&end| end <= probability)];
                *bin = [bin[0] + 1.0, bin[1] + f64::from(probability), bin[2] + f64::from(destinations.contains(node))];
            }
        };
        let (plain, text) = (Query::of(source, past), Some(graph.texts().get(message.text)));
        let mut ways = vec![
            ("model", plain.clone()),
            ("text", Query { text, ..plain.clone() }),
            ("text, no source", Query { text, source: None, ..plain.clone() }),
        ];
        if let Some(other) = destinations.get(1..2) {
            let with_one = Query { chosen: other.to_vec(), ..plain };
            ways.extend([("one recipient", with_one.clone()), ("text and one recipient", Query { text, ..with_one })]);
        }
        ways.retain(|(_, query)| run.takes_drafts() || !query.is_draft());
        let lists = ways.iter().map(|(_, query)| Candidates::new(query.clone(), candidates.clone())).collect();
        for ((way, query), rated) in ways.iter().zip(ranker.rate(&mut scorer, lists)?) {
            record(
                way,
                &rated.scores,
                rated.scores.iter().map(|&score| rated.probability(score)).collect(),
                &query.chosen,
            );
        }
    }

    let figure = |(name, own): (&String, &Vec<f64>)| {
        let plain = &reciprocals[if name.starts_with("all") { "all: model" } else { "several: model" }];
        let gain = Difference::of(own.iter().zip(plain).map(|(own, plain)| own - plain));
        (name.clone(), json!({"messages": own.len(), "mrr": own.iter().sum::<f64>() / own.len() as f64, "gain": gain}))
    };
    let rankings: BTreeMap<String, Value> = reciprocals.iter().map(figure).collect();
    let served = run.takes_drafts().then(|| served(&engine, &messages)).transpose()?;
    println!("{}", json!({"rankings": rankings, "bins": BINS, "reliability": bins, "served": served}));
    Ok(())
}

/// The time of a top 10 with a draft's text after the last event, and its recall of the exhaustive one.
fn served(engine: &Engine, messages: &[&Message]) -> Result<Value> {
    let ask = |exhaustive| {
        let top = |message: &&Message| {
            let text = Some(engine.dataset().graph.texts().get(message.text).to_owned());
            let ranking = engine.rank(&[message.source], &RankOptions { text, exhaustive, ..RankOptions::top(10) })?;
            anyhow::Ok(Vec::from_iter(ranking.predictions.iter().map(|found| found.destination)))
        };
        messages.iter().step_by(messages.len().div_ceil(SERVED)).map(top).collect::<Result<Vec<_>>>()
    };
    let best = ask(true)?;
    let start = Instant::now();
    let found = ask(false)?;
    let milliseconds = 1e3 * start.elapsed().as_secs_f64() / found.len() as f64;
    let hits = found.iter().zip(&best).flat_map(|(found, best)| found.iter().filter(|node| best.contains(node)));
    Ok(json!({"milliseconds": milliseconds, "recall": hits.count() as f64 / best.concat().len() as f64}))
}
