//! `cross data`: the datasets within reach, and what they hold.

use std::path::PathBuf;

use anyhow::Result;
use cross_common::Progress;
use cross_data::{HeavyTailed, Origin};
use cross_engine::trace_earlier_rows;
use cross_report::{Table, count};
use serde_json::json;

use super::{
    data_change::{self, DeleteArgs, ExportArgs, UndoArgs},
    data_erase::{self, AllowArgs, ForgetArgs, RemoveArgs},
    data_import::{self, AppendArgs, ImportArgs, SyncArgs},
    data_stats::show,
};
use crate::app::App;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the datasets that can be named
    List,
    /// Count a dataset's nodes, events and repeats
    Stats {
        /// A name or a path
        dataset: String,
    },
    /// Download a published dataset into the workspace
    Fetch {
        /// Such as uci, tgbl-wiki, GoogleLocal or dyglib/enron; `cross data list` shows all
        dataset: String,
        /// The address of a folder that has the dataset's files, in place of the publisher's
        #[arg(long, value_name = "URL")]
        mirror: Option<String>,
    },
    /// Keep a table of events, a database's query or a benchmark's download, in the workspace under a name
    Import(ImportArgs),
    /// Add events or nodes to an imported dataset
    Append(AppendArgs),
    /// Add what is new or changed in the database that a dataset was imported from
    Sync(SyncArgs),
    /// Write a dataset's events and nodes as tables that an import reads back
    Export(ExportArgs),
    /// Take back the last append to an imported dataset, or the last events that a server stored in it
    Undo(UndoArgs),
    /// Delete the events of an imported dataset that meet all the conditions
    Delete(DeleteArgs),
    /// Erase one node of an imported dataset, with every summary and vector made from its events
    Forget(ForgetArgs),
    /// Let a forgotten id back into later imports and appends
    Allow(AllowArgs),
    /// Erase a dataset, with every summary and vector made from it
    Remove(RemoveArgs),
    /// Write a generated, heavy-tailed graph in the DTGB layout, to measure how costs grow
    Generate(GenerateArgs),
}

#[derive(clap::Args)]
struct GenerateArgs {
    /// The folder to write
    folder: PathBuf,
    /// How many events
    #[arg(long, value_name = "N")]
    events: usize,
    /// How many nodes [default: one for every ten events]
    #[arg(long, value_name = "N")]
    nodes: Option<usize>,
    /// How many distinct texts the events have, and the nodes too
    #[arg(long, value_name = "N", default_value_t = 0)]
    texts: usize,
    /// The same seed gives the same graph
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    if matches!(args.action, Action::Import(_) | Action::Undo(_) | Action::Delete(_)) {
        // Rows are traced through their events, which may be about to go. A cache that cannot be opened stops no change.
        trace_earlier_rows(&app.workspace, &app.progress).ok();
    }
    match args.action {
        Action::List => list(app),
        Action::Stats { dataset } => show(&app.workspace.library().open(&dataset)?, app),
        Action::Fetch { dataset, mirror } => fetch(&dataset, mirror.as_deref(), app),
        Action::Import(args) => data_import::import(args, app),
        Action::Append(args) => data_import::append(args, app),
        Action::Sync(args) => data_import::sync(args, app),
        Action::Export(args) => data_change::export(args, app),
        Action::Undo(args) => data_change::undo(args, app),
        Action::Delete(args) => data_change::delete(args, app),
        Action::Forget(args) => data_erase::forget(args, app),
        Action::Allow(args) => data_erase::allow(args, app),
        Action::Remove(args) => data_erase::remove(args, app),
        Action::Generate(args) => generate(args, app),
    }
}

fn list(app: &App) -> Result<()> {
    let entries = app.workspace.library().list()?;
    if app.json {
        return app.print_json(&entries);
    }
    let mut table = Table::new(["dataset", "nodes", "events", "where"]);
    for entry in entries {
        let location = match (entry.origin, entry.path) {
            (Origin::Workspace, _) => "imported".to_owned(),
            (_, Some(path)) => path.display().to_string(),
            (Origin::Generated, _) => "built in, generated".to_owned(),
            _ => format!("not installed: cross data fetch {}", entry.name),
        };
        let [nodes, events] = [entry.nodes, entry.events].map(|known| known.map(count).unwrap_or_default());
        table.row([entry.name, nodes, events, location]);
    }
    app.print(table)
}

fn fetch(name: &str, mirror: Option<&str>, app: &App) -> Result<()> {
    let (mut shown_file, mut shown) = (String::new(), 0);
    let mut progress = |file: &str, done: u64, size: u64| {
        if shown_file != file || done / 1000 < shown {
            app.progress.start(&format!("Downloading {file} (kB)"), size / 1000);
            (shown_file, shown) = (file.to_owned(), 0);
        }
        app.progress.advance(done / 1000 - std::mem::replace(&mut shown, done / 1000));
    };
    show(&app.workspace.library().fetch(name, mirror, app.workspace.offline, &mut progress)?, app)
}

fn generate(GenerateArgs { folder, events, nodes, texts, seed }: GenerateArgs, app: &App) -> Result<()> {
    let nodes = nodes.unwrap_or(HeavyTailed::with_events(events).nodes);
    HeavyTailed { nodes, events, texts, seed }.write_dtgb(&folder)?;
    if app.json {
        return app.print_json(&json!({ "folder": folder.display().to_string(), "nodes": nodes, "events": events }));
    }
    app.print(format!("generated {} events among {} nodes in {folder:?}", count(events), count(nodes)))
}
