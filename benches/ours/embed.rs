//! Tokenizes and embeds an even sample of a dataset's texts, without the cache.

use std::{fs, path::PathBuf};

use anyhow::Result;
use cross::Workspace;
use cross::text::{Encoder, EncoderSettings, Hub, Precision, Silent};
use serde::Deserialize;
use serde_json::json;

use crate::{Round, serve};

#[derive(Deserialize)]
pub struct Task {
    dataset: String,
    texts: usize,
    precision: Precision,
    /// How many of the vectors the greeting holds.
    checked: usize,
    /// Where to write the texts for the peer.
    sample: PathBuf,
}

pub fn run(workspace: &Workspace, task: Task) -> Result<()> {
    let graph = workspace.dataset(Some(&task.dataset))?.graph;
    let all: Vec<&str> = graph.texts().iter().filter(|text| !text.is_empty()).collect();
    let texts: Vec<&str> = (0..task.texts).map(|place| all[place * all.len() / task.texts]).collect();
    fs::write(task.sample, json!(texts).to_string())?;

    let settings = EncoderSettings { precision: task.precision, ..workspace.default_config().encoder };
    let encoder = Encoder::load(&settings, &Hub::new(false), &workspace.device, &Silent)?;
    let checked = encoder.embed(&texts.iter().copied().step_by(task.texts / task.checked).collect::<Vec<_>>())?;
    serve(json!({"encoder": settings, "vectors": checked}), || {
        Round::counted(|| Ok(encoder.embed(&texts)?.len() / encoder.width()))
    })
}
