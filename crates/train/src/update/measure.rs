//! Cuts the events that have not been measured into periods, and measures each.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use anyhow::Result;
use cross_common::{Error, Progress};
use cross_data::{End, Pair, format_time, parse_time};
use cross_engine::{DEFAULT_TOP, Engine, PairPredictions, RankOptions};
use cross_eval::{recall, sample};
use cross_graph::{Event, Graph, NEWCOMER, NO_TEXT, NodeId, Random, Time};

use super::{
    history::{Check, QualityHistory, Verdict, events_within, sketch},
    signals::{AUC, KNOWN, PAIRING, RECALL, REPEATS, SIGNALS, Share, WITH_TEXT},
};
use crate::forecast::ForecastBacktest;

/// The periods before the first update that are replayed, and the most that one update cuts its events into.
const PERIODS: i128 = 8;
/// The most lists, events and forecasts that one period is measured on.
const LISTS: usize = 400;
const EVENTS: usize = 1000;
const FORECASTS: usize = 5000;
/// Fewer events than these do not end an alarm. They wait for more.
const REASSURING: usize = 50;
/// The other events whose destinations stand against an event's own.
const OTHERS: usize = 4;
/// A period is said to be busy or quiet at this many times its usual rate, or that part of it.
const ODD_RATE: f64 = 3.0;

pub(super) struct Measurer<'a> {
    engine: &'a Engine,
    graph: &'a Graph,
    /// The AUC of each horizon that has passed, with the number of the events before its end.
    horizons: Vec<(usize, Share)>,
    progress: &'a dyn Progress,
}

fn length([after, through]: [Time; 2]) -> i128 {
    through.billionths() - after.billionths()
}

