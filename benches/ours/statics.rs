//! Training steps of a static model on a whole graph, in which every edge carries a message.

use std::path::PathBuf;

use anyhow::Result;
use cross::{
    Workspace,
    engine::{Choice, ModelChoice, PreparedGraph},
    graph::{StaticGraph, Texts, Time},
    models::{
        Facts,
        statics::{Goal, Reading, StaticStep, View},
    },
    nn::{Adam, Device, Pass, Rows, Weights},
    text::Silent,
};
use serde::Deserialize;
use serde_json::json;

use crate::{Round, serve};

/// The edges that a step scores, each beside a pair of its source and another edge's destination.
const EDGES: usize = 1024;

#[derive(Deserialize)]
pub struct Task {
    dataset: String,
    model: String,
    width: usize,
    steps: usize,
    /// Where to write the initial weights, whose scores the greeting holds.
    weights: PathBuf,
}

pub fn run(workspace: &Workspace, task: Task) -> Result<()> {
    let sets = vec!["model.fan_out=[0]".to_owned(), format!("model.width={}", task.width)];
    let config = workspace.choose(&Choice { model: ModelChoice::Plain(task.model), sets, ..Choice::default() })?;
    let embed = |texts: &Texts| workspace.vectors(texts, &config.encoder, &Silent);
    let prepared = PreparedGraph::new(workspace.dataset(Some(&task.dataset))?.graph, Some(embed), &[])?;
    let (graph, weights) = (&prepared.graph, Weights::new(0, &Device::Cpu));
    let (facts, links) = (Facts::learn(graph.through(Time::MAX), &prepared, 0), StaticGraph::of(graph, true, |_| true));
    let network = &cross::models::build_static(&config.model, &facts, None, &weights)?;
    let view = View { links: &links, nodes: graph.nodes(), features: graph.features(), inputs: prepared.inputs() };

    let (nodes, events) = (&Vec::from_iter(links.nodes()), graph.events());
    let scored = events.iter().zip(events.iter().rev()).take(EDGES);
    let pairs = scored.flat_map(|(edge, other)| [(edge.source, edge.destination), (edge.source, other.destination)]);
    let pairs = <[Vec<_>; 2]>::from(pairs.unzip());
    let rows = pairs.clone().map(Rows::from);
    let z = network.encoder.encode(&Reading { pass: Pass::inference(&Device::Cpu), view, seed: 0 }, nodes)?;
    let greeting = json!({"logits": network.score(&z, &rows)?.to_vec()?, "facts": facts, "pairs": pairs});
    candle_core::safetensors::save(&weights.snapshot()?, task.weights)?;

    let (goal, adam, device) = (&Goal::Pairs(rows), &mut Adam::new(&weights, 0.0)?, &Device::Cpu);
    let mut step = StaticStep { network, view, nodes, goal, adam, device, learning_rate: 1e-3, dropout: 0.0, seed: 0 };
    serve(greeting, || {
        Round::counted(|| {
            for _ in 0..task.steps {
                network.encoder.learn(&mut step)?;
            }
            Ok(task.steps)
        })
    })
}
