//! `cross surprises`

use anyhow::Result;
use cross_data::{Dataset, format_time};
use cross_engine::{Surprise, SurprisesOptions};
use cross_ranker::node_name;
use cross_report::{chance, count, one_line};

use crate::{
    app::App,
    run_args::{RunArgs, engine_at},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs<true>,
    #[command(flatten)]
    options: SurprisesOptions,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let opened = args.run.open_any(app)?;
    let dataset = &opened.dataset;
    let period = args.options.period(dataset)?;
    let engine = engine_at(&opened, None, app)?;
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