impl<'a> Measurer<'a> {
    pub fn new(engine: &'a Engine, progress: &'a dyn Progress) -> Result<Measurer<'a>> {
        let (graph, mut horizons) = (&engine.dataset().graph, Vec::new());
        let horizon = engine.run().forecaster().and(engine.run().config.forecast.horizon.as_ref());
        let cuts = match horizon.map(|own| ForecastBacktest::run(engine, own, Some(FORECASTS), progress)) {
            // No whole horizon has passed yet.
            Some(Err(error)) if Error::is_invalid_argument(&error) => Vec::new(),
            outcome => outcome.transpose()?.map(|found| found.by_period).unwrap_or_default(),
        };
        for cut in cuts {
            let (end, cases) = (parse_time(&cut.until, graph.clock())?, cut.active.min(cut.nodes - cut.active));
            horizons.extend(cut.auc.get("model").map(|&value| (graph.count_before(end), Share { value, cases })));
        }
        Ok(Measurer { engine, graph, horizons, progress })
    }

    /// The last time before the events that a first update judges: those that came after training, or else the end of
    /// the test period.
    fn first_bound(&self, end: Time) -> Option<Time> {
        let (run, graph) = (self.engine.run(), self.graph);
        let trained = run.metadata.provenance.as_ref().map(|own| own.last_time()).filter(|&last| last < end);
        let unseen = Some(run.manifest.split.test(graph)).filter(|unseen| !unseen.is_empty())?;
        let first = graph.count_before(graph.events()[unseen.end - unseen.len().div_ceil(4)].time);
        trained.or_else(|| Some(graph.events()[first.checked_sub(1)?].time))
    }

    /// Adds the periods of the events that the history lacks or that have changed, and at first some earlier ones that show
    /// what is usual.
    pub fn extend(&self, history: &mut QualityHistory) -> Result<()> {
        let (graph, regular) = (self.graph, self.graph.regular());
        let [start, end] = [regular.start, regular.end - 1].map(|index| graph.events()[index].time);
        for bounds in history.changed(graph, PERIODS as usize) {
            if !events_within(graph, bounds).is_empty() {
                history.checks.push(self.check(bounds, Verdict::Usual, end, history)?);
            }
        }
        let after = history.checks.iter().map(|check| check.bounds[1]).max().or_else(|| self.first_bound(end));
        let fewest =
            if history.latest().is_some_and(|check| check.verdict == Verdict::Dropped) { REASSURING } else { 1 };
        let Some(after) = after.filter(|&after| events_within(graph, [after, end]).len() >= fewest) else {
            return Ok(());
        };
        let (whole, at) = (length([after, end]), |by| Time::from_billionths(after.billionths() + by).unwrap_or(after));
        let mut periods = Vec::new();
        let mut lengths = Vec::from_iter(history.usual().take(PERIODS as usize).map(|check| length(check.bounds)));
        lengths.sort_unstable();
        let usual =
            lengths.get(lengths.len() / 2).copied().unwrap_or(whole.min(length([start, after]) / (2 * PERIODS)));
        if history.checks.is_empty() {
            periods
                .extend((-PERIODS..0).map(|step| ([step, step + 1].map(|step| at(step * usual)), Verdict::Replayed)));
        }
        // Recall falls as lists grow old, so a long pause between two updates is cut up.
        let parts = (whole / usual.max(1)).clamp(1, PERIODS);
        periods.extend((0..parts).map(|part| ([part, part + 1].map(|part| at(whole * part / parts)), Verdict::Usual)));
        periods.retain(|&(bounds, _)| !events_within(graph, bounds).is_empty());
        self.progress.start("Measuring", periods.len() as u64);
        for (bounds, verdict) in periods {
            history.checks.push(self.check(bounds, verdict, end, history)?);
            self.progress.advance(1);
        }
        Ok(())
    }

    fn check(&self, bounds: [Time; 2], verdict: Verdict, update: Time, history: &QualityHistory) -> Result<Check> {
        let (graph, events) = (self.graph, events_within(self.graph, bounds));
        let shown = |index: usize| format_time(graph.events()[index].time, graph.clock());
        let figures = self.figures(events.clone())?;
        let (mut expected, mut changes, mut has_dropped) = (BTreeMap::new(), Vec::new(), false);
        for signal in SIGNALS.iter().filter(|_| verdict != Verdict::Replayed) {
            let earlier = history.usual().filter_map(|check| check.figures.get(signal.key).copied());
            if let Some((usual, change)) = figures.get(signal.key).and_then(|&own| signal.judge(own, earlier)) {
                expected.insert(signal.key.to_owned(), usual);
                has_dropped |= signal.alarms && change.is_some();
                changes.extend(change);
            }
        }
        let rates =
            history.usual().take(PERIODS as usize).map(|check| check.events as f64 / length(check.bounds) as f64);
        let usual = Share::of(rates).map(|rate| rate.value * length(bounds) as f64);
        let odd = usual.filter(|usual| !(1.0 / ODD_RATE..ODD_RATE).contains(&(events.len() as f64 / usual)));
        changes.extend(odd.map(|usual| format!("There are {} events, where {usual:.0} are usual.", events.len())));
        Ok(Check {
            first: shown(events.start),
            last: shown(events.end - 1),
            events: events.len(),
            figures,
            expected,
            verdict: if has_dropped { Verdict::Dropped } else { verdict },
            changes: if has_dropped { changes } else { Vec::new() },
            refitted: false,
            bounds,
            update,
            sketch: sketch(graph, events),
        })
    }

    fn figures(&self, range: Range<usize>) -> Result<BTreeMap<String, Share>> {
        let events = &self.graph.events()[range.clone()];
        let (past, ranks) = (self.graph.before(events[0].time), self.engine.run().forecaster().is_none());
        let known = |end: fn(&Event) -> NodeId| {
            let nodes = BTreeSet::from_iter(events.iter().map(end));
            Share::of(nodes.into_iter().map(|node| f64::from(!past.history(node).is_empty())))
        };
        let horizon = self.horizons.iter().rfind(|(end, _)| range.start < *end && *end <= range.end);
        let figures = [
            (RECALL, if ranks { self.recall(events)? } else { None }),
            (PAIRING, if ranks { self.pairing(events)? } else { None }),
            (AUC, horizon.map(|&(_, auc)| auc)),
            (KNOWN[0], known(|event| event.source)),
            (KNOWN[1], known(|event| event.destination)),
            (REPEATS, Share::of(events.iter().map(|own| f64::from(past.has_met(own.source, own.destination))))),
            (WITH_TEXT, Share::of(events.iter().map(|own| f64::from(own.text != NO_TEXT)))),
        ];
        Ok(figures.into_iter().filter_map(|(key, share)| Some((key.to_owned(), share?))).collect())
    }

    /// The recall of lists that are made at the period's start. Unlike in a backtest, an unknown source counts too, with
    /// a newcomer's list: a change of ids would otherwise leave nothing to measure.
    fn recall(&self, events: &[Event]) -> Result<Option<Share>> {
        let (start, mut visits) = (events[0].time, BTreeMap::<_, BTreeSet<NodeId>>::new());
        for event in events {
            visits.entry((self.graph.nodes().name(event.source), event.source)).or_default().insert(event.destination);
        }
        let (visits, replay) = (Vec::from_iter(visits), self.engine.replay(start)?);
        let eligible = replay.eligible(End::Source);
        let asked = |source: NodeId| if eligible.binary_search(&source).is_ok() { source } else { NEWCOMER };
        let drawn = sample(0..visits.len(), LISTS, &mut Random::new(start.seed()));
        let sources = Vec::from_iter(BTreeSet::from_iter(drawn.iter().map(|&index| asked(visits[index].0.1))));
        let mut lists = BTreeMap::<NodeId, Vec<NodeId>>::new();
        for found in replay.rank(&sources, &RankOptions::top(DEFAULT_TOP))?.predictions {
            lists.entry(found.source.unwrap_or(NEWCOMER)).or_default().push(found.destination);
        }
        Ok(Share::of(drawn.into_iter().map(|index| {
            let ((_, source), partners) = &visits[index];
            recall(lists.get(&asked(*source)).map_or(&[], Vec::as_slice), &Vec::from_iter(partners.iter().copied()))
        })))
    }

    /// How often an event's own destination scores above that of another source's event of the period. If the two
    /// columns have come apart it is a half, however popular the destinations are, and however low recall usually is.
    fn pairing(&self, events: &[Event]) -> Result<Option<Share>> {
        let (mut random, mut pairs) = (Random::new(events[0].time.seed()), Vec::new());
        for own in sample(0..events.len(), EVENTS, &mut random).into_iter().map(|index| &events[index]) {
            let others = (0..8 * OTHERS).map(|_| random.pick(events));
            let others = others.filter(|other| other.source != own.source && other.destination != own.destination);
            let destinations = Vec::from_iter([own].into_iter().chain(others.take(OTHERS)).map(|one| one.destination));
            let (source, time, text) = (own.source, own.time, String::new);
            let pair = |&destination: &NodeId| Pair { source, destination, time, time_text: text(), text: text() };
            pairs.extend(destinations.iter().filter(|_| destinations.len() > OTHERS).map(pair));
        }
        let scores = (!pairs.is_empty()).then(|| self.engine.predict_pairs(&pairs)).transpose()?;
        let Some(PairPredictions::Logits(scores)) = scores else { return Ok(None) };
        Ok(Share::of(scores.chunks(1 + OTHERS).map(|own| {
            let wins = own[1..].iter().map(|other| (f64::from(own[0].total_cmp(other) as i8) + 1.0) / 2.0);
            wins.sum::<f64>() / OTHERS as f64
        })))
    }
}
