//! `cross refit`

use std::path::PathBuf;

use anyhow::Result;
use cross_report::{count, printable};
use cross_train::{Refitted, refit};

use crate::{app::App, run_args::RunArgs, train_args::destination};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// The new run's folder [default: a new one in the workspace]
    #[arg(long, value_name = "NEW")]
    out: Option<PathBuf>,
    /// Replace the run that --out holds
    #[arg(long, requires = "out")]
    overwrite: bool,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let (run, dataset) = args.run.open(app)?;
    let dataset = app.announce(dataset);
    let refitted = refit(&run, &app.workspace, &dataset, &destination(args.out, args.overwrite), &app.progress)?;
    if app.json {
        return app.print_json(&refitted);
    }
    let Refitted { run, model, dataset, events, trained_until, .. } = refitted;
    app.print(printable(&format!(
        "\nFitted {model} on all {} events of {dataset}, up to {trained_until}.\n\
         No event was held out, so it has no test figures of its own.\nRun: {}",
        count(events),
        run.display()
    )))
}
