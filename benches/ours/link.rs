//! Trains on, or ranks, successive stretches of a dataset's training period.

use std::path::PathBuf;

use anyhow::Result;
use cross::{
    Workspace,
    engine::{Choice, ModelChoice},
    eval::{EvalSet, Request},
    graph::Event,
    nn::Adam,
    text::Silent,
    train::{Experiment, Setup},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Round, serve};

const NEGATIVES: usize = 100;
const CHECKED: usize = 200;

#[derive(Deserialize)]
pub struct Task {
    dataset: String,
    /// A plain model at the paper's size; without one, the default model.
    model: Option<String>,
    #[serde(default)]
    sets: Vec<String>,
    work: Work,
    /// The events of one round, and how many rounds' events are left before the training period ends.
    events: usize,
    rounds: usize,
    /// Where to write the initial weights. The greeting then holds some of their scores.
    weights: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Work {
    Train,
    Rank,
}

pub fn run(workspace: &Workspace, task: Task) -> Result<()> {
    let dataset = workspace.dataset(Some(&task.dataset))?;
    let presets = task.model.iter().map(|_| "paper".to_owned()).collect();
    let model = task.model.map(ModelChoice::Plain).unwrap_or_default();
    let config = workspace.choose(&Choice { model, presets, protocol: None, sets: task.sets })?;
    let setup = Experiment::new(workspace, &dataset, config.clone())?.setup(&Silent)?;
    let training = setup.split.training(&dataset.graph).end;
    let first = training.saturating_sub(task.events * task.rounds);
    let mut greeting = json!({"config": config, "first": first, "training": training});
    if let Some(path) = task.weights {
        candle_core::safetensors::save(&setup.weights.snapshot()?, path)?;
        greeting["check"] = check(&setup, &dataset.graph.events()[first..][..CHECKED])?;
    }

    let (runner, eval_set) = (setup.runner(&config), EvalSet::new(&dataset, 0..training, Some(1), NEGATIVES));
    let (mut scorer, mut adam) = (setup.scorer(), Adam::new(&setup.weights, config.train.averaging as f32)?);
    // A stateful model replays the stream, and the index of pairs is built, before the clock starts.
    scorer.score(&[eval_set.request(first)])?;
    let mut upcoming = first..training;
    serve(greeting, || {
        let events: Vec<usize> = upcoming.by_ref().take(task.events).collect();
        Round::counted(|| {
            match task.work {
                Work::Train => drop(runner.learn(&mut scorer, &mut adam, &events, 0, &Silent)?),
                Work::Rank => {
                    drop(scorer.score(&events.iter().map(|&event| eval_set.request(event)).collect::<Vec<_>>())?)
                }
            }
            Ok(events.len())
        })
    })
}

fn check(setup: &Setup, events: &[Event]) -> Result<Value> {
    let logits = setup.scorer().score(&events.iter().map(Request::of).collect::<Vec<_>>())?.concat();
    Ok(json!({"logits": logits, "facts": setup.metadata.facts}))
}
