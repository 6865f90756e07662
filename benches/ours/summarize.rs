//! Answers a dataset's prompts with the local model, without the cache.

use std::{fs, ops::ControlFlow, path::PathBuf};

use anyhow::{Context, Result, bail};
use cross::{
    Workspace,
    engine::{Summaries, default_training},
    text::{Hub, LocalModel, Silent, Writer},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Round, serve};

/// The first word of this many replies is compared.
pub const CHECKED: usize = 4;

#[derive(Deserialize)]
pub struct Task {
    dataset: String,
    llm: String,
    /// In one round.
    prompts: usize,
    rounds: usize,
    /// Where to write the [`Job`].
    job: PathBuf,
}

/// What a peer is given.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub gguf: PathBuf,
    pub prompts: Vec<Vec<u32>>,
    pub max_tokens: usize,
}

pub fn run(workspace: &Workspace, task: Task) -> Result<()> {
    let dataset = workspace.dataset(Some(&task.dataset))?;
    let config = workspace.config(&[], &[format!("summaries.llm={}", task.llm)])?;
    let recipe = Summaries::of(workspace, &dataset).recipe(default_training(&dataset), &config)?;
    let Writer::Local { settings, .. } = &recipe.writer else { bail!("{} is not a local model", task.llm) };
    let model = LocalModel::load(settings, &Hub::new(false), &workspace.device, &Silent)?;
    let (all, wanted) = (recipe.prompts(&dataset.graph)?, task.prompts * task.rounds);
    let prompts: Vec<String> = (0..wanted).map(|place| all[place * all.len() / wanted].clone()).collect();
    let tokens = prompts.iter().map(|prompt| model.tokenize(prompt)).collect::<Result<_>>()?;
    let job = Job { gguf: model.gguf().to_owned(), prompts: tokens, max_tokens: recipe.max_tokens };
    fs::write(task.job, json!(job).to_string())?;

    let answer = |prompts: &[String], max_tokens| -> Result<Vec<String>> {
        let mut replies: Vec<_> = prompts.iter().map(|_| None).collect();
        model.generate(prompts, max_tokens, &mut |place, reply| {
            replies[place] = Some(reply);
            ControlFlow::Continue(())
        })?;
        replies.into_iter().map(|reply| Ok(reply.context("a prompt got no reply")??.text)).collect()
    };
    let mut rounds = prompts.chunks(task.prompts);
    serve(json!({"first_words": answer(&prompts[..CHECKED], 1)?}), || {
        Ok(Round { work: answer(rounds.next().context("no prompts are left")?, recipe.max_tokens)?.len(), flops: 0 })
    })
}
