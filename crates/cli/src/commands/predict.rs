//! `cross predict`

use std::{io, path::PathBuf};

use anyhow::Result;
use cross::data::read_pairs;
use serde::Serialize;

use crate::{app::App, run_args::RunArgs};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// A table of source,destination,time to score
    #[arg(long, value_name = "FILE")]
    pairs: PathBuf,
}

#[derive(Serialize)]
struct Row<'a> {
    source: &'a str,
    destination: &'a str,
    time: &'a str,
    score: f32,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let (run, dataset) = args.run.open(app)?;
    let pairs = read_pairs(&args.pairs, &dataset.graph)?;
    let scene = run.scene(&app.workspace, &dataset.graph, &app.progress)?;
    let scores = run.scorer(&scene).score_pairs(&pairs, &app.progress)?;
    let rows = pairs.iter().zip(scores).map(|(pair, score)| Row {
        source: dataset.id(pair.source),
        destination: dataset.id(pair.destination),
        time: &pair.time_text,
        score,
    });
    if app.json {
        return app.print_json(&rows.collect::<Vec<_>>());
    }
    let mut csv = csv::Writer::from_writer(io::stdout().lock());
    for row in rows {
        csv.serialize(row).map_err(io::Error::from)?;
    }
    Ok(csv.flush()?)
}
