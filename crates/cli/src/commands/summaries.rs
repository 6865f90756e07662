//! `cross summaries`

use std::path::PathBuf;

use anyhow::{Context, Result};
use cross_common::ensure_argument;
use cross_data::{Dataset, Format, batch, format_time, text_array};
use cross_engine::{Summaries, export_summaries, import_summaries};
use cross_graph::{Chains, Graph, NodeId, Time};
use cross_report::{count, one_line};
use cross_text::{Recipe, SetStatus, Turn, Writer, turns};
use serde_json::{Value, json};

use crate::{app::App, run_args::OutArgs, summary_args};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a node's chain from the dataset's latest summaries
    Show(ShowArgs),
    /// Write the dataset's latest summaries to a file, for another machine or for reading
    Export(ExportArgs),
    /// Read an export, or the CROSS authors' chain_results.json, as the dataset's latest summaries
    Import(ImportArgs),
}

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.required(true).help("NAME.jsonl for `cross summaries import`; NAME.csv or NAME.parquet for a table")))]
struct ExportArgs {
    /// A name or a path [default: the one last summarised]
    #[arg(long)]
    dataset: Option<String>,
    #[command(flatten)]
    out: OutArgs,
}

#[derive(clap::Args)]
struct ImportArgs {
    /// The file to read
    file: PathBuf,
    /// The dataset that they are about: a name or a path
    #[arg(long)]
    dataset: String,
    /// What the times in chain_results.json are multiplied by; 15 for GDELT
    #[arg(long, default_value = "1", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    time_factor: u32,
}

#[derive(clap::Args)]
struct ShowArgs {
    /// A node's id [default: the node with the most summaries]
    id: Option<String>,
    /// Another way to give ID
    #[arg(long, value_name = "ID", conflicts_with = "id")]
    node: Option<String>,
    /// A name or a path [default: the one last summarised]
    #[arg(long)]
    dataset: Option<String>,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    ensure_argument!(
        app.sets.is_empty(),
        "--set does not apply here: summaries keep the settings that they were made with"
    );
    match args.action {
        Action::Show(args) => show(args, app),
        Action::Export(args) => export(args, app),
        Action::Import(args) => import(args, app),
    }
}

/// Without a name, the dataset that summarising last made summaries of, or else training.
fn summarised(name: Option<&str>, app: &App) -> Result<Dataset> {
    if name.is_none()
        && app.workspace.last_summarised(SetStatus::Finished)?.is_none()
        && let Some(trained) = app.workspace.last_summarised(SetStatus::Trained)?
    {
        return Ok(app.announce(trained));
    }
    app.dataset(name)
}

fn latest(dataset: &Dataset, app: &App) -> Result<(Recipe, Chains)> {
    let recipe = Summaries::of(&app.workspace, dataset).latest()?;
    let recipe =
        recipe.with_context(|| format!("{} has no summaries yet: `cross summarize` makes them", dataset.name))?;
    app.note(format!("Summaries: {}", summary_args::describe(&recipe)));
    let (chains, report) = app.workspace.for_dataset(dataset)?.summarizer()?.read(&dataset.graph, &recipe)?;
    if let Err(gaps) = report.ensure_complete() {
        app.note(format!("Note: {gaps}"));
    }
    Ok((recipe, chains))
}

fn export(args: ExportArgs, app: &App) -> Result<()> {
    args.out.check(&args.out.out)?;
    let (dataset, path) = (summarised(args.dataset.as_deref(), app)?, args.out.out.clone().unwrap_or_default());
    let (recipe, chains) = latest(&dataset, app)?;
    match args.out.extension().as_deref() {
        Some(extension @ ("csv" | "parquet")) => {
            let (graph, label) = (&dataset.graph, recipe.label());
            let mut rows = Vec::new();
            for node in 0..graph.nodes().len() as NodeId {
                let own = descriptions(graph, &chains, node);
                rows.extend(own.map(|(time, text)| (node, time.unwrap_or_default(), text, label.as_str())));
            }
            rows.extend(chains.iter().map(|(node, time, text)| {
                let writer = if recipe.is_extract(graph, time, node, text) { "extractive" } else { &label };
                (node, format_time(time, graph.clock()), text, writer)
            }));
            let columns = vec![
                ("id", text_array(rows.iter().map(|row| dataset.id(row.0)))),
                ("time", text_array(rows.iter().map(|row| row.1.as_str()))),
                ("summary", text_array(rows.iter().map(|row| row.2))),
                ("writer", text_array(rows.iter().map(|row| row.3))),
            ];
            let format = if extension == "csv" { Format::Csv } else { Format::Parquet };
            format.save(&batch(columns), &path)?;
        }
        _ => export_summaries(&app.workspace, &dataset, &recipe, &path)?,
    }
    app.note(format!("Wrote {} summaries to {}", count(chains.len()), path.display()));
    if app.json { app.print_json(&json!({"path": path, "summaries": chains.len()})) } else { Ok(()) }
}

