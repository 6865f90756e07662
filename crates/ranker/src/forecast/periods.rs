//! Where the data is cut, and which cuts each period has.

use anyhow::{Context, Result};
use cross_common::ensure_argument;
use cross_data::{Split, format_span};
use cross_graph::{Graph, Time};
use serde::{Deserialize, Serialize};

/// The data must span this many horizons: one to look back on, and one each to learn, validate and test on.
const FEWEST_HORIZONS: i128 = 4;
/// Validation and test each take this share of the span, within one and [`MOST_HELD_OUT`] horizons.
const HELD_OUT: f64 = 0.15;
const MOST_HELD_OUT: i128 = 4;
/// Beyond the held-out periods the cuts to learn from grow apart by this factor, and there are at most so many.
const THINNING: f64 = 1.25;
const MOST_THINNED: usize = 14;

/// The three periods of a forecast. Each ends just before its time here, and so does the window of every label in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Periods {
    /// The end of the training period.
    pub training: Time,
    /// The end of the validation period.
    pub validation: Time,
    /// The end of the data. Its last timestamp counts as lasting for the shortest gap between two, such as a day.
    pub end: Time,
    /// The cuts to learn from, oldest first.
    pub cuts: Vec<Time>,
    horizon: Time,
}

impl Periods {
    /// The periods of a graph. Without a test, validation takes the last horizons.
    pub fn new(graph: &Graph, horizon: Time, has_test: bool) -> Result<Periods> {
        let (first, end, resolution) = extent(graph).context("the dataset has no event")?;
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
            "the events are at least {0} apart, so a `horizon` of {0} or more would work",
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
        Ok(Periods { training: time(training)?, validation: time(validation)?, end: time(end)?, cuts, horizon })
    }

    /// The time at which a graph's data ends, as in [`Periods::end`].
    pub fn end_of(graph: &Graph) -> Option<Time> {
        Time::from_billionths(extent(graph)?.1)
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

/// The first time of the events that are no strays, the end of the last, and the shortest gap, all in billionths.
fn extent(graph: &Graph) -> Option<(i128, i128, i128)> {
    let events = &graph.events()[graph.regular()];
    let gaps = events.windows(2).map(|two| two[1].time.billionths() - two[0].time.billionths());
    let resolution = gaps.filter(|&gap| gap > 0).min().unwrap_or(1);
    Some((events.first()?.time.billionths(), events.last()?.time.billionths() + resolution, resolution))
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
