//! `cross node`

use anyhow::Result;
use cross_engine::{NodeOptions, Profile, node_option};
use cross_report::{Table, count, one_line};

use crate::{
    app::App,
    run_args::{RunArgs, engine_at},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs<true>,
    #[command(flatten)]
    options: NodeOptions,
}

pub fn run(Args { run, options }: Args, app: &App) -> Result<()> {
    let opened = run.open_any(app)?;
    node_option(&opened.dataset, &options.id, options.kind)?;
    let profile = options.answer(&engine_at(&opened, None, app)?)?;
    if app.json {
        return app.print_json(&profile);
    }
    let Profile { node, partners, summaries, recent, .. } = profile;
    let mut tables =
        [["partner", "sent", "received", "text"], ["time", "source", "destination", "text"]].map(Table::new);
    for own in partners {
        tables[0].row([own.node.id, count(own.sent), count(own.received), one_line(&own.node.text, 60)]);
    }
    for own in recent {
        let text = format!("{} {}", own.event_type, own.text);
        tables[1].row([own.time.unwrap_or_default(), own.source, own.destination, one_line(text.trim(), 60)]);
    }
    let mut parts =
        vec![format!("{}: {} events", one_line(&format!("{} {}", node.id, node.text), 200), count(node.events))];
    parts.extend(summaries.last().map(|own| format!("Summary at {}: {}", own.time, one_line(&own.text, 600))));
    parts.extend(tables.iter().filter(|table| !table.is_empty()).map(Table::to_string));
    app.print(parts.join("\n\n"))
}
