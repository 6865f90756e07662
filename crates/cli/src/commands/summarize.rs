//! `cross summarize`

use anyhow::Result;
use cross::{
    report::{count, printable},
    text::{Recipe, Report, Writer},
    train::{Summaries, default_training},
};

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
    #[command(flatten)]
    summaries: SummaryArgs,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let config = app.config(&args.config, &args.summaries.flags())?;
    let dataset = app.dataset(args.dataset.as_deref())?;
    let recipe = Summaries::of(&app.workspace, &dataset).recipe(default_training(&dataset), &config)?;
    if dataset.graph.has_text() {
        app.note(format!("Summaries: {}", summary_args::describe(&recipe)));
    }
    let report = match args.dry_run {
        true => app.workspace.summarizer()?.dry_run(&dataset.graph, &recipe)?,
        false => Summaries::of(&app.workspace, &dataset).write(&recipe, &app.progress)?.1,
    };

    if args.dry_run {
        report.notes.iter().for_each(|note| app.note(note));
    }

    let printed = if app.json {
        let mut json = serde_json::to_value(&report)?;
        json["dataset"] = dataset.name.into();
        json["schedule"] = serde_json::to_value(recipe.schedule)?;
        json["reads_future"] = recipe.schedule.reads_future().into();
        app.print_json(&json)
    } else if dataset.graph.has_text() {
        app.print(printable(&outcome(&recipe, &report, args.dry_run)))
    } else {
        app.print("The dataset has no text, so there is nothing to summarise.")
    };
    // A failed call decides the exit status even if nobody read the result.
    if args.dry_run { printed } else { report.ensure_complete().and(printed) }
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
    lines.push(summary_args::coverage(recipe, report));
    lines.join("\n")
}
