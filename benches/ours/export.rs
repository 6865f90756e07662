//! Writes a dataset's events and text vectors as tensors, so that a peer gets the very same inputs.

use std::{collections::HashMap, path::PathBuf};

use anyhow::Result;
use candle_core::{Device, Tensor, safetensors};
use cross::Workspace;
use cross::text::{Silent, Vectors};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
pub struct Task {
    dataset: String,
    path: PathBuf,
}

pub fn run(workspace: &Workspace, task: Task) -> Result<()> {
    let graph = workspace.dataset(Some(&task.dataset))?.graph;
    let vectors = workspace.vectors(graph.texts(), &workspace.default_config().encoder, &Silent)?;
    let rows = (0..graph.texts().len() as u32).flat_map(|text| vectors.row(text));
    let rows = Tensor::from_iter(rows.map(|&x| f32::from(x) / Vectors::SCALE), &Device::Cpu)?;

    let events = graph.events();
    let numbers = |values: &mut dyn Iterator<Item = u32>| Tensor::from_iter(values.map(i64::from), &Device::Cpu);
    let ends = numbers(&mut events.iter().flat_map(|event| [event.source, event.destination]))?;
    let tensors = HashMap::from([
        ("vectors", rows.reshape(((), vectors.width()))?),
        ("node_texts", numbers(&mut graph.nodes().parts().1.iter().copied())?),
        ("edge_texts", numbers(&mut events.iter().map(|event| event.text))?),
        ("ends", ends.reshape(((), 2))?),
        ("times", numbers(&mut events.iter().map(|event| event.time.since(events[0].time) as u32))?),
    ]);
    safetensors::save(&tensors, task.path)?;
    println!("{}", json!({}));
    Ok(())
}
