//! Where the data is cut, and which cuts each period has.

use anyhow::{Context, Result};
use cross_common::ensure_argument;
use cross_data::{Split, format_span, format_time};
use cross_graph::{Event, Graph, Time};
use serde::{Deserialize, Serialize};

use super::grid::Grid;

/// The data must span this many horizons: one to look back on, and one each to learn, validate and test on.
const FEWEST_HORIZONS: i128 = 4;
/// Validation and test each take this share of the span, within one and [`MOST_HELD_OUT`] horizons.
const HELD_OUT: f64 = 0.15;
const MOST_HELD_OUT: i128 = 4;
/// Beyond the held-out periods the cuts to learn from grow apart by this factor, and there are at most so many.
const THINNING: f64 = 1.25;
const MOST_THINNED: usize = 14;
/// So few last events, after a whole horizon without any, are taken for mistakes in data that usually has far more.
const STRAGGLERS: usize = 2;
const USUAL_EVENTS: f64 = 20.0;

/// The three periods of a forecast. Each ends just before its time here, and so does the window of every label in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Periods {
    /// The end of the training period.
    pub training: Time,
    /// The end of the validation period.
    pub validation: Time,
    /// The end of the data. Its last timestamp counts as lasting for a short gap between two, such as a day.
    pub end: Time,
    /// The cuts to learn from, oldest first.
    pub cuts: Vec<Time>,
    horizon: Time,
    /// How long the last timestamp lasts.
    tick: Time,
}

impl Periods {
    /// The periods of a graph. Without a test, validation takes the last horizons.
    pub fn new(graph: &Graph, horizon: Time, has_test: bool) -> Result<Periods> {
        let events = counted(graph, horizon);
        let (first, last) = events.first().zip(events.last()).context("the dataset has no event")?;
        let Grid { resolution, tick, .. } = Grid::of(events, graph.clock());
        let (first, end) = (first.time.billionths() + tick - resolution, last.time.billionths() + tick);
        let (length, span) = (horizon.billionths(), end - first);
        let shown = |length: i128| format_span(length as f64 / 1e9, graph.clock());
        ensure_argument!(
            span >= FEWEST_HORIZONS * resolution,
            "a forecast needs events at {FEWEST_HORIZONS} times at least, and these have fewer: import it with `time`"
        );
        ensure_argument!(
            span >= FEWEST_HORIZONS * length,
            "the events span {}, and a forecast needs {FEWEST_HORIZONS} horizons of them, to look back on, learn, \
             validate and test: a `horizon` of at most {} would work",
            shown(span),
            longest(span / FEWEST_HORIZONS, graph)
        );
        ensure_argument!(
            length >= resolution,
            "the events' times are about {0} apart, so a `horizon` of {0} or more would work",
            shown(resolution)
        );
        let held_out = ((HELD_OUT * span as f64 / length as f64).round() as i128).clamp(1, MOST_HELD_OUT);
        let validation = end - if has_test { held_out * length } else { 0 };
        let training = validation - held_out * length;

        // Cuts lie on the grid of the timestamps, so that the latest events are as old at a cut as when a user asks.
        let parts = if held_out > 2 { 2 } else { 3 };
        let on_grid = |back: i128| back / resolution * resolution;
        let whole = (1..=(end - training) / length + 1).map(|back| end - back * length);
        let mut cuts =
            Vec::from_iter(whole.flat_map(|cut| (0..parts).map(move |part| cut - on_grid(part * length / parts))));
        let mut step = length as f64 / parts as f64;
        for _ in 0..MOST_THINNED {
            cuts.push(cuts[cuts.len() - 1] - on_grid(step as i128).max(resolution));
            step *= THINNING;
        }
        // Just after the start of the data every node looks new, which teaches nothing about later times.
        cuts.retain(|&cut| cut >= first + length);
        cuts.dedup();
        let time = |billionths| Time::from_billionths(billionths).context("the events' times are too large");
        let cuts = cuts.into_iter().rev().map(time).collect::<Result<_>>()?;
        let (training, validation, end, tick) = (time(training)?, time(validation)?, time(end)?, time(tick)?);
        Ok(Periods { training, validation, end, cuts, horizon, tick })
    }

    /// The time at which a graph's data ends now, as in [`Periods::end`].
    pub fn end_of(&self, graph: &Graph) -> Time {
        let end = |last: &Event| Time::from_billionths(last.time.billionths() + self.tick.billionths());
        counted(graph, self.horizon).last().and_then(end).unwrap_or(Time::MIN)
    }

    /// What a user should know about a forecast from `time` on, if the data ends much earlier, or has stragglers.
    pub fn warning(&self, graph: &Graph, time: Time) -> Option<String> {
        let (end, shown) = (self.end_of(graph), |time| format_time(time, graph.clock()));
        if time.since(end) > 0.1 * self.horizon.since(Time::default()) {
            return Some(format!("The data ends at {}, so every node counts as silent since then.", shown(end)));
        }
        let last = graph.last_regular_time().filter(|&last| time == end && last >= end)?;
        Some(format!(
            "The data counts as ending at {}, since after a long gap only a row or two follow, up to {}.",
            shown(end),
            shown(last)
        ))
    }

    /// The last times of training and validation.
    pub fn split(&self) -> Split {
        let last = |end: Time| Time::from_billionths(end.billionths() - 1).unwrap_or(end);
        Split { training_end: last(self.training), validation_end: last(self.validation) }
    }

    /// The cuts from `start` on, `every` apart, whose windows are over by `end`.
    pub fn cuts_between(&self, start: Time, end: Time, every: Time) -> impl Iterator<Item = Time> + use<> {
        let last = end.billionths() - self.horizon.billionths();
        let cuts = (0..).map(move |step| start.billionths() + step * every.billionths());
        cuts.take_while(move |&cut| cut <= last).filter_map(Time::from_billionths)
    }
}

/// The events that are no strays, less any stragglers.
fn counted(graph: &Graph, horizon: Time) -> &[Event] {
    let (events, horizon) = (&graph.events()[graph.regular()], horizon.since(Time::default()));
    let is_gap = |&end: &usize| {
        let (last, span) = (events[end - 1].time, events[end - 1].time.since(events[0].time));
        events[end].time.since(last) > horizon && end as f64 * horizon > USUAL_EVENTS * span.max(horizon)
    };
    &events[..(events.len().saturating_sub(STRAGGLERS).max(1)..events.len()).find(is_gap).unwrap_or(events.len())]
}

/// A length as `horizon` takes it, rounded down to its largest whole unit.
fn longest(billionths: i128, graph: &Graph) -> String {
    let units = ["d", "h", "min", "s", ""].into_iter().filter_map(|unit| {
        let whole = billionths / cross_data::parse_span(&format!("1{unit}"), graph.clock()).ok()?;
        (whole > 1).then(|| format!("{whole}{unit}"))
    });
    let exact = Time::from_billionths(billionths).unwrap_or(Time::MAX);
    let unit = if *graph.clock() == cross_graph::Clock::Unix { "s" } else { "" };
    units.into_iter().next().unwrap_or_else(|| format!("{exact}{unit}"))
}
