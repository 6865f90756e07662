//! `cross explain`

use anyhow::Result;
use cross_common::{ensure_argument, write_file};
use cross_data::End;
use cross_engine::{Among, ExplainOptions, Explained, Explanation, Party, Run};
use cross_report::{Table, count, explanation_page, one_line, percent};

use crate::{
    app::App,
    forecasts,
    run_args::{OutArgs, RunArgs, announce_time, engine_at},
};

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.visible_alias("html").help("Also write a page with a timeline, such as why.html")))]
pub struct Args {
    #[command(flatten)]
    run: RunArgs<true>,
    #[command(flatten)]
    options: ExplainOptions,
    #[command(flatten)]
    out: OutArgs,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let is_page = args.out.out.is_none() || matches!(args.out.extension().as_deref(), Some("html" | "htm"));
    ensure_argument!(is_page, "--out takes a name that ends in .html");
    args.out.check(&args.out.out)?;
    let opened = args.run.open_any(app)?;
    match opened.run.as_ref().and_then(Run::forecaster) {
        Some(_) => {
            ensure_argument!(args.out.out.is_none(), "a forecast's reasons have no page, so --out does not apply")
        }
        None => args.options.ends(&opened.dataset).map(drop)?,
    }
    let engine = engine_at(&opened, args.options.at.as_deref(), app)?;
    announce_time(&engine, app);
    let explanation = match args.options.answer(&engine)? {
        Explained::Link(explanation) => explanation,
        Explained::Forecast(own) => {
            return if app.json { app.print_json(&own) } else { app.print(forecasts::reasons(&own)) };
        }
    };
    if let Some(path) = &args.out.out {
        write_file(path, explanation_page(&explanation)?.as_bytes())?;
        app.note(format!("Wrote {}", path.display()));
    }
    if app.json {
        app.print_json(&explanation)
    } else {
        app.print(describe(&explanation, args.options.lists_for.map_or(End::Source, Among::end)))
    }
}

fn describe(explanation: &Explanation, given: End) -> String {
    let Explanation { source, destination, score, rank, typical_score, reasons, timeline, .. } = explanation;
    let mut parties = Table::new(["", "id", "events", "to the other", "text"]);
    for (side, Party { id, text, events, events_to_other }) in [("source", source), ("destination", destination)] {
        parties.row([side, id, &count(*events), &count(*events_to_other), &one_line(text, 70)]);
    }
    let [own, other] = [given, given.other()].map(End::name);
    let rank = rank.map_or(format!("not among the {own}'s first 100"), |rank| format!("rank {rank} for the {own}"));
    let mut parts =
        vec![parties.to_string(), format!("Score {score:.2}, {rank}. A typical {other} scores {typical_score:.2}.")];

    let mut moved = Table::new(["what moved the score", "by", ""]);
    for reason in reasons {
        moved.row([reason.name, &format!("{:+.2}", reason.effect), &one_line(&reason.detail, 160)]);
    }
    let mut events = Table::new(["time", "shown as", "past event", "text"]);
    let mut summaries = Table::new(["time", "of the", "summary"]);
    for entry in timeline {
        match &entry.link {
            Some([from, to]) => {
                let link = format!("{} → {}", one_line(from, 36), one_line(to, 36));
                events.row([
                    &entry.time,
                    &entry.attention.map_or(entry.shown_as.to_owned(), |share| {
                        format!("{}, {}", entry.shown_as, percent(share.into()))
                    }),
                    &link,
                    &one_line(&entry.text, 50),
                ])
            }
            None => summaries.row([&entry.time, entry.side, &one_line(&entry.text, 200)]),
        };
    }
    parts.extend([moved, events, summaries].iter().filter(|table| !table.is_empty()).map(Table::to_string));
    parts.join("\n\n")
}
