//! `cross surprises`

use anyhow::Result;
use cross::{
    data::{Dataset, format_time},
    engine::{Period, Surprise, time_option},
    ranker::node_name,
    report::{chance, count, one_line},
};

use crate::{
    app::App,
    run_args::{RUN_OR_DATA, RunArgs},
};

#[derive(clap::Args)]
#[command(mut_arg("run", |run| run.help(RUN_OR_DATA)))]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// The period's first time [default: the end of the run's validation period]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    since: Option<String>,
    /// The time before which the period ends [default: after the last event]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    until: Option<String>,
    /// How many messages
    #[arg(long, value_name = "K", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let opened = args.run.open_any(app)?;
    let dataset = &opened.dataset;
    let period = Period {
        since: time_option(dataset, "--since", args.since.as_deref())?,
        until: time_option(dataset, "--until", args.until.as_deref())?,
        top: args.top as usize,
    };
    let engine = opened.engine(&app.workspace, None, &app.progress)?.reporting_to(app.progress.clone());
    let found = engine.surprises(&period)?;
    let read = if engine.run().takes_drafts() { ", each with its own text and its other destinations" } else { "" };
    app.note(format!("Judged {} messages{read}.", count(found.messages)));
    if app.json {
        return app.print_rows(&found.to_batch(&engine));
    }
    app.print(Vec::from_iter(found.surprises.iter().map(|surprise| describe(surprise, dataset))).join("\n\n"))
}

/// A line on the event, then its text and the reason.
fn describe(surprise: &Surprise, dataset: &Dataset) -> String {
    let Surprise { message, destination, probability, why, .. } = surprise;
    let past = dataset.graph.before(message.time);
    let [from, to] = [message.source, *destination].map(|node| one_line(&node_name(dataset, past, node), 80));
    let time = format_time(message.time, past.clock());
    let others = match message.destinations.len() - 1 {
        0 => String::new(),
        others => format!(", beside {} more", count(others)),
    };
    let lines = [one_line(dataset.graph.texts().get(message.text), 110), one_line(why, 400)];
    let lines = lines.iter().filter(|line| !line.is_empty()).map(|line| format!("\n    {line}"));
    format!("{time}  {from} → {to}{others}: probability {}{}", chance((*probability).into()), String::from_iter(lines))
}
