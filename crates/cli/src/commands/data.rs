//! `cross data`: the datasets within reach, and what they hold.

use std::path::PathBuf;

use anyhow::Result;
use cross::{
    common::Progress,
    data::{Dataset, HeavyTailed, Origin, format_time},
    graph::{Degrees, Stats},
    report::{Table, count},
};
use serde_json::{Value, json};

use super::data_import::{self, AppendArgs, ImportArgs};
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
    /// Download a dataset of DyGLib, TGB, TGB-Seq or TEG-DB into the workspace
    Fetch {
        /// Such as uci, tgbl-wiki, GoogleLocal or dyglib/enron; `cross data list` shows all
        dataset: String,
        /// The address of a folder that has the dataset's files, in place of the publisher's
        #[arg(long, value_name = "URL")]
        mirror: Option<String>,
    },
    /// Keep a table of events, or a benchmark's download, in the workspace under a name
    Import(ImportArgs),
    /// Add events or nodes to an imported dataset
    Append(AppendArgs),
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
    match args.action {
        Action::List => list(app),
        Action::Stats { dataset } => show(&app.workspace.library().open(&dataset)?, app),
        Action::Fetch { dataset, mirror } => fetch(&dataset, mirror.as_deref(), app),
        Action::Import(args) => data_import::import(args, app),
        Action::Append(args) => data_import::append(args, app),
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

/// The nodes that have events, those at each end if no node is at both, and the `idle` ones.
pub(super) fn nodes_row([nodes, sources, destinations]: [usize; 3], idle: usize) -> String {
    let mut row = count(nodes);
    if sources + destinations == nodes {
        row += &format!(" (sources {}, destinations {})", count(sources), count(destinations));
    }
    if idle > 0 {
        row += &format!(", and {} without events", count(idle));
    }
    row
}

/// Prints a dataset's notes and statistics.
pub(super) fn show(dataset: &Dataset, app: &App) -> Result<()> {
    dataset.notes.iter().for_each(|note| app.note(note));
    let (graph, stats) = (&dataset.graph, Stats { fingerprint: dataset.fingerprint(), ..Stats::of(&dataset.graph) });
    let [first, last] = [graph.events().first(), graph.events().last()]
        .map(|event| event.map(|event| format_time(event.time, graph.clock())).unwrap_or_default());
    if app.json {
        let about = json!({
            "first": first,
            "last": last,
            "has_text": graph.has_text(),
            "labels": dataset.labels,
            "labelled_nodes": dataset.node_labels.of.len(),
            "mapping": dataset.mapping,
        });
        let parts = [json!({ "name": dataset.name }), serde_json::to_value(stats)?, about];
        let keys = parts.iter().filter_map(Value::as_object).flat_map(Clone::clone);
        return app.print_json(&Value::Object(keys.collect()));
    }
    let nodes = nodes_row([stats.nodes, stats.sources, stats.destinations], graph.nodes().len() - stats.nodes);
    let mut table = Table::default();
    table.row(["dataset", &dataset.name]);
    if let Some(mapping) = &dataset.mapping {
        table.row(["columns", &mapping.to_string()]);
    }
    table.row(["nodes", &nodes]).row(["events", &count(stats.events)]);
    table.row(["timestamps", &format!("{}, from {first} to {last}", count(stats.timestamps))]);
    table.row(["repeat ratio", &format!("{:.2}%", 100.0 * stats.repeat_ratio)]);
    let decimals = (2.0 - (100.0 * stats.density).log10().floor()).clamp(0.0, 12.0) as usize;
    table.row(["density", &format!("{:.decimals$}%", 100.0 * stats.density)]);
    let Degrees { mean, median, most, histogram } = &stats.degrees;
    table.row(["degree", &format!("mean {mean:.1}, median {}, most {}", count(*median), count(*most))]);
    for (power, &nodes) in histogram.iter().enumerate().skip_while(|(_, nodes)| **nodes == 0) {
        let range =
            if power == 0 { "1".to_owned() } else { format!("{} to {}", count(1 << power), count((2 << power) - 1)) };
        let bar = "#".repeat((40 * nodes).div_ceil(stats.nodes));
        table.row([format!("- {range}"), format!("{bar} {}", count(nodes))]);
    }
    match graph.features().width() {
        0 => table.row(["distinct texts", &count(graph.texts().len().saturating_sub(1))]),
        width => table.row(["features", &count(width - 1)]),
    };
    if let Some(labels) = &dataset.labels {
        table.row(["classes", &count(labels.names.len())]);
    }
    if !dataset.node_labels.of.is_empty() {
        table.row(["labelled nodes", &count(dataset.node_labels.of.len())]);
    }
    app.print(table.row(["fingerprint", &stats.fingerprint]))
}

fn generate(GenerateArgs { folder, events, nodes, texts, seed }: GenerateArgs, app: &App) -> Result<()> {
    let nodes = nodes.unwrap_or(HeavyTailed::with_events(events).nodes);
    HeavyTailed { nodes, events, texts, seed }.write_dtgb(&folder)?;
    if app.json {
        return app.print_json(&json!({ "folder": folder.display().to_string(), "nodes": nodes, "events": events }));
    }
    app.print(format!("generated {} events among {} nodes in {folder:?}", count(events), count(nodes)))
}
