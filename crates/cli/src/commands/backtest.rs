//! `cross backtest`

use std::path::PathBuf;

use anyhow::Result;
use cross_common::invalid_argument;
use cross_data::{Format, Import, parse_span};
use cross_report::{Table, percent, printable};
use cross_train::{Backtest, BacktestResults};

use crate::{
    app::App,
    run_args::{OutArgs, RunArgs},
    spelling::as_flags,
};

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.help("Write the model's lists to this .csv, .json or .parquet file")))]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// How often the lists are made, such as 12h, 7d or 4w; a bare number if the times are steps
    #[arg(long, value_name = "SPAN", default_value = "7d")]
    every: String,
    /// How many destinations a list
    #[arg(long, value_name = "K", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
    /// List and count only the destinations that the source has not gone to before
    #[arg(long)]
    new_only: bool,
    /// Rank every destination, even where there are so many that a short list is the default
    #[arg(long)]
    exhaustive: bool,
    /// Make lists for at most this many sources a period, drawn by lot
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_sources: Option<u32>,
    /// Also score the lists in this table of source,destination,time, laid out as --out is; may be repeated
    #[arg(long, value_name = "FILE")]
    compare: Vec<PathBuf>,
    #[command(flatten)]
    out: OutArgs,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let format = args.out.out.as_ref().map(|path| anyhow::Ok((path, Format::of_path(path)?))).transpose()?;
    args.out.check(&args.out.out)?;
    let (run, dataset) = args.run.open(app)?;
    // A fault in the call is found before any text is embedded.
    if !run.is_static() {
        parse_span(&args.every, dataset.graph.clock()).map_err(|error| invalid_argument!("`every`: {error}"))?;
    }
    let read = |path: &PathBuf| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok((name, Import::file(path).read_pairs(&dataset)?))
    };
    let backtest = Backtest {
        top: args.top as usize,
        new_only: args.new_only,
        exhaustive: args.exhaustive,
        max_sources: args.max_sources.map(|count| count as usize),
        compared: args.compare.iter().map(read).collect::<Result<_>>()?,
        ..Backtest::every(&args.every)
    };
    let results = backtest.run(
        &cross_engine::Engine::new(&app.workspace, run.clone(), dataset.clone(), None, &app.progress)?,
        &app.progress,
    )?;
    if let Some((path, format)) = format {
        format.save(&results.lists_table(&dataset), path)?;
        app.note(format!("Wrote {}", path.display()));
    }
    if let Err(error) = results.save(&run) {
        app.note(format!("The figures could not be kept for `cross report`: {error:#}"));
    }
    if app.json { app.print_json(&results) } else { app.print(printable(&page(&results))) }
}

fn page(results: &BacktestResults) -> String {
    let recall = format!("recall@{}", results.top);
    let ndcg = format!("NDCG@{}", results.top);
    let mut table = Table::new(["", &recall, &ndcg, "coverage", "model's lead in recall"]);
    let with_margin = |mean: f64, interval: Option<[f64; 2]>| match interval {
        Some([_, high]) => format!("{mean:.4} ± {:.4}", high - mean),
        None => format!("{mean:.4}"),
    };
    for (index, (name, own)) in results.rows().enumerate() {
        table.row([
            name.to_owned(),
            with_margin(own.recall, own.recall_interval),
            with_margin(own.ndcg, own.ndcg_interval),
            percent(own.coverage),
            if index == 0 { String::new() } else { with_margin(own.model_lead, own.model_lead_interval) },
        ]);
    }
    let notes: String = results.notes.iter().map(|note| format!("\n{}", as_flags(note))).collect();
    format!("\nBacktest of {}\n\n{table}\n\n± is a 95% interval.{notes}", results.describe())
}
