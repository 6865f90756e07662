//! Writes the default model's evidence as tensors, so that a peer learns from the very same features.

use std::{collections::HashMap, ops::Range, path::PathBuf};

use anyhow::Result;
use candle_core::{Device, Tensor, safetensors};
use cross::{
    Workspace,
    common::Silent,
    engine::Run,
    eval::{EvalSet, Request},
    nn::Pass,
    ranker::evidence,
};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
pub struct Task {
    run: PathBuf,
    path: PathBuf,
    /// The queries, and the negatives of each, in training, validation and test.
    sizes: [(usize, usize); 3],
}

/// Each period's tensor is `[queries, candidates, features]`, with the true destination first. `scores` has the run's
/// own scores of the test candidates.
pub fn run(workspace: &Workspace, task: Task) -> Result<()> {
    let run = Run::open(workspace, &task.run)?;
    let dataset = run.dataset(workspace, None, &Silent)?;
    let prepared = run.prepare(workspace, &dataset.graph, &Silent)?;
    let mut scorer = run.scorer(&prepared)?;
    let (split, graph) = (run.manifest.split, &dataset.graph);
    let periods =
        [("training", split.training(graph)), ("validation", split.validation(graph)), ("test", split.test(graph))];
    let requests = |events: Range<usize>, (queries, negatives): (usize, usize)| -> Vec<Request> {
        let set = EvalSet::new(&dataset, events, Some(queries), negatives);
        let all = set.events().iter().map(|&event| set.request(event));
        all.filter(|request| request.candidates.len() == 1 + negatives).collect()
    };
    let mut tensors = HashMap::new();
    for ((name, events), size) in periods.into_iter().zip(task.sizes) {
        let requests = requests(events, size);
        let features = requests.par_iter().flat_map_iter(|request| {
            let queries = [scorer.query(request, request.candidates.clone())];
            evidence(&scorer.batch(Pass::inference(&Device::Cpu), &queries), &run.config.model, &run.metadata.facts)
                .expect("the run was built on these groups")
        });
        tensors.insert(name, Tensor::from_vec(features.collect(), (requests.len(), 1 + size.1, ()), &Device::Cpu)?);
        if name == "test" {
            tensors.insert("scores", Tensor::new(scorer.score(&requests)?, &Device::Cpu)?);
        }
    }
    safetensors::save(&tensors, task.path)?;
    println!("{}", json!({}));
    Ok(())
}
