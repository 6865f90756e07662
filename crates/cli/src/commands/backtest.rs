//! `cross backtest`

use std::path::PathBuf;

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument};
use cross_data::{End, Format, Import, RecordBatch, parse_span};
use cross_engine::{Among, DEFAULT_TOP, Engine, type_option};
use cross_report::{Table, count, percent, printable};
use cross_train::{Backtest, BacktestResults, ForecastBacktest, NewNodeResults};

use crate::{
    app::App,
    forecasts,
    run_args::{OutArgs, RunArgs},
    spelling::as_flags,
};

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.help("Write the model's lists or forecasts to this .csv, .json or .parquet file")))]
pub struct Args {
    #[command(flatten)]
    run: RunArgs,
    /// How often the lists or forecasts are made, such as 12h, 7d or 4w; a bare number if the times are steps
    #[arg(long, value_name = "SPAN", default_value = "7d")]
    every: String,
    /// Who gets a list: each source one of destinations, or each destination one of sources [default: sources]
    #[arg(id = "for", long = "for", value_name = "END")]
    lists_for: Option<Among>,
    /// List and count only events of this type
    #[arg(id = "type", long = "type", value_name = "TYPE", allow_negative_numbers = true)]
    event_type: Option<String>,
    /// Tell each list its source's first N destinations of the period, as --with does, and count the rest
    #[arg(long, value_name = "N", default_value_t = 0)]
    with_first: u16,
    /// The length of a list [default: 10]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// List and count only the destinations that the source has not gone to before
    #[arg(long)]
    new_only: bool,
    /// Rank every destination, even where there are so many that a short list is the default
    #[arg(long)]
    exhaustive: bool,
    /// Make lists for at most this many nodes a period, drawn by lot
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
    type_option(&dataset, args.event_type.as_deref())?;
    let engine = || Engine::new(&app.workspace, run.clone(), dataset.clone(), None, &app.progress);
    let write = |table: &dyn Fn() -> RecordBatch, saved: Result<()>| {
        if let Err(error) = saved {
            app.note(format!("The figures could not be kept for `cross report`: {error:#}"));
        }
        let Some((path, format)) = &format else { return Ok(()) };
        format.save(&table(), path).map(|()| app.note(format!("Wrote {}", path.display())))
    };
    if run.forecaster().is_some() {
        let is_of_lists =
            args.lists_for.is_some() || args.event_type.is_some() || args.with_first > 0 || args.top.is_some();
        ensure_argument!(
            !(is_of_lists || args.new_only || args.exhaustive || !args.compare.is_empty()),
            "the run forecasts nodes as it was trained to, so only `every`, `max_sources` and `out` apply"
        );
        let (engine, most) = (engine()?, args.max_sources.map(|count| count as usize));
        let results = ForecastBacktest::run(&engine, &args.every, most, &app.progress)?;
        write(&|| results.table(&engine), results.save(&run))?;
        return if app.json { app.print_json(&results) } else { app.print(printable(&forecasts::backtest(&results))) };
    }
    let read = |path: &PathBuf| {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok((name, Import::file(path).read_pairs(&dataset)?))
    };
    let backtest = Backtest {
        top: args.top.map_or(DEFAULT_TOP, |top| top as usize),
        given: args.lists_for.map_or(End::Source, Among::end),
        event_type: args.event_type,
        with_first: args.with_first.into(),
        new_only: args.new_only,
        exhaustive: args.exhaustive,
        max_sources: args.max_sources.map(|count| count as usize),
        compared: args.compare.iter().map(read).collect::<Result<_>>()?,
        ..Backtest::every(&args.every)
    };
    let results = backtest.run(&engine()?, &app.progress)?;
    write(&|| results.lists_table(&dataset), results.save(&run))?;
    if app.json { app.print_json(&results) } else { app.print(printable(&page(&results))) }
}

fn page(results: &BacktestResults) -> String {
    let recall = format!("recall@{}", results.top);
    let ndcg = format!("NDCG@{}", results.top);
    let new = [("sources", &results.new_sources), ("destinations", &results.new_destinations)];
    let new = Vec::from_iter(new.into_iter().filter_map(|(name, own)| Some((name, own.as_ref()?))));
    let header = [String::new(), recall, ndcg, "coverage".to_owned(), "model's lead in recall".to_owned()];
    let mut table = Table::new(header.into_iter().chain(new.iter().map(|(name, _)| format!("new {name}"))));
    let with_margin = |mean: f64, interval: Option<[f64; 2]>| match interval {
        Some([_, high]) => format!("{mean:.4} ± {:.4}", high - mean),
        None => format!("{mean:.4}"),
    };
    for (index, (name, own)) in results.rows().enumerate() {
        let cells = [
            name.to_owned(),
            with_margin(own.recall, own.recall_interval),
            with_margin(own.ndcg, own.ndcg_interval),
            percent(own.coverage),
            if index == 0 { String::new() } else { with_margin(own.model_lead, own.model_lead_interval) },
        ];
        table.row(cells.into_iter().chain(new.iter().map(|(_, own)| format!("{:.4}", own.recall[name]))));
    }
    let of_new = |(name, own): &(&str, &NewNodeResults)| {
        format!("\nNew {name}: the recall of the {} true pairs with one that had had no event.", count(own.pairs))
    };
    let new: String = new.iter().map(of_new).collect();
    let notes: String = results.notes.iter().map(|note| format!("\n{}", as_flags(note))).collect();
    format!("\nBacktest of {}\n\n{table}\n\n± is a 95% interval.{new}{notes}", results.describe())
}
