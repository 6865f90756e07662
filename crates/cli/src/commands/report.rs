//! `cross report`

use std::path::PathBuf;

use anyhow::Result;
use cross_common::{ensure_argument, write_file};
use cross_report::report_page;
use cross_train::Overview;

use crate::{app::App, run_args::OutArgs};

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.default_value("report.html").help("The page to write")))]
pub struct Args {
    /// The folders of runs, or of grids that `cross bench` ran
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    out: OutArgs,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    ensure_argument!(app.sets.is_empty(), "--set does not apply to a report");
    ensure_argument!(
        matches!(args.out.extension().as_deref(), Some("html" | "htm")),
        "--out takes a name that ends in .html"
    );
    args.out.check(&args.out.out)?;
    let (overview, path) = (Overview::of(&app.workspace, &args.runs, &app.progress)?, args.out.out.unwrap_or_default());
    write_file(&path, report_page(&overview)?.as_bytes())?;
    app.note(format!("Wrote {}", path.display()));
    if app.json { app.print_json(&overview) } else { Ok(()) }
}