fn import(args: ImportArgs, app: &App) -> Result<()> {
    let dataset = app.dataset(Some(&args.dataset))?;
    let (recipe, report) = import_summaries(&app.workspace, &dataset, &args.file, args.time_factor.into())?;
    app.note(format!("Summaries: {}", summary_args::describe(&recipe)));
    if let Err(gaps) = report.ensure_complete() {
        app.note(format!("Note: {gaps}"));
    }
    if app.json {
        let reads_future = recipe.schedule.reads_future();
        return app.print_json(&json!({"llm": report.llm, "summaries": report.summaries, "missing": report.missing, "reads_future": reads_future}));
    }
    app.print(summary_args::coverage(&recipe, &report))
}

fn show(args: ShowArgs, app: &App) -> Result<()> {
    let dataset = summarised(args.dataset.as_deref(), app)?;
    let (graph, (recipe, chains)) = (&dataset.graph, latest(&dataset, app)?);
    let node = match args.id.or(args.node) {
        Some(id) => cross_engine::node_option(&dataset, &id, None)?,
        None => (0..graph.nodes().len() as NodeId).max_by_key(|&node| chains.of(node).len()).context("no nodes")?,
    };

    let (id, own_text) = (dataset.id(node), dataset.text(node));
    let events = |time| graph.through(time).history(node).len();
    let chain = chains.of(node).iter().zip(turns(graph, node, chains.of(node))).map(|(summary, turn)| {
        let text = chains.texts().get(summary.text);
        let extract = recipe.is_extract(graph, summary.time, node, text);
        Entry { time: format_time(summary.time, graph.clock()), events: events(summary.time), text, extract, turn }
    });
    let descriptions = descriptions(graph, &chains, node);
    if app.json {
        let chain = Vec::from_iter(chain.map(|entry| entry.json()));
        let mut shown = json!({"node": id, "text": own_text, "llm": recipe.label(), "summaries": chain});
        if recipe.describes() {
            shown["descriptions"] = descriptions.map(|(time, text)| json!({"time": time, "text": text})).collect();
        }
        return app.print_json(&shown);
    }
    app.print(one_line(&format!("Node {id}{}{own_text}", if own_text.is_empty() { "" } else { ": " }), 200))?;
    for (time, text) in descriptions {
        let text = if text.is_empty() { "None." } else { text };
        let from = time.as_deref().unwrap_or("the beginning");
        app.print(format!("\nDescription from {from}\n  {}", one_line(text, usize::MAX)))?;
    }
    if chain.len() == 0 {
        let (events, first) = (events(Time::MAX), recipe.schedule.fill.map_or(recipe.schedule.first, |_| 1));
        return app.print(format!("No summaries. It has {events} events, and a chain starts at {first}."));
    }
    let shown = chain.map(|Entry { time, events, text, extract, turn }| {
        let mark = if extract && recipe.writer != Writer::Extractive { ", extract" } else { "" };
        let turn = turn.map(|turn| format!("  ↳ topics turned: {turn}")).unwrap_or_default();
        format!("\n{time}, event {}{mark}{turn}\n  {}", count(events), one_line(text, usize::MAX))
    });
    app.print(Vec::from_iter(shown).join("\n"))
}

/// The time from which each of the node's descriptions counts, unless that is the beginning, and its text.
fn descriptions<'a>(
    graph: &'a Graph,
    chains: &'a Chains,
    node: NodeId,
) -> impl Iterator<Item = (Option<String>, &'a str)> {
    chains
        .descriptions_of(node)
        .iter()
        .map(|own| ((own.time > Time::MIN).then(|| format_time(own.time, graph.clock())), chains.texts().get(own.text)))
}

/// One summary of a chain, as `show` prints it.
struct Entry<'a> {
    time: String,
    events: usize,
    text: &'a str,
    extract: bool,
    turn: Option<Turn>,
}

impl Entry<'_> {
    fn json(&self) -> Value {
        json!({"time": self.time, "events": self.events, "text": self.text, "extract": self.extract, "turn": self.turn})
    }
}
