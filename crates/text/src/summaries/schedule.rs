//! When each node is summarised.

use std::{fmt, iter};

use cross_graph::{Graph, NodeId, Past, Time};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The rule by which a node's summaries are spread over its events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Spacing {
    /// At a node's events number `first`, ⌈first·growth⌉, ⌈first·growth²⌉, …, within [`Schedule::max_gap`].
    Growing,
    /// At events i·⌈n/parts⌉ for i below `parts`, where n counts all the node's events (Zhang et al., 2025).
    Paper,
    /// At `parts` times spread evenly from the node's first event to its last.
    FixedInterval,
}

/// When each node is summarised.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// The rule that spreads the summaries.
    pub spacing: Spacing,
    /// The number of events that a node needs for a summary by the writer, which is the lever on cost.
    pub first: usize,
    /// The ratio of the event counts of two summaries in a row, under [`Spacing::Growing`].
    pub growth: f64,
    /// The parts that a node's life is cut into, under the other rules.
    pub parts: usize,
    /// Under [`Spacing::Growing`], two summaries are at most this many events apart, or `first` if that is more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_gap: Option<usize>,
    /// If set, extracts fill each chain before `first`: one at the node's first event, and others from this event on,
    /// by the same rule as the writer's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fill: Option<usize>,
}

/// The period that a budget may read.
#[derive(Clone, Copy, Debug)]
pub struct Training {
    /// Its last time.
    pub end: Time,
    /// The share of the events that it is meant to hold. The true share would tell how many are still to come.
    pub share: f64,
}

impl Training {
    /// The given share of the events, from the start.
    pub fn first(share: f64, graph: &Graph) -> Training {
        Training { end: graph.time_quantile(share).unwrap_or(Time::MIN), share }
    }
}

impl Schedule {
    /// Whether later events decide which summaries exist, which leaks the future into every score.
    pub fn reads_future(&self) -> bool {
        self.spacing != Spacing::Growing
    }

    /// Whether the summary of a node that has this many events is filled in, and not left to the writer.
    pub fn fills(&self, events: usize) -> bool {
        self.fill.is_some() && events < self.first
    }

    /// The event numbers that grow from `first`.
    fn numbers(&self, first: usize) -> impl Iterator<Item = usize> {
        let max_gap = self.max_gap.map_or(f64::INFINITY, |gap| gap.max(first) as f64);
        iter::successors(Some(first as f64), move |number| Some(f64::min(number * self.growth, number + max_gap)))
            // 10 · 1.1 is a little over 11 in floating point.
            .map(|number| (number * (1.0 - 1e-12)).ceil() as usize)
    }

    /// The reasoning times of `node` if `known` were all the events, in order and distinct.
    pub fn times(&self, known: &Past, node: NodeId) -> Vec<Time> {
        let history = known.history(node);
        let events = history.len();
        if events == 0 || events < self.first && self.fill.is_none() {
            return Vec::new();
        }
        let time_of = |number: usize| known.event(history[number - 1]).time;
        let mut times: Vec<Time> = match self.spacing {
            Spacing::Growing => {
                let filled = self.fill.into_iter().flat_map(|fill| iter::once(1).chain(self.numbers(fill)));
                let numbers = filled.take_while(|&number| number < self.first).chain(self.numbers(self.first));
                numbers.take_while(|&number| number <= events).map(time_of).collect()
            }
            Spacing::Paper => {
                let numbers = (1..self.parts).map(|part| part * events.div_ceil(self.parts));
                numbers.take_while(|&number| number <= events).map(time_of).collect()
            }
            Spacing::FixedInterval => {
                let (start, end) = (time_of(1).billionths(), time_of(events).billionths());
                let parts = self.parts as i128;
                (1..=parts).filter_map(|part| Time::from_billionths(start + (end - start) * part / parts)).collect()
            }
        };
        times.dedup();
        times
    }

    /// Every (time, node) to summarise, oldest first.
    pub fn slots(&self, graph: &Graph) -> Vec<(Time, NodeId)> {
        self.slots_of(graph, &Vec::from_iter(0..graph.nodes().len() as NodeId))
    }

    /// The (time, node)s of these nodes, oldest first.
    pub fn slots_of(&self, graph: &Graph, nodes: &[NodeId]) -> Vec<(Time, NodeId)> {
        let all = graph.through(Time::MAX);
        let slots_of = |node| self.times(&all, node).into_iter().map(move |time| (time, node));
        let mut slots: Vec<_> = nodes.par_iter().copied().flat_map_iter(slots_of).collect();
        // Names break ties, as node numbers depend on the order of the input.
        slots.par_sort_unstable_by_key(|&(time, node)| (time, graph.nodes().name(node)));
        slots
    }

    /// This schedule with the least `first` that, judging by the training period alone, needs at most `calls`. If it
    /// fills chains, only their first extracts are left, and those are not counted.
    pub fn fitted(self, calls: usize, graph: &Graph, training: Training) -> Schedule {
        let known = graph.through(training.end);
        let count = |first: usize, max_gap: Option<usize>| -> f64 {
            let schedule = Schedule { first, max_gap, fill: None, ..self };
            let nodes = (0..graph.nodes().len() as NodeId).into_par_iter();
            nodes.map(|node| schedule.times(&known, node).len()).sum::<usize>() as f64
        };
        // The later events may belong to new nodes that are like the known ones, or lengthen the known nodes'
        // histories, which is the same as a lower `first`. The dearer case is assumed.
        let projected = |first: usize| {
            let lower = |events: usize| (events as f64 * training.share).round().max(1.0) as usize;
            (count(first, self.max_gap) / training.share).max(count(lower(first), self.max_gap.map(lower)))
        };
        let (mut too_low, mut first) = (0, 1);
        while projected(first) > calls as f64 {
            (too_low, first) = (first, 2 * first);
        }
        while first - too_low > 1 {
            let middle = too_low.midpoint(first);
            if projected(middle) > calls as f64 { too_low = middle } else { first = middle }
        }
        Schedule { first, fill: self.fill.map(|_| first), ..self }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = match self.spacing {
            Spacing::Growing => "growing",
            Spacing::Paper => "paper",
            Spacing::FixedInterval => "fixed-interval",
        };
        write!(out, "{name}, first = {}{}", self.first, if self.reads_future() { " (reads the future)" } else { "" })
    }
}
