//! `cross summaries`

use anyhow::{Context, Result};
use cross::{
    data::{End, find_node, format_time},
    graph::{NodeId, Time},
    report::{Table, one_line},
    text::wrong_call,
};
use serde_json::json;

use crate::{app::App, summary_args};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a node's chain from the dataset's latest summaries
    Show(ShowArgs),
}

#[derive(clap::Args)]
struct ShowArgs {
    /// A node's id [default: the node with the most summaries]
    id: Option<String>,
    /// The same as ID
    #[arg(long, value_name = "ID", conflicts_with = "id")]
    node: Option<String>,
    /// A name or a path [default: the one last summarised]
    #[arg(long)]
    dataset: Option<String>,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    match args.action {
        Action::Show(args) => show(args, app),
    }
}

fn show(args: ShowArgs, app: &App) -> Result<()> {
    let dataset = app.dataset(args.dataset.as_deref())?;
    let graph = &dataset.graph;
    let recipe = app.workspace.latest_recipe(&dataset)?;
    let recipe =
        recipe.with_context(|| format!("{} has no summaries yet: `cross summarize` makes them", dataset.name))?;
    app.note(format!("Summaries: {}", summary_args::describe(&recipe)));
    let (chains, report) = app.workspace.cached_summaries(graph, &recipe)?;
    if let Err(gaps) = report.ensure_complete() {
        app.note(format!("Note: {gaps}"));
    }
    let node = match args.id.or(args.node) {
        Some(id) => find_node(graph, &id, End::Source)
            .or_else(|error| find_node(graph, &id, End::Destination).map_err(|_| wrong_call!("{error:#}")))?,
        None => (0..graph.nodes().len() as NodeId).max_by_key(|&node| chains.of(node).len()).context("no nodes")?,
    };

    let (id, own_text) = (dataset.id(node), dataset.text(node));
    let events = |time| graph.through(time).history(node).len();
    let chain = chains.of(node).iter().map(|summary| {
        (format_time(summary.time, graph.clock()), events(summary.time), chains.texts().get(summary.text))
    });
    if app.json {
        let chain: Vec<_> =
            chain.map(|(time, events, text)| json!({"time": time, "events": events, "text": text})).collect();
        return app.print_json(&json!({"node": id, "text": own_text, "llm": report.llm, "summaries": chain}));
    }
    app.print(one_line(&format!("Node {id}{}{own_text}", if own_text.is_empty() { "" } else { ": " }), 200))?;
    if chain.len() == 0 {
        let (events, first) = (events(Time::MAX), recipe.schedule.first);
        return app.print(format!("No summaries. It has {events} events, and a chain starts at {first}."));
    }
    let mut table = Table::new(["time", "events", "summary"]);
    for (time, events, text) in chain {
        table.row([&time, &events.to_string(), text]);
    }
    app.print(table)
}
