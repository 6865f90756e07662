//! Replays a run's test period as production would meet it: top-k lists that are made once a period.
//!
//! A [`Backtest`] cuts the period into stretches. At the start of each it asks the model and the baselines for a list for
//! every source, or every destination, from the past alone, and compares the lists with whom the node then met.

mod baselines;
mod periods;
mod results;
mod rules;
mod tally;

use std::collections::HashMap;

use anyhow::Result;
use cross_common::{Progress, ensure_argument, invalid_argument};
use cross_data::{End, Pair, format_time, parse_span};
use cross_engine::{Engine, Prediction, RankOptions, type_option};
use cross_eval::{Task, sample};
use cross_graph::{Graph, NEWCOMER, NodeId, Random, Time, lexical::Idf};
use rayon::prelude::*;

pub use self::results::{BacktestResults, MethodResults, NewNodeResults, PeriodResults};
use self::{
    baselines::Baselines,
    periods::{Period, Question, Visit},
    rules::Rule,
    tally::Tally,
};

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
    /// The end of the nodes that get a list, which is of the nodes at the other.
    pub given: End,
    /// The one type of event that the lists are for, and that counts.
    pub event_type: Option<String>,
    /// How many of a source's first destinations in a period its list is told, as a basket or a session. The rest count.
    pub with_first: usize,
    /// Whether only destinations that are new to the source are listed and counted.
    pub new_only: bool,
    /// Whether the model ranks every destination, even where a short list is the default.
    pub exhaustive: bool,
    /// The most nodes of one period that get a list; they are drawn by lot.
    pub max_sources: Option<usize>,
    /// Lists made elsewhere, each set under a name. A pair's time is its period's start, and the best pairs come first.
    pub compared: Vec<(String, Vec<Pair>)>,
}

/// Lists by their period's start and their owner.
type GivenLists = HashMap<(Time, NodeId), Vec<NodeId>>;

impl Backtest {
    /// Lists of 10, made this often.
    pub fn every(span: &str) -> Backtest {
        Backtest {
            every: span.to_owned(),
            top: 10,
            given: End::Source,
            event_type: None,
            with_first: 0,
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
        ensure_argument!(self.with_first == 0 || self.given == End::Source, "`with_first` is for the lists of sources");
        let (given, top, new_only) = (self.given, self.top, self.new_only);
        let event_type = type_option(dataset, self.event_type.as_deref())?;
        let question = Question { given, event_type, new_only, told: self.with_first, top };
        let (events, span) = (run.manifest.unseen_events(dataset)?, parse_span(&self.every, graph.clock())?);
        let periods = Period::all(graph, events, span)?;
        let mut replay = engine.replay(periods[0].start)?;

        let past = graph.before(periods[0].start);
        let texts = Vec::from_iter(replay.eligible(given).into_iter().map(|node| past.node_text(node)));
        let reads_words = given == End::Destination && texts.iter().any(|text| !text.is_empty());
        let idf = Idf::learn(texts.into_iter().filter(|_| reads_words));
        let rules = Vec::from_iter([Rule::Decayed].into_iter().chain(reads_words.then_some(Rule::Words)));
        let names = METHODS.into_iter().chain(rules.iter().map(|rule| rule.name()));
        let names = Vec::from_iter(names.chain(self.compared.iter().map(|(name, _)| name.as_str())));
        let read = |(name, pairs): &(String, Vec<Pair>)| question.given_lists(name, &names, pairs, &periods, graph);
        let compared: Vec<_> = self.compared.iter().map(read).collect::<Result<_>>()?;
        progress.start("Choosing the rules' settings", 0);
        let mut tuned = Vec::from_iter(rules.iter().map(|rule| rule.tuned(graph, &idf, question, past.now(), span)));

        let options = RankOptions { new_only, exhaustive: self.exhaustive, event_type, ..RankOptions::top(top) };
        let mut tally = Tally::new(question, &names, graph);
        let mut baselines = Baselines::new(graph, question);
        progress.start("Replaying", periods.iter().map(|period| period.events.len() as u64).sum());
        for period in &periods {
            replay = replay.advanced_to(period.start)?;
            let past = graph.before(period.start);
            let (owners, listed) = (replay.eligible(given), replay.eligible(given.other()));
            let is_known = |visit: &Visit| owners.binary_search(&visit.owner).is_ok();
            let (known, unknown): (Vec<_>, Vec<_>) = period.visits(graph, &question).into_iter().partition(is_known);
            let mut random = Random::new(period.start.seed());
            let mut visits = Vec::new();
            for all in [&known, &unknown] {
                let drawn = sample(0..all.len(), self.max_sources.unwrap_or(usize::MAX), &mut random);
                visits.extend(drawn.into_iter().map(|index| &all[index]));
            }
            baselines.advance(past, &listed);
            tuned.iter_mut().for_each(|rule| rule.advance(past, Some(&listed)));

            // A node that is unknown at the start gets a newcomer's list, which counts only among the new nodes' figures.
            let asked = |visit: &Visit| if is_known(visit) { visit.owner } else { NEWCOMER };
            let mut rankings = Vec::new();
            for visits in visits.chunk_by(|a, b| a.told == b.told) {
                let mut nodes = Vec::from_iter(visits.iter().map(|visit| asked(visit)));
                nodes.dedup();
                let options = RankOptions { with: visits[0].told.clone(), ..options.clone() };
                rankings.push((visits, replay.rank_for(given, &nodes, &options)?));
            }
            tally.start_period(period.start, &listed, unknown.len(), rankings.iter().any(|own| own.1.shortlisted));
            for (visits, ranking) in rankings {
                let owner =
                    |own: &[Prediction]| question.ordered([own[0].source.unwrap_or(NEWCOMER), own[0].destination])[0];
                let lists = ranking.predictions.chunk_by(|a, b| a.rank < b.rank).map(|list| (owner(list), list));
                let lists = HashMap::<_, _>::from_iter(lists);
                let others = |visit: &&Visit| {
                    let of_rules = tuned.iter().map(|rule| rule.list(past, visit));
                    let given = compared.iter().map(|lists| lists.get(&(period.start, visit.owner)).cloned());
                    let plain = [baselines.popular(past, visit), baselines.recent(past, visit)];
                    Vec::from_iter(plain.into_iter().chain(of_rules).chain(given.map(Option::unwrap_or_default)))
                };
                for (visit, others) in visits.iter().zip(visits.par_iter().map(others).collect::<Vec<_>>()) {
                    let own = lists.get(&asked(visit)).copied().unwrap_or_default();
                    tally.add(past, visit, is_known(visit), own, others);
                }
            }
            progress.advance(period.events.len() as u64);
        }
        let half_lives = rules.iter().zip(&tuned).map(|(rule, tuned)| (rule.name().to_owned(), tuned.half_life));
        tally.finish(self, half_lives.collect(), run, dataset)
    }
}

impl Question {
    fn given_lists(
        &self,
        name: &str,
        methods: &[&str],
        pairs: &[Pair],
        periods: &[Period],
        graph: &Graph,
    ) -> Result<GivenLists> {
        ensure_argument!(
            methods.iter().filter(|&&method| method == name).count() == 1,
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
            let [owner, partner] = self.ordered([pair.source, pair.destination]);
            let list = lists.entry((pair.time, owner)).or_default();
            let is_repeat = || self.new_only && self.have_met(graph.before(pair.time), [owner, partner]);
            if list.len() < self.top && !list.contains(&partner) && !is_repeat() {
                list.push(partner);
            }
        }
        Ok(lists)
    }
}
