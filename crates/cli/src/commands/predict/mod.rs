//! `cross predict`

mod shown;

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use anyhow::Result;
use clap::{ArgGroup, ValueEnum};
use cross_common::{ensure_argument, invalid_argument};
use cross_data::{Format, RecordBatch, lookup_node};
use cross_engine::{Engine, PredictOptions, RankOptions, Run, pair_probability_table, pair_table};
use cross_graph::NodeId;
use cross_report::{count, printable};
use cross_train::Shard;

use crate::{
    app::App,
    run_args::{OutArgs, RunArgs, announce_time, engine_at},
    table_args::TableArgs,
};

/// Unless --recall says otherwise, a short list is checked on one source in this many, up to a few.
const CHECKED_EVERY: usize = 100;
const MOST_CHECKED: usize = 5;
/// The most unknown ids that get a note each.
const MOST_NAMED: usize = 5;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("question").required(true).multiple(true).args(["source", "destination", "all", "pairs", "text", "with"])))]
#[command(group(ArgGroup::new("sources").args(["source", "all", "pairs"])))]
pub struct Args {
    #[command(flatten)]
    run: RunArgs<true>,
    #[command(flatten)]
    options: PredictOptions,
    /// Score the rows of this table of source,destination,time instead, or give each its label or text
    #[arg(long, value_name = "FILE", conflicts_with_all = ["at", "top", "new_only", "candidates", "exhaustive", "recall", "text", "with", "destination", "type", "where", "exclude", "allow_unknown"])]
    pairs: Option<PathBuf>,
    /// Give each of the pairs a probability too, which takes up to 40 times as long
    #[arg(long, conflicts_with_all = ["source", "destination", "all", "text", "with"])]
    probability: bool,
    /// Rank only these nodes: one id a line, or a table with a column `id`
    #[arg(long, value_name = "FILE")]
    candidates: Option<PathBuf>,
    /// Leave these nodes out of every list; the file is like that of --candidates
    #[arg(long, value_name = "FILE")]
    exclude: Option<PathBuf>,
    /// With --all: answer for one of N parts of the nodes, as one job of several
    #[arg(long, value_name = "I/N", requires = "all", conflicts_with_all = ["source", "destination", "pairs"])]
    shard: Option<Shard>,
    /// Check the short list against the exhaustive ranking for this many lists [default: one in 100, at most 5]
    #[arg(long, value_name = "N", conflicts_with_all = ["candidates", "exhaustive"])]
    recall: Option<usize>,
    /// [default: that of --out; else CSV for --all and --pairs, and a table otherwise]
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
    let reads_table = args.pairs.is_some() || args.candidates.is_some() || args.exclude.is_some();
    ensure_argument!(
        reads_table || !args.table.is_given(),
        "the options on how a table is written need --pairs, --candidates or --exclude"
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
    if opened.run.as_ref().is_some_and(PredictOptions::asks_for_classes) || options.asks_for_types() {
        ensure_argument!(
            !reads_table && args.recall.is_none() && args.shard.is_none(),
            "the answer is no list of nodes, so --candidates, --exclude, --recall and --shard do not apply"
        );
        let engine = engine()?;
        announce_time(&engine, app);
        return args.show(&options.answer(&engine)?, format, app);
    }
    let forecast_end = opened.run.as_ref().and_then(Run::forecaster).map(|own| own.question.end);
    let (listed, file) =
        (forecast_end.unwrap_or(options.given().other()), |path: &PathBuf| args.table.import(vec![path.clone()]));
    // A job that writes the ids to leave out may have none.
    let exclude =
        args.exclude.as_ref().filter(|path| !path.metadata().is_ok_and(|own| own.is_file() && own.len() == 0));
    let exclude = exclude.map(|path| file(path).read_ids(dataset, listed)).transpose()?.unwrap_or_default();
    let unknown = exclude.iter().filter(|id| lookup_node(&dataset.graph, id, listed).is_none()).count();
    if unknown > 0 {
        app.note(format!(
            "{} of the {} ids of --exclude are not in the dataset.",
            count(unknown),
            count(exclude.len())
        ));
    }
    let candidates = args.candidates.as_ref().map(|path| file(path).read_candidates(dataset, listed)).transpose()?;
    candidates.iter().flat_map(|own| own.note()).for_each(|note| app.note(note));
    if forecast_end.is_some() {
        ensure_argument!(args.recall.is_none(), "a forecast has no short list, so --recall does not apply");
        ensure_argument!(args.shard.is_none() || options.top.is_none(), "--top of one --shard is not the top of all");
        let (engine, mut exclude) = (engine()?, exclude);
        let ids = |nodes: Vec<NodeId>| nodes.into_iter().map(|node| dataset.id(node).to_owned());
        let candidates = candidates.map(|own| ids(own.nodes).collect());
        if args.shard.is_some() {
            exclude.extend(ids(engine.population(None)?.into_iter().filter(|&node| !args.covers(node)).collect()));
        }
        announce_time(&engine, app);
        return args.show(&PredictOptions { exclude, candidates, ..options.clone() }.answer(&engine)?, format, app);
    }
    let (named, mut options) = PredictOptions { exclude, ..options.clone() }.resolve(dataset)?;
    options.candidates = candidates.map(|own| own.nodes);
    args.rank(&engine()?, named, &options, format, app)
}

impl Args {
    /// Whether the node is in this job's shard.
    fn covers(&self, node: NodeId) -> bool {
        self.shard.is_none_or(|shard| shard.holds(node as usize))
    }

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
        let (given, unknown) = (self.options.given(), self.options.unknown(dataset));
        let (own, other) = (given.name(), given.other().name());
        let eligible = engine.eligible(given, None)?;
        let has_events = |node| engine.time().is_some_and(|time| !dataset.graph.before(time).history(node).is_empty());
        for &node in named.iter().filter(|&&node| eligible.binary_search(&node).is_err() && has_events(node)) {
            let id = dataset.id(node);
            app.note(format!("{id} is a {other}, and no {other} here has been a {own}: its list means little."));
        }
        for why in unknown.iter().take(MOST_NAMED).filter_map(|id| engine.node(id, given).err()) {
            app.note(format!("The {own} is taken for a newcomer, as {why}."));
        }
        if self.options.with.len() > options.with.len() {
            app.note(format!(
                "{} of the ids of --with are unknown, and say nothing.",
                self.options.with.len() - options.with.len()
            ));
        }
        let nodes =
            if self.options.all { eligible.into_iter().filter(|&node| self.covers(node)).collect() } else { named };
        let ranking = engine.rank_for(given, &nodes, options)?;
        let all = format!("{} {other}s", count(ranking.candidates));
        app.note(match self.recall.unwrap_or(MOST_CHECKED.min(nodes.len() / CHECKED_EVERY)).min(nodes.len()) {
            _ if !ranking.shortlisted => format!("Ranked all {all}."),
            0 => format!("Ranked a short list of the {all}; --recall N measures what it misses."),
            checked => format!(
                "Ranked a short list of the {all}. Its recall of the top {} is {:.3} ({own}s checked: {checked}).",
                options.top,
                engine.recall(given, &nodes, options, checked)?
            ),
        });
        match format {
            Some(format) => self.write(&self.options.table(engine, &ranking, options), format, app),
            None => app.print(shown::tables(&ranking, engine, options, &unknown)),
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
