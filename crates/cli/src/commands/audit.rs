//! `cross audit`

use anyhow::{Result, ensure};
use cross_report::{Table, count};

use crate::{app::App, run_args::RunArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// How many times to cut the future off at
    #[arg(long, default_value_t = 8, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    times: u16,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let (run, dataset) = args.run.open(app)?;
    let audit = run.audit(&app.workspace, &dataset, args.times.into(), &app.progress)?;
    let mut table = Table::new(["check", "result", "compared", "differing", "what must hold"]);
    for check in &audit.checks {
        let result = match (check.compared, check.differing) {
            (0, _) => "not run",
            (_, 0) => "passed",
            _ => "FAILED",
        };
        table.row([check.name, result, &count(check.compared), &count(check.differing), check.about]);
    }
    let printed = if app.json { app.print_json(&audit) } else { app.print(table) };
    let reads_future = run.manifest.reads_future();
    let cause =
        if reads_future { ": its summaries' schedule reads the future. Train with `schedule=growing`" } else { "" };
    ensure!(
        !audit.has_telling_drafts(),
        "the run's drafts give the answer away, since each only names its destination. Train without `query_text`"
    );
    ensure!(audit.passed, "the run breaks the rule of time{cause}");
    printed
}
