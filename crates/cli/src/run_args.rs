//! The options of the commands that read a saved run.

use std::path::PathBuf;

use anyhow::Result;
use cross::{data::Dataset, text::ensure_call, train::Run};

use crate::app::App;

#[derive(clap::Args)]
pub struct RunArgs {
    /// The folder that `cross train` printed
    run: PathBuf,
    /// The history to read [default: the run's own dataset]
    #[arg(long)]
    dataset: Option<String>,
}

impl RunArgs {
    /// For a command that has no setting to change.
    pub fn open(&self, app: &App) -> Result<(Run, Dataset)> {
        ensure_call!(app.sets.is_empty(), "--set does not apply here: a saved run keeps its settings");
        self.open_with_sets(app)
    }

    pub fn open_with_sets(&self, app: &App) -> Result<(Run, Dataset)> {
        let run = Run::open(&app.workspace, &self.run)?;
        let dataset = run.dataset(&app.workspace, self.dataset.as_deref())?;
        if dataset.graph.fingerprint() != run.manifest.fingerprint {
            let (now, then) = (dataset.graph.fingerprint(), &run.manifest.fingerprint);
            app.note(format!("The data ({}, {now}) differs from what the run was trained on ({then}).", dataset.name));
        }
        Ok((run, dataset))
    }
}
