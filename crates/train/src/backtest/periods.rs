//! The periods of a backtest, and where each source went in them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use cross_common::ensure_argument;
use cross_graph::{Event, NodeId, Past, Time};

/// Each period costs a pass over the nodes.
const MAX_PERIODS: usize = 10_000;

/// A stretch of time with at least one event.
pub(super) struct Period<'a> {
    /// Its lists read only what came strictly before this.
    pub start: Time,
    pub events: &'a [Event],
}

/// Where one source went in one period.
pub(super) struct Visit {
    pub source: NodeId,
    /// Sorted, distinct and never empty.
    pub destinations: Vec<NodeId>,
    /// How many of them it had gone to before the period.
    pub repeats: usize,
}

impl<'a> Period<'a> {
    /// Cuts `events` every `span` billionths from the first of them on.
    pub fn all(events: &'a [Event], span: i128) -> Result<Vec<Period<'a>>> {
        let first = events.first().context("there is no event to replay")?.time.billionths();
        let start = |event: &Event| first + (event.time.billionths() - first) / span * span;
        let stretches = events.chunk_by(|a, b| start(a) == start(b));
        let count = stretches.clone().count();
        ensure_argument!(
            count <= MAX_PERIODS,
            "that makes {count} periods with events, and the limit is {MAX_PERIODS}: choose longer ones"
        );
        let period = |events: &'a [Event]| Some(Period { start: Time::from_billionths(start(&events[0]))?, events });
        Ok(stretches.filter_map(period).collect())
    }

    /// The visits in order of the sources' names, which does not depend on how the data was read.
    pub fn visits(&self, past: Past, new_only: bool) -> Vec<Visit> {
        let mut by_source: BTreeMap<(&str, NodeId), BTreeSet<NodeId>> = BTreeMap::new();
        for event in self.events.iter().filter(|event| !(new_only && past.has_met(event.source, event.destination))) {
            by_source.entry((past.name(event.source), event.source)).or_default().insert(event.destination);
        }
        let visit = |((_, source), destinations): ((&str, NodeId), BTreeSet<NodeId>)| Visit {
            source,
            repeats: destinations.iter().filter(|&&destination| past.has_met(source, destination)).count(),
            destinations: destinations.into_iter().collect(),
        };
        by_source.into_iter().map(visit).collect()
    }
}
