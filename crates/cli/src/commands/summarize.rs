//! `cross summarize`

use anyhow::Result;
use cross_common::invalid_argument;
use cross_data::{Dataset, format_time, parse_time};
use cross_engine::{Config, Summaries, default_training};
use cross_graph::Time;
use cross_report::{count, one_line, printable};
use cross_text::{Recipe, Report, Writer};
use serde_json::Value;

use crate::{
    app::App,
    summary_args::{self, SummaryArgs},
};

#[derive(clap::Args)]
pub struct Args {
    /// A name or a path [default: the one last summarised, else demo]
    #[arg(long)]
    dataset: Option<String>,
    /// A config preset or file; may be repeated
    #[arg(long)]
    config: Vec<String>,
    /// Say what it would take in calls, tokens, time and cost, and make no call
    #[arg(long)]
    dry_run: bool,
    /// Write one summary of this node and print it; it joins no chain
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    node: Option<String>,
    /// With --node: read its events through this time [default: all of them]
    #[arg(long, value_name = "TIME", requires = "node", allow_negative_numbers = true)]
    at: Option<String>,
    #[command(flatten)]
    summaries: SummaryArgs,
}

impl Args {
    pub fn config(&self, app: &App) -> Result<Config> {
        app.config(&self.config, &self.summaries.flags())
    }
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let config = args.config(app)?;
    let dataset = app.dataset(args.dataset.as_deref())?;
    let recipe = Summaries::of(&app.workspace, &dataset).recipe(default_training(&dataset), &config)?;
    if dataset.graph.has_text() {
        app.note(format!("Summaries: {}", summary_args::describe(&recipe)));
    }
    if let Some(id) = &args.node {
        return one_node(id, &args, &dataset, &recipe, app);
    }
    let report = match args.dry_run {
        true => app.workspace.summarizer()?.dry_run(&dataset.graph, &recipe)?,
        false => Summaries::of(&app.workspace, &dataset).write(&recipe, &app.progress)?.1,
    };

    if args.dry_run {
        report.notes.iter().for_each(|note| app.note(note));
    }

    let printed = if app.json {
        app.print_json(&json(&dataset, &recipe, &report)?)
    } else if dataset.graph.has_text() {
        let coverage = summary_args::coverage(&recipe, &report);
        app.print(printable(&format!("{}\n{coverage}", outcome(&recipe, &report, args.dry_run))))
    } else {
        app.print("The dataset has no text, so there is nothing to summarise.")
    };
    // A failed call decides the exit status even if nobody read the result.
    if args.dry_run { printed } else { report.ensure_complete().and(printed) }
}

fn one_node(id: &str, args: &Args, dataset: &Dataset, recipe: &Recipe, app: &App) -> Result<()> {
    let graph = &dataset.graph;
    let node = cross_engine::node_option(dataset, id, None)?;
    let all = graph.through(graph.last_regular_time().unwrap_or(Time::MAX));
    let time = match &args.at {
        Some(time) => parse_time(time, graph.clock()).map_err(|error| invalid_argument!("`at`: {error:#}"))?,
        None if recipe.describes() => summary_args::latest_time(graph, node),
        None => all.history(node).last().map_or(Time::MAX, |&link| all.event(link).time),
    };
    let summaries = Summaries::of(&app.workspace, dataset);
    let (text, report) = match args.dry_run {
        true => (None, summaries.dry_run_one(recipe, node, time)?),
        false => summaries.write_one(recipe, node, time, &app.progress)?,
    };
    let is_extract =
        text.as_ref().is_some_and(|text| !recipe.describes() && recipe.is_extract(graph, time, node, text));
    if is_extract && recipe.writer != Writer::Extractive {
        app.note("The model's reply was unusable, so this is an extract.");
    }
    let printed = match &text {
        _ if app.json => {
            let mut json = json(dataset, recipe, &report)?;
            json["node"] = dataset.id(node).into();
            json["time"] = format_time(time, graph.clock()).into();
            json["summary"] = text.into();
            json["extract"] = is_extract.into();
            app.print_json(&json)
        }
        Some(text) => app.print(one_line(text, usize::MAX)),
        None => app.print(printable(&outcome(recipe, &report, args.dry_run))),
    };
    if args.dry_run { printed } else { report.ensure_complete().and(printed) }
}

fn json(dataset: &Dataset, recipe: &Recipe, report: &Report) -> Result<Value> {
    let mut json = serde_json::to_value(report)?;
    json["dataset"] = dataset.name.as_str().into();
    json["schedule"] = serde_json::to_value(recipe.schedule)?;
    json["caveat"] = recipe.caveat().into();
    json["reads_future"] = recipe.schedule.reads_future().into();
    Ok(json)
}

fn outcome(recipe: &Recipe, report: &Report, dry_run: bool) -> String {
    let [planned, generated, cached, failed, missing] =
        [report.planned, report.generated, report.cached, report.failed, report.missing].map(count);
    let has_model = recipe.writer != Writer::Extractive;
    let planned = format!("{planned} {} planned", if has_model { "calls" } else { "extracts" });
    let refused = if report.refused > 0 { format!("{} refused, ", count(report.refused)) } else { String::new() };
    let mut lines = vec![match dry_run {
        true => format!("{planned}: {cached} cached, {refused}{missing} to make."),
        false => format!("{planned}: {generated} generated, {cached} cached, {refused}{failed} failed."),
    }];
    if has_model && report.missing > 0 {
        lines.push(format!("They would take about {}.", summary_args::usage(recipe, &report.estimate)));
        if let Writer::Remote { settings, .. } = &recipe.writer
            && let Some(cap) = settings.max_cost.filter(|&cap| report.estimate.cost > Some(cap))
        {
            lines.push(format!("That is over llm.max_cost ({cap}), so the job would stop early."));
        }
    } else if has_model && (report.generated > 0 || report.spent.prompt_tokens > 0) {
        lines.push(format!("They took {}.", summary_args::usage(recipe, &report.spent)));
    }
    lines.join("\n")
}
