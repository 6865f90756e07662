//! What a forecast counts.

use std::fmt;

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument, quote};
use cross_data::{End, format_span, format_time};
use cross_graph::{Clock, ColumnKind, EventId, EventType, Link, NodeId, Past, Time, Value};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The usual size of a summed column is measured on this many of the latest events.
const SAMPLE: usize = 20_000;
/// A value is learned from as at most this many times the largest but for a few, since it may be a barcode or a slip.
const CAP: f64 = 10.0;

/// What is forecast. Types and columns go by name, since their numbers differ between datasets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    /// The end of an event at which a node is counted.
    pub end: End,
    /// The length of the window, in the unit of the clock.
    pub horizon: Time,
    /// What the times count.
    pub clock: Clock,
    /// The one type of event that counts.
    pub event_type: Option<String>,
    /// The column of the events that is summed.
    pub sum: Option<String>,
    values: Values,
}

/// What the training period shows of the summed column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Values {
    /// The mean size of its numbers, so that nothing depends on their unit.
    pub unit: f64,
    /// The largest size that a number counts as.
    cap: f64,
    /// The time from which it has been filled in. Earlier sums are unknown, and not 0.
    pub since: Time,
}

/// A [`Question`] in the numbers of one graph.
#[derive(Clone, Copy, Debug)]
pub struct Outlook {
    /// The end of an event at which a node is counted.
    pub end: End,
    /// The length of the window.
    pub horizon: f64,
    /// The one type of event that counts.
    pub event_type: Option<EventType>,
    /// The column that is summed.
    pub sum: Option<usize>,
    /// What is known of its numbers.
    pub values: Values,
}

/// What a node did in one window.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The number of its events.
    pub count: u32,
    /// The sum of their values above 0, and the size of the sum of those below.
    pub parts: [f64; 2],
}

impl Outcome {
    /// The sum of its events' values.
    pub fn sum(&self) -> f64 {
        self.parts[0] - self.parts[1]
    }

    #[inline]
    pub(crate) fn add(&mut self, value: f64) {
        self.count += 1;
        self.parts[usize::from(value < 0.0)] += value.abs();
    }
}

impl Question {
    /// The question about the events at one end, perhaps only those of a type, and perhaps with the sum of a column.
    pub fn new(end: End, horizon: Time, clock: &Clock, event_type: Option<String>, sum: Option<String>) -> Question {
        Question {
            end,
            horizon,
            clock: clock.clone(),
            event_type,
            sum,
            values: Values { unit: 1.0, cap: f64::MAX, since: Time::MIN },
        }
    }

    /// The question with what `training` shows of its sum.
    pub(super) fn measured(&self, training: Past) -> Result<Question> {
        let outlook = self.outlook(training)?;
        let Some((column, name)) = outlook.sum.zip(self.sum.as_deref()) else { return Ok(self.clone()) };
        let all = (0..training.events().len() as EventId).filter(|&event| outlook.has_type(training, event));
        let mut filled = all.clone().filter(|&event| training.event_value(event, column) != Value::Missing);
        let latest = filled.clone().rev().take(SAMPLE).map(|event| outlook.value(training, event).abs());
        let mut sizes = Vec::from_iter(latest.filter(|&size| size > 0.0));
        sizes.sort_by(|a, b| b.total_cmp(a));
        let cap = sizes.get(3 + sizes.len() / 1000).or(sizes.last()).map_or(f64::MAX, |size| CAP * size);
        let unit =
            if sizes.is_empty() { 1.0 } else { sizes.iter().map(|size| size.min(cap) / sizes.len() as f64).sum() };

        let time = |event: EventId| training.events()[event as usize].time;
        let since = match (all.clone().next(), filled.next()) {
            (Some(first), Some(own)) if time(own) > self.after(time(first)) => time(own),
            (Some(_), None) => Time::MAX,
            _ => Time::MIN,
        };
        ensure_argument!(
            self.after(self.after(since)) <= training.now(),
            "`sum`: {} has no value in the two horizons or more before {} that a forecast learns from: choose a \
             shorter `horizon`, or leave `sum` out",
            quote(name),
            format_time(training.now(), &self.clock)
        );
        Ok(Question { values: Values { unit, cap, since }, ..self.clone() })
    }

