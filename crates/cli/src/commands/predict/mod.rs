//! `cross predict`

mod shown;

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use anyhow::Result;
use clap::{ArgGroup, ValueEnum};
use cross_common::{ensure_argument, invalid_argument};
use cross_data::{End, Format, RecordBatch};
use cross_engine::{Engine, PredictOptions, RankOptions, Run, pair_probability_table, pair_table};
use cross_graph::NodeId;
use cross_report::{count, printable};

use crate::{
    app::App,
    run_args::{OutArgs, RunArgs, announce_time, engine_at},
    table_args::TableArgs,
};

/// Unless --recall says otherwise, a short list is checked on one source in this many, up to a few.
const CHECKED_EVERY: usize = 100;
const MOST_CHECKED: usize = 5;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("question").required(true).multiple(true).args(["source", "all", "pairs", "text", "with"])))]
#[command(group(ArgGroup::new("sources").args(["source", "all", "pairs"])))]
pub struct Args {
    #[command(flatten)]
    run: RunArgs<true>,
    #[command(flatten)]
    options: PredictOptions,
    /// Score the rows of this table of source,destination,time instead, or give each its label or text
    #[arg(long, value_name = "FILE", conflicts_with_all = ["at", "top", "new_only", "candidates", "exhaustive", "recall", "text", "with"])]
    pairs: Option<PathBuf>,
    /// Give each of the pairs a probability too, which takes up to 40 times as long
    #[arg(long, conflicts_with_all = ["source", "all", "text", "with"])]
    probability: bool,
    /// Rank only these destinations: one id a line, or a table with a column `id`
    #[arg(long, value_name = "FILE")]
    candidates: Option<PathBuf>,
    /// Check the short list against the exhaustive ranking for this many sources [default: one in 100, at most 5]
    #[arg(long, value_name = "N", conflicts_with_all = ["candidates", "exhaustive"])]
    recall: Option<usize>,
    /// [default: that of --out; else a table for --source, and CSV otherwise]
    #[arg(long, conflicts_with = "json")]
    format: Option<Shape>,
    #[command(flatten)]
    out: OutArgs,
    #[command(flatten)]
    table: TableArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Shape {
    Table,
    Csv,
    Json,
    Parquet,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let format = args.format(app)?;
    let reads_table = args.pairs.is_some() || args.candidates.is_some();
    ensure_argument!(
        reads_table || !args.table.is_given(),
        "the options on how a table is written need --pairs or --candidates"
    );
    args.out.check(&args.out.out)?;
    let opened = args.run.open_any(app)?;
    let (dataset, is_static) = (&opened.dataset, opened.run.as_ref().is_some_and(Run::is_static));
    // The questions are read first, so that a fault in them costs no embedding.
    let engine = || {
        let engine = engine_at(&opened, args.options.at.as_deref(), app)?;
        engine.staleness().into_iter().for_each(|warning| app.note(warning));
        anyhow::Ok(engine)
    };
    if let Some(path) = &args.pairs {
        let import = args.table.import(vec![path.clone()]);
        let pairs = if is_static { import.read_timeless_pairs(dataset)? } else { import.read_pairs(dataset)? };
        let table = if args.probability { pair_probability_table } else { pair_table };
        return args.show(&table(&engine()?, &pairs)?, format, app);
    }
    ensure_argument!(
        args.recall.is_none() || !is_static,
        "a static model ranks every destination, so --recall does not apply"
    );
    let options = &args.options;
    if opened.run.as_ref().is_some_and(PredictOptions::asks_for_classes) {
        ensure_argument!(args.candidates.is_none(), "the run classifies nodes, so --candidates does not apply");
        return args.show(&options.answer(&engine()?)?, format, app);
    }
    let (named, mut options) = options.resolve(dataset)?;
    let read_candidates = |path: &PathBuf| args.table.import(vec![path.clone()]).read_candidates(dataset);
    if let Some(candidates) = args.candidates.as_ref().map(read_candidates).transpose()? {
        candidates.note().into_iter().for_each(|note| app.note(note));
        options.candidates = Some(candidates.nodes);
    }
    args.rank(&engine()?, named, &options, format, app)
}

impl Args {
    /// `None` for a table.
    fn format(&self, app: &App) -> Result<Option<Format>> {
        let of_file = self.out.extension().and_then(|extension| Shape::from_str(&extension, true).ok());
        let asked = self.format.or(app.json.then_some(Shape::Json));
        ensure_argument!(asked.zip(of_file).is_none_or(|(a, b)| a == b), "the name of --out is that of another format");
        Ok(match (asked.or(of_file), &self.out.out) {
            (None | Some(Shape::Table), Some(_)) => {
                return Err(invalid_argument!("--out takes a name that ends in .csv, .json or .parquet"));
            }
            (Some(Shape::Parquet), None) => return Err(invalid_argument!("--format parquet needs --out FILE")),
            (Some(Shape::Parquet), _) => Some(Format::Parquet),
            (Some(Shape::Json), _) => Some(Format::Json),
            (Some(Shape::Csv), _) => Some(Format::Csv),
            (Some(Shape::Table), _) => None,
            (None, _) => (self.options.all || self.pairs.is_some()).then_some(Format::Csv),
        })
    }

    fn rank(
        &self,
        engine: &Engine,
        named: Vec<NodeId>,
        options: &RankOptions,
        format: Option<Format>,
        app: &App,
    ) -> Result<()> {
        let dataset = engine.dataset();
        announce_time(engine, app);
        let eligible = engine.eligible(End::Source, None)?;
        let has_events =
            |source| engine.time().is_some_and(|time| !dataset.graph.before(time).history(source).is_empty());
        for &source in named.iter().filter(|&&source| eligible.binary_search(&source).is_err() && has_events(source)) {
            let id = dataset.id(source);
            app.note(format!(
                "{id} is a destination, and no destination here has been a source: its list means little."
            ));
        }
        for unknown in self.options.source.iter().filter_map(|id| engine.node(id, End::Source).err()) {
            app.note(format!("The source is taken for a newcomer, as {unknown}."));
        }
        let sources = if self.options.all { eligible } else { named };
        let ranking = engine.rank(&sources, options)?;
        let destinations = count(ranking.destinations);
        app.note(match self.recall.unwrap_or(MOST_CHECKED.min(sources.len() / CHECKED_EVERY)).min(sources.len()) {
            _ if !ranking.shortlisted => format!("Ranked all {destinations} destinations."),
            0 => format!("Ranked a short list of the {destinations} destinations; --recall N measures what it misses."),
            checked => format!(
                "Ranked a short list of the {destinations} destinations. Its recall of the top {} is {:.3} (sources checked: {checked}).",
                options.top,
                engine.recall(&sources, options, checked)?
            ),
        });
        match format {
            Some(format) => self.write(&self.options.table(engine, &ranking.predictions, options), format, app),
            None => app.print(shown::tables(&ranking.predictions, engine, options.is_draft())),
        }
    }

    fn show(&self, table: &RecordBatch, format: Option<Format>, app: &App) -> Result<()> {
        format.map_or_else(|| app.print(shown::table(table)), |format| self.write(table, format, app))
    }

    fn write(&self, table: &RecordBatch, format: Format, app: &App) -> Result<()> {
        match &self.out.out {
            Some(path) => format.save(table, path).map(|()| app.note(format!("Wrote {}", path.display()))),
            None if io::stdout().is_terminal() => format.write_shown(table, &mut io::stdout(), printable),
            None => format.write(table, io::stdout()),
        }
    }
}
