//! The whole graph, for the code that decides what others may see.

use std::sync::{Arc, OnceLock};

use bytemuck::{Pod, Zeroable};

use crate::{Chains, Clock, Features, NodeId, Nodes, Past, TextId, Texts, Time, index::TimeIndex};

/// An event's place in time order.
pub type EventId = u32;

/// The index spends one bit of an [`EventId`] on direction. Readers refuse more events than this.
pub const MAX_EVENTS: usize = (1 << 31) - 1;

pub const NO_LABEL: i32 = i32::MIN;

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Event {
    pub time: Time,
    pub source: NodeId,
    pub destination: NodeId,
    pub text: TextId,
    pub label: i32,
}

/// Events in time order, with the nodes, texts and summaries that they refer to. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Graph {
    nodes: Arc<Nodes>,
    texts: Arc<Texts>,
    features: Arc<Features>,
    stream: Arc<Stream>,
    chains: Arc<Chains>,
    clock: Clock,
    pub(crate) noise: f64,
}

#[derive(Debug)]
struct Stream {
    events: Vec<Event>,
    index: TimeIndex,
    fingerprint: OnceLock<String>,
}

impl Stream {
    fn new(events: Vec<Event>, nodes: usize) -> Arc<Stream> {
        Arc::new(Stream { index: TimeIndex::new(&events, nodes), events, fingerprint: OnceLock::new() })
    }
}

impl Graph {
    /// Sorts the events by time; equal times keep their order.
    ///
    /// # Panics
    /// If an event names a node that is not in `nodes`, or there are more than [`MAX_EVENTS`].
    pub fn new(nodes: Nodes, texts: Texts, mut events: Vec<Event>, clock: Clock) -> Graph {
        assert!(events.len() <= MAX_EVENTS);
        if !events.is_sorted_by_key(|event| event.time) {
            events.sort_by_key(|event| event.time);
        }
        events.shrink_to_fit();
        let stream = Stream::new(events, nodes.len());
        let (nodes, texts) = (Arc::new(nodes), Arc::new(texts));
        Graph { nodes, texts, features: Arc::default(), stream, chains: Arc::default(), clock, noise: 0.0 }
    }

    /// As [`Graph::new`], where the `text` of a node or an event is a row of `features`.
    pub fn with_features(nodes: Nodes, features: Features, events: Vec<Event>, clock: Clock) -> Graph {
        let graph = Graph::new(nodes, features.texts(), events, clock);
        Graph { features: Arc::new(features), ..graph }
    }

    pub fn features(&self) -> &Features {
        &self.features
    }

    pub fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    /// The texts of nodes and events. Those of summaries are in [`Graph::chains`].
    pub fn texts(&self) -> &Texts {
        &self.texts
    }

    pub fn events(&self) -> &[Event] {
        &self.stream.events
    }

    pub fn chains(&self) -> &Chains {
        &self.chains
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// Whether any node or event has a text.
    pub fn has_text(&self) -> bool {
        !self.texts.parts().0.is_empty()
    }

    pub fn with_chains(&self, chains: Chains) -> Graph {
        Graph { chains: Arc::new(chains), ..self.clone() }
    }

    /// For a study of robustness: [`Past::neighbour`] gives a wrong node for this share of the links.
    pub fn with_noise(&self, noise: f64) -> Graph {
        Graph { noise, ..self.clone() }
    }

    pub fn with_clock(&self, clock: Clock) -> Graph {
        Graph { clock, ..self.clone() }
    }

    /// The same nodes and texts with only some of the events. It has no summaries, as they may have read the others.
    pub fn filter(&self, keep: impl FnMut(&Event) -> bool) -> Graph {
        let events = self.events().iter().copied().filter(keep).collect();
        Graph { stream: Stream::new(events, self.nodes.len()), chains: Arc::default(), ..self.clone() }
    }

    /// What a query at `time` may see: the events and summaries strictly before it.
    pub fn before(&self, time: Time) -> Past<'_> {
        self.lagging(time, time)
    }

    /// What a query at `time` may see if nothing from `horizon` on has reached it yet.
    pub fn lagging(&self, time: Time, horizon: Time) -> Past<'_> {
        let horizon = horizon.min(time);
        Past::new(self, time, horizon, self.count_before(horizon))
    }

    /// What a summary written at `time` may read: the events at that time too.
    pub fn through(&self, time: Time) -> Past<'_> {
        Past::new(self, time, time, self.count_through(time))
    }

    pub fn count_before(&self, time: Time) -> usize {
        self.events().partition_point(|event| event.time < time)
    }

    pub fn count_through(&self, time: Time) -> usize {
        self.events().partition_point(|event| event.time <= time)
    }

    /// The last time at or below the given quantile of the event times, so that a split keeps equal times together.
    pub fn time_quantile(&self, share: f64) -> Option<Time> {
        let last = self.events().len().checked_sub(1)?;
        Some(self.events()[((last as f64 * share) as usize).min(last)].time)
    }

    /// A hash of the events, names and texts. It does not depend on how nodes and texts happen to be numbered.
    pub fn fingerprint(&self) -> &str {
        self.stream.fingerprint.get_or_init(|| crate::stats::fingerprint(self))
    }

    pub(crate) fn index(&self) -> &TimeIndex {
        &self.stream.index
    }
}
