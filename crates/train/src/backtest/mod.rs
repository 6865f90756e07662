//! Replays a run's test period as production would meet it: top-k lists that are made once a period.
//!
//! A [`Backtest`] cuts the period into stretches. At the start of each it asks the model and the baselines for a list for
//! every source, from the past alone, and compares the lists with where the source then went.

mod baselines;
mod periods;
mod results;
mod tally;

use std::collections::HashMap;

use anyhow::Result;
use cross_common::{Progress, ensure_argument, invalid_argument};
use cross_data::{End, Pair, format_time, parse_span};
use cross_engine::{Engine, RankOptions};
use cross_eval::{Task, sample};
use cross_graph::{Graph, NodeId, Random, Time};

pub use self::results::{BacktestResults, MethodResults, PeriodResults};
use self::{baselines::Baselines, periods::Period, tally::Tally};

const MODEL: &str = "model";
/// The methods of every backtest, in the order in which their lists are made.
const METHODS: [&str; 3] = [MODEL, "popularity", "recent"];

/// The settings of a backtest.
#[derive(Clone, Debug)]
pub struct Backtest {
    /// How often the lists are made, as [`parse_span`] reads it.
    pub every: String,
    /// The length of a list.
    pub top: usize,
    /// Whether only destinations that are new to the source are listed and counted.
    pub new_only: bool,
    /// Whether the model ranks every destination, even where a short list is the default.
    pub exhaustive: bool,
    /// The most sources of one period that get a list; they are drawn by lot.
    pub max_sources: Option<usize>,
    /// Lists made elsewhere, each set under a name. A pair's time is its period's start, and the best pairs come first.
    pub compared: Vec<(String, Vec<Pair>)>,
}

/// Lists by their period's start and their source.
type GivenLists = HashMap<(Time, NodeId), Vec<NodeId>>;

impl Backtest {
    /// Lists of 10, made this often.
    pub fn every(span: &str) -> Backtest {
        Backtest {
            every: span.to_owned(),
            top: 10,
            new_only: false,
            exhaustive: false,
            max_sources: None,
            compared: Vec::new(),
        }
    }

    /// Replays the events of the engine's history that its run was neither trained nor validated on.
    pub fn run(&self, engine: &Engine, progress: &dyn Progress) -> Result<BacktestResults> {
        let (run, dataset) = (engine.run(), engine.dataset());
        let graph = &dataset.graph;
        ensure_argument!(
            !run.is_static() && matches!(run.config.task, Task::Link | Task::Node) && !run.config.model.is_prompted(),
            "a backtest needs a temporal run that was trained to rank links"
        );
        ensure_argument!(self.top > 0 && self.max_sources != Some(0), "a backtest needs at least one list of one");
        let events = run.manifest.unseen_events(dataset)?;
        let periods = Period::all(&graph.events()[events], parse_span(&self.every, graph.clock())?)?;
        let given: Vec<_> = self
            .compared
            .iter()
            .map(|(name, pairs)| self.given(name, pairs, &periods, graph))
            .collect::<Result<_>>()?;

        let options =
            RankOptions { new_only: self.new_only, exhaustive: self.exhaustive, ..RankOptions::top(self.top) };
        let mut tally = Tally::new(self, graph);
        let mut baselines = Baselines::new(graph, self);
        let mut replay = engine.replay(periods[0].start)?;
        progress.start("Replaying", periods.iter().map(|period| period.events.len() as u64).sum());
        for period in &periods {
            replay = replay.advanced_to(period.start)?;
            let past = graph.before(period.start);
            let mut visits = period.visits(past, self.new_only);
            let (eligible, active) = (replay.eligible(End::Source), visits.len());
            visits.retain(|visit| eligible.binary_search(&visit.source).is_ok());
            let unknown = active - visits.len();
            let mut random = Random::new(period.start.seed());
            let drawn = sample(0..visits.len(), self.max_sources.unwrap_or(usize::MAX), &mut random);
            let visits: Vec<_> = drawn.into_iter().map(|index| &visits[index]).collect();
            let sources: Vec<_> = visits.iter().map(|visit| visit.source).collect();

            let destinations = replay.eligible(End::Destination);
            baselines.advance(past, &destinations);
            let ranking = replay.rank(&sources, &options)?;
            tally.start_period(period.start, &destinations, unknown, ranking.shortlisted);
            let mut predictions = ranking.predictions.into_iter().peekable();
            for visit in visits {
                let source = visit.source;
                let own: Vec<_> =
                    std::iter::from_fn(|| predictions.next_if(|next| next.source == Some(source))).collect();
                let others = [baselines.popular(past, source), baselines.recent(past, source)];
                let given = given.iter().map(|lists| lists.get(&(period.start, source)).cloned().unwrap_or_default());
                tally.add(visit, own, others.into_iter().chain(given));
            }
            progress.advance(period.events.len() as u64);
        }
        tally.finish(run, dataset)
    }

    /// Every method's name, in the order of the lists.
    fn methods(&self) -> impl Iterator<Item = &str> {
        METHODS.into_iter().chain(self.compared.iter().map(|(name, _)| name.as_str()))
    }

    fn given(&self, name: &str, pairs: &[Pair], periods: &[Period], graph: &Graph) -> Result<GivenLists> {
        ensure_argument!(
            self.methods().filter(|&method| method == name).count() == 1,
            "two methods are called {name}: rename the lists that are compared"
        );
        let mut lists = GivenLists::new();
        for (row, pair) in (1..).zip(pairs) {
            periods.binary_search_by_key(&pair.time, |period| period.start).map_err(|next| {
                invalid_argument!(
                    "pair {row} of the lists {name} is for {}, when no period with events starts; one starts at {}",
                    format_time(pair.time, graph.clock()),
                    format_time(periods[next.saturating_sub(1)].start, graph.clock())
                )
            })?;
            let list = lists.entry((pair.time, pair.source)).or_default();
            let is_repeat = || self.new_only && graph.before(pair.time).has_met(pair.source, pair.destination);
            if list.len() < self.top && !list.contains(&pair.destination) && !is_repeat() {
                list.push(pair.destination);
            }
        }
        Ok(lists)
    }
}
