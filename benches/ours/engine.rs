//! Asks an engine for top-10 lists.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use cross::{
    Engine, Workspace,
    common::Silent,
    data::{End, Import},
    engine::RankOptions,
    graph::Random,
};
use serde::Deserialize;
use serde_json::json;

use crate::{Round, serve};

#[derive(Deserialize)]
pub struct Task {
    run: PathBuf,
    work: Work,
    /// The sources of one round, drawn evenly from all that are eligible, however long inactive.
    sources: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Work {
    Rank,
    Exhaustive,
    /// Each source has one new event, and is then ranked.
    Observe,
    /// No rounds: the greeting holds the recall of the short lists, with and without the repeats.
    Recall,
}

pub fn run(workspace: &Workspace, task: Task) -> Result<()> {
    let mut engine = Engine::open(workspace, &task.run, None, &Silent)?;
    let eligible = engine.eligible(End::Source, None)?;
    let search = RankOptions { exhaustive: matches!(task.work, Work::Exhaustive), ..RankOptions::top(10) };
    // The indexes are built before the clock starts.
    engine.rank(&eligible[..1], &search)?;
    let mut greeting = json!({});
    if let Work::Recall = task.work {
        let recall = |new_only| {
            engine.recall(End::Source, &eligible, &RankOptions { new_only, ..RankOptions::top(10) }, task.sources)
        };
        greeting["recall"] = json!([recall(false)?, recall(true)?]);
    }

    let folder = tempfile::tempdir()?;
    let row = folder.path().join("event.csv");
    let mut random = Random::new(0);
    serve(greeting, || {
        let sources: Vec<_> = random.some(&eligible, task.sources).copied().collect();
        let Work::Observe = task.work else {
            engine.rank(&sources, &search)?;
            return Ok(Round { work: sources.len(), flops: 0 });
        };
        for &source in &sources {
            let dataset = engine.dataset();
            let destination = random.pick(dataset.graph.events()).destination;
            let time = engine.time().context("the run is static")?;
            fs::write(
                &row,
                format!("source,destination,time\n{},{},{time}\n", dataset.id(source), dataset.id(destination)),
            )?;
            engine.observe(&Import::file(&row))?;
            engine.rank(&[source], &search)?;
        }
        Ok(Round { work: sources.len(), flops: 0 })
    })
}
