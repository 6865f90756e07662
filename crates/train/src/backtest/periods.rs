//! The periods of a backtest, and whom each node met in them.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use anyhow::{Context, Result};
use cross_common::ensure_argument;
use cross_data::End;
use cross_graph::{Event, EventType, Graph, Link, NodeId, Past, Time};
use cross_ranker::is_listable;

/// Each period costs a pass over the nodes.
const MAX_PERIODS: usize = 10_000;

/// A stretch of time with at least one event.
pub(super) struct Period {
    /// Its lists read only what came strictly before this.
    pub start: Time,
    pub events: Range<usize>,
}

/// What a backtest's lists are to hold.
#[derive(Clone, Copy)]
pub(super) struct Question {
    /// The end of the nodes that get a list.
    pub given: End,
    pub event_type: Option<EventType>,
    pub new_only: bool,
    /// How many of a node's first partners in the period its list is told.
    pub told: usize,
    pub top: usize,
}

/// Whom one node met in one period.
pub(super) struct Visit {
    /// The node that gets the list.
    pub owner: NodeId,
    /// Its first partners, which its list is told.
    pub told: Vec<NodeId>,
    /// Its other partners: sorted, distinct and never empty.
    pub partners: Vec<NodeId>,
    /// How many of them it had met before the period.
    pub repeats: usize,
}

impl Question {
    /// The two in the order of source and destination, or back again.
    pub fn ordered(&self, [owner, partner]: [NodeId; 2]) -> [NodeId; 2] {
        if self.given == End::Source { [owner, partner] } else { [partner, owner] }
    }

    /// The owner and the partner of the event at this index, if it is of the type that is asked about.
    pub fn ends(&self, graph: &Graph, index: usize) -> Option<[NodeId; 2]> {
        let Event { source, destination, .. } = graph.events()[index];
        self.event_type.is_none_or(|own| own == graph.event_type(index)).then(|| self.ordered([source, destination]))
    }

    /// The owner's earlier links of the kind that is asked about, the latest first.
    pub fn links<'a>(&self, past: Past<'a>, owner: NodeId) -> impl Iterator<Item = Link> + use<'a> {
        let Question { given, event_type, .. } = *self;
        past.history(owner).iter().rev().copied().filter(move |link| {
            (link.outgoing() == (given == End::Source) || link.partner() == owner)
                && event_type.is_none_or(|own| own == past.event_type(link.event()))
        })
    }

    pub fn have_met(&self, past: Past, pair: [NodeId; 2]) -> bool {
        let [source, destination] = self.ordered(pair);
        past.has_met_as(source, destination, self.event_type)
    }

    /// The first distinct candidates that the engine would rank too.
    pub fn first_wanted(&self, past: Past, visit: &Visit, candidates: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
        let owner = visit.owner;
        let is_wanted = |node| is_listable(past, self.ordered([owner, node]), self.new_only, self.event_type);
        let mut seen = BTreeSet::from_iter(visit.told.iter().copied());
        candidates.filter(|&node| seen.insert(node) && is_wanted(node)).take(self.top).collect()
    }
}

impl Period {
    /// Cuts a range of the graph's events every `span` billionths from the first of them on.
    pub fn all(graph: &Graph, range: Range<usize>, span: i128) -> Result<Vec<Period>> {
        let events = &graph.events()[range.clone()];
        let first = events.first().context("there is no event to replay")?.time.billionths();
        let start = |event: &Event| first + (event.time.billionths() - first) / span * span;
        let stretches = events.chunk_by(|a, b| start(a) == start(b));
        let count = stretches.clone().count();
        ensure_argument!(
            count <= MAX_PERIODS,
            "that makes {count} periods with events, and the limit is {MAX_PERIODS}: choose longer ones"
        );
        let mut end = range.start;
        let period = |events: &[Event]| {
            end += events.len();
            Some(Period { start: Time::from_billionths(start(&events[0]))?, events: end - events.len()..end })
        };
        Ok(stretches.filter_map(period).collect())
    }

    /// The visits in order of the owners' names, which does not depend on how the data was read.
    pub fn visits(&self, graph: &Graph, question: &Question) -> Vec<Visit> {
        let past = graph.before(self.start);
        let mut by_owner = BTreeMap::<_, (Vec<NodeId>, BTreeSet<NodeId>)>::new();
        for [owner, partner] in self.events.clone().filter_map(|index| question.ends(graph, index)) {
            let (told, partners) = by_owner.entry((past.name(owner), owner)).or_default();
            if told.contains(&partner) {
                continue;
            } else if told.len() < question.told {
                told.push(partner);
            } else if !(question.new_only && question.have_met(past, [owner, partner])) {
                partners.insert(partner);
            }
        }
        let visit = |((_, owner), (told, partners)): ((&str, NodeId), (_, BTreeSet<NodeId>))| Visit {
            owner,
            told,
            repeats: partners.iter().filter(|&&partner| question.have_met(past, [owner, partner])).count(),
            partners: partners.into_iter().collect(),
        };
        by_owner.into_iter().map(visit).filter(|visit| !visit.partners.is_empty()).collect()
    }
}
