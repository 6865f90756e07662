//! `cross update`

use std::fmt;

use anyhow::Result;
use cross_report::{Table, count, percent};
use cross_train::{Update, Updated};

use crate::{app::App, run_args::RunArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// Take a drop in quality for what is usual from now on, and refit if that is due
    #[arg(long)]
    accept: bool,
}

/// The failure that has an exit code of its own.
#[derive(Debug)]
pub struct Dropped(String);

impl fmt::Display for Dropped {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "the run's quality has dropped, so it keeps its weights.\n{}\nIf the new events are wrong, correct them or take them \
             out with `cross data delete`. If they are right, add `accept`.",
            self.0
        )
    }
}

impl std::error::Error for Dropped {}

pub fn run(args: Args, app: &App) -> Result<()> {
    let run = args.run.open_alone(app)?;
    let updated = Update { accept: args.accept }.run(&run, &app.workspace, args.run.dataset(), &app.progress)?;
    let printed = if app.json { app.print_json(&updated) } else { app.print(table(&updated)) };
    match updated.check.filter(|_| updated.dropped && !app.is_embedded()) {
        Some(check) => Err(Dropped(check.changes.join("\n")).into()),
        None => printed,
    }
}

fn table(updated: &Updated) -> Table {
    let mut table = Table::default();
    table.row(["events synced", &count(updated.events_added)]);
    table.row(["events measured", &count(updated.events_measured)]);
    if let Some(check) = &updated.check {
        table.row(["period", &format!("{} to {}", check.first, check.last)]);
        for (key, share) in &check.figures {
            let usual = check.expected.get(key).map(|&usual| format!(" (usually {})", percent(usual)));
            table.row([key.replace('_', " "), percent(share.value) + &usual.unwrap_or_default()]);
        }
    }
    let weights = if updated.dropped { "kept, as quality has dropped" } else { "kept" };
    table.row(["weights", if updated.refitted { "refitted on all the events" } else { weights }]);
    table
}
