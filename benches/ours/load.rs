//! Opens a dataset and builds its indexes.

use anyhow::Result;
use cross::{Workspace, graph::Time};
use serde::Deserialize;
use serde_json::json;

use crate::{Round, serve};

#[derive(Deserialize)]
pub struct Task {
    dataset: String,
}

pub fn run(workspace: &Workspace, task: Task) -> Result<()> {
    serve(json!({}), || {
        // The index of pairs is built on first use.
        workspace.dataset(Some(&task.dataset))?.graph.before(Time::MAX).has_met(0, 1);
        Ok(Round { work: 1, flops: 0 })
    })
}
