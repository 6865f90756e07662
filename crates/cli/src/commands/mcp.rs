//! `cross mcp`

use std::path::PathBuf;

use anyhow::Result;
use cross_common::ensure_argument;

use crate::{
    app::App,
    run_args::{RUN_OR_DATA, refuse_sets},
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = RUN_OR_DATA)]
    run: PathBuf,
    /// The history to read [default: the run's own dataset]
    #[arg(long)]
    dataset: Option<String>,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    refuse_sets(app)?;
    ensure_argument!(!app.json, "standard output carries the protocol, so `json` does not apply");
    cross_server::serve_tools(&app.workspace, &args.run, args.dataset, app.progress.clone())
}
