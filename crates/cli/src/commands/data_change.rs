//! `cross data export`, `cross data undo` and `cross data delete`

use std::path::PathBuf;

use anyhow::Result;
use cross_common::ensure_argument;
use cross_data::{Format, Removed, Selection, nodes_path};
use cross_report::{count, printable};

use crate::app::App;

#[derive(clap::Args)]
pub struct ExportArgs {
    /// A name or a path
    dataset: String,
    /// The file of events: NAME.csv, .json, .jsonl or .parquet. Any nodes' texts go to NAME.nodes.csv and so on
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace files that are there
    #[arg(long)]
    overwrite: bool,
}

#[derive(clap::Args)]
pub struct UndoArgs {
    /// The name of an imported dataset
    dataset: String,
    /// Say what would be taken out, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct DeleteArgs {
    #[command(flatten)]
    from: UndoArgs,
    /// Only events from this time on
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    since: Option<String>,
    /// Only events before this time; if --since is the same, those at that very time
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    until: Option<String>,
    /// Only events from this node
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    source: Option<String>,
    /// Only events to this node
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    destination: Option<String>,
    /// Only the events of the row with this key
    #[arg(long, allow_negative_numbers = true)]
    key: Option<String>,
}

pub fn export(ExportArgs { dataset, out, overwrite }: ExportArgs, app: &App) -> Result<()> {
    Format::of_path(&out)?;
    for path in [out.clone(), nodes_path(&out)] {
        ensure_argument!(
            overwrite || !path.exists(),
            "{} exists: choose another `out`, or add `overwrite`",
            path.display()
        );
    }
    let exported = app.workspace.library().open(&dataset)?.export(&out)?;
    exported.notes.iter().for_each(|note| app.note(note));
    if app.json {
        return app.print_json(&exported);
    }
    let nodes = exported.nodes_path.map(|path| format!(", and the nodes to {} (import it as --nodes)", path.display()));
    app.print(printable(&format!(
        "Wrote {} events to {}{}",
        count(exported.events),
        out.display(),
        nodes.unwrap_or_default()
    )))
}

pub fn undo(args: UndoArgs, app: &App) -> Result<()> {
    print(&app.workspace.library().undo(&args.dataset, args.dry_run)?, app)
}

pub fn delete(DeleteArgs { from, since, until, source, destination, key }: DeleteArgs, app: &App) -> Result<()> {
    let selection = Selection { since, until, source, destination, key };
    print(&app.workspace.library().delete(&from.dataset, &selection, from.dry_run)?, app)
}

fn print(removed: &Removed, app: &App) -> Result<()> {
    if app.json {
        return app.print_json(removed);
    }
    let [gone, back, left] = [removed.events_removed, removed.events_restored, removed.events].map(count);
    let back = if removed.events_restored > 0 { format!("; events restored: {back}") } else { String::new() };
    let lead = if removed.dry_run { "a dry run, which changes nothing; " } else { "" };
    app.print(printable(&format!("{}: {lead}events removed: {gone}{back}; events left: {left}", removed.name)))
}