    /// The time at which the window from `cut` has ended.
    pub fn after(&self, cut: Time) -> Time {
        Time::from_billionths(cut.billionths() + self.horizon.billionths()).unwrap_or(Time::MAX)
    }

    /// The question in the numbers of this past's graph. It is an error if that lacks the type or the column.
    pub fn outlook(&self, past: Past) -> Result<Outlook> {
        ensure_argument!(*past.clock() == self.clock, "the dataset counts time in another unit than the run's horizon");
        let (schema, lacks) =
            (past.schema(), |what, name| invalid_argument!("the dataset has no {what} {}", quote(name)));
        let event_type =
            self.event_type.as_deref().map(|name| schema.find_type(name).ok_or_else(|| lacks("type", name)));
        let sum = self.sum.as_deref().map(|name| {
            let mut columns = schema.event_columns().iter();
            let found = columns.position(|column| column.name == name && column.kind == ColumnKind::Number);
            found.ok_or_else(|| lacks("column of numbers", name))
        });
        Ok(Outlook {
            end: self.end,
            horizon: self.horizon.since(Time::default()),
            event_type: event_type.transpose()?,
            sum: sum.transpose()?,
            values: self.values,
        })
    }
}

impl fmt::Display for Question {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let event_type = self.event_type.as_deref().map(|name| format!("{} ", quote(name))).unwrap_or_default();
        let horizon = format_span(self.horizon.since(Time::default()), &self.clock);
        write!(out, "each {}'s {event_type}events within {horizon}", self.end.name())?;
        self.sum.iter().try_for_each(|name| write!(out, ", and their sum of {}", quote(name)))
    }
}

impl Outlook {
    /// The outlook under which every value counts in full, as in a test and in an explanation.
    pub fn uncapped(self) -> Outlook {
        Outlook { values: Values { cap: f64::MAX, ..self.values }, ..self }
    }

    /// Whether the node is at the asked end of one of its links. A loop has it at both.
    #[inline]
    pub fn is_at_end(&self, node: NodeId, link: Link) -> bool {
        link.outgoing() == (self.end == End::Source) || link.partner() == node
    }

    /// Whether one of the node's links counts.
    #[inline]
    pub fn counts(&self, past: Past, node: NodeId, link: Link) -> bool {
        self.is_at_end(node, link) && self.has_type(past, link.event())
    }

    #[inline]
    fn has_type(&self, past: Past, event: EventId) -> bool {
        self.event_type.is_none_or(|own| own == past.event_type(event))
    }

    /// What an event adds to the sum. A missing value adds nothing.
    #[inline]
    pub fn value(&self, past: Past, event: EventId) -> f64 {
        match self.sum.map(|column| past.event_value(event, column)) {
            Some(Value::Number(number)) => number.clamp(-self.values.cap, self.values.cap),
            _ => 0.0,
        }
    }

    /// The age of a link in horizons.
    #[inline]
    pub fn age(&self, past: Past, link: Link) -> f32 {
        (past.age(link) / self.horizon) as f32
    }

    /// What each node did from `cut` until the end of `past`. A node that did nothing is left out.
    pub fn outcomes(&self, past: Past, cut: Time) -> FxHashMap<NodeId, Outcome> {
        let mut outcomes = FxHashMap::<NodeId, Outcome>::default();
        let window = (0..).zip(past.events()).skip(past.rewind(cut).events().len());
        for (index, event) in window.filter(|&(index, _)| self.has_type(past, index)) {
            let node = if self.end == End::Source { event.source } else { event.destination };
            outcomes.entry(node).or_default().add(self.value(past, index));
        }
        outcomes
    }
}
