//! The whole graph, for the code that decides what others may see.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use crate::{
    Chains, Clock, Event, Features, MAX_EVENTS, NodeId, Nodes, TextId, TextInterner, Texts, Time,
    fingerprint::fingerprint, index::TimeIndex,
};

/// The longest change that updates the index in place. Each added link shifts its node's list, so a longer one rebuilds
/// it.
const MAX_EVENTS_IN_PLACE: usize = 10_000;

/// Events in time order, with the nodes, texts and summaries that they refer to.
///
/// Cloning is cheap, as clones share their parts. A graph that is changed first copies those that it shares.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Arc<Nodes>,
    texts: Arc<TextInterner>,
    features: Arc<Features>,
    stream: Arc<Stream>,
    chains: Arc<Chains>,
    clock: Clock,
    pub(crate) noise: f64,
    /// By node. It may be shorter than the nodes.
    pub(crate) stand_ins: Arc<Vec<TextId>>,
    fingerprint: Arc<OnceLock<String>>,
    pub(crate) regular: OnceLock<Range<usize>>,
}

#[derive(Clone, Debug, Default)]
struct Stream {
    events: Vec<Event>,
    index: TimeIndex,
}

impl Stream {
    /// Makes a graph, and sorts its events by time. Equal times keep their order.
    ///
    /// # Panics
    ///
    /// If an event names a node that is not in `nodes`, or there are more than [`MAX_EVENTS`].
    fn new(events: Vec<Event>, nodes: usize) -> Arc<Stream> {
        Arc::new(Stream { index: TimeIndex::new(&events, nodes), events })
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
        Graph { nodes: Arc::new(nodes), texts: Arc::new(texts.into()), stream, clock, ..Graph::default() }
    }

    /// Makes a graph in which the `text` of a node or an event is a row of `features`. See [`Graph::new`].
    pub fn with_features(nodes: Nodes, features: Features, events: Vec<Event>, clock: Clock) -> Graph {
        let graph = Graph::new(nodes, features.texts(), events, clock);
        Graph { features: Arc::new(features), ..graph }
    }

    /// The numeric features that stand in for texts. Most graphs have none.
    pub fn features(&self) -> &Features {
        &self.features
    }

    /// The nodes' names and texts.
    pub fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    /// The texts of nodes and events. Those of summaries are in [`Graph::chains`].
    pub fn texts(&self) -> &Texts {
        self.texts.texts()
    }

    /// All events, oldest first.
    pub fn events(&self) -> &[Event] {
        &self.stream.events
    }

    /// The nodes' summaries.
    pub fn chains(&self) -> &Chains {
        &self.chains
    }

    /// What the times count.
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// Whether any node or event has a text.
    pub fn has_text(&self) -> bool {
        !self.texts().parts().0.is_empty()
    }

    /// A copy with other summaries.
    pub fn with_chains(&self, chains: Chains) -> Graph {
        Graph { chains: Arc::new(chains), ..self.clone() }
    }

    /// A copy in which [`Past::neighbour`](crate::Past::neighbour) gives a random node for this share of the links.
    ///
    /// It serves studies of robustness.
    pub fn with_noise(&self, noise: f64) -> Graph {
        Graph { noise, ..self.clone() }
    }

    /// A copy in which [`Past::node_input`](crate::Past::node_input) gives these ids, by node, while a node has no text.
    /// They mean something only to whoever holds the texts' vectors.
    pub fn with_stand_ins(&self, stand_ins: Arc<Vec<TextId>>) -> Graph {
        Graph { stand_ins, ..self.clone() }
    }

    /// A copy whose times are read by another clock.
    pub fn with_clock(&self, clock: Clock) -> Graph {
        Graph { clock, regular: OnceLock::new(), ..self.clone() }
    }

    /// A copy with only the events that `keep` accepts. It has no summaries, as they may have read the others.
    pub fn filter(&self, keep: impl FnMut(&Event) -> bool) -> Graph {
        let events = self.events().iter().copied().filter(keep).collect();
        let stream = Stream::new(events, self.nodes.len());
        Graph { stream, chains: Arc::default(), fingerprint: Arc::default(), regular: OnceLock::new(), ..self.clone() }
    }

    /// The graph as it stood when a query at `time` was asked: without later events, later node texts or any summary.
    pub fn known_at(&self, time: Time) -> Graph {
        Graph { nodes: Arc::new(self.nodes.known_at(time)), ..self.filter(|event| event.time < time) }
    }

    /// A graph of its own with copies of these nodes and events, and of the events' ends. Its size follows theirs.
    pub fn excerpt(&self, nodes: &[NodeId], events: impl Iterator<Item = Event>) -> Graph {
        let mut copies = Nodes::default();
        let mut texts = TextInterner::default();
        let mut copy_node = |node: NodeId, texts: &mut TextInterner| {
            let known = copies.len();
            let copy = copies.intern(self.nodes.name(node));
            if copies.len() > known {
                copies.copy_texts(copy, &self.nodes, node, |text| texts.intern(self.texts().get(text)));
            }
            copy
        };
        nodes.iter().for_each(|&node| _ = copy_node(node, &mut texts));
        let copy_event = |event: Event| Event {
            source: copy_node(event.source, &mut texts),
            destination: copy_node(event.destination, &mut texts),
            text: texts.intern(self.texts().get(event.text)),
            ..event
        };
        let events = events.map(copy_event).collect();
        Graph::new(copies, texts.finish(), events, self.clock.clone())
    }

    /// The nodes, for adding some or giving them texts.
    pub fn nodes_mut(&mut self) -> &mut Nodes {
        self.fingerprint = Arc::default();
        Arc::make_mut(&mut self.nodes)
    }

    /// The summaries, for replacing a node's chain.
    pub fn chains_mut(&mut self) -> &mut Chains {
        Arc::make_mut(&mut self.chains)
    }

    /// The id of a node's or an event's text, if the graph has that text.
    pub fn find_text(&self, text: &str) -> Option<TextId> {
        self.texts.find(text)
    }

    /// The id of a node's or an event's text, which is added if it is new.
    pub fn intern_text(&mut self, text: &str) -> TextId {
        self.find_text(text).unwrap_or_else(|| Arc::make_mut(&mut self.texts).intern(text))
    }

    /// Puts `events` in place of those from index `first` on. A change near the end costs nothing for the rest.
    ///
    /// # Panics
    /// If the events would then not be in time order, or be more than [`MAX_EVENTS`].
    pub fn replace_events_from(&mut self, first: usize, events: &[Event]) {
        let before = &self.events()[first.saturating_sub(1)..first];
        assert!(before.iter().chain(events).is_sorted_by_key(|event| event.time) && first + events.len() <= MAX_EVENTS);
        self.fingerprint = Arc::default();
        self.regular.take();
        if events.len() > MAX_EVENTS_IN_PLACE {
            self.stream = Stream::new([&self.events()[..first], events].concat(), self.nodes.len());
            return;
        }
        let stream = Arc::make_mut(&mut self.stream);
        for (offset, event) in stream.events.drain(first..).enumerate().rev() {
            stream.index.pop(first + offset, &event);
        }
        for event in events {
            stream.index.push(stream.events.len(), event);
            stream.events.push(*event);
        }
    }

    /// The number of events strictly before `time`.
    pub fn count_before(&self, time: Time) -> usize {
        self.events().partition_point(|event| event.time < time)
    }

    /// The number of events up to and including `time`.
    pub fn count_through(&self, time: Time) -> usize {
        self.events().partition_point(|event| event.time <= time)
    }

    /// The last time at or below the given quantile of the [regular](Graph::regular) events' times, so that a split keeps
    /// equal times together.
    pub fn time_quantile(&self, share: f64) -> Option<Time> {
        let events = &self.events()[self.regular()];
        let last = events.len().checked_sub(1)?;
        Some(events[((last as f64 * share) as usize).min(last)].time)
    }

    /// A hash of the events, names and texts. It does not depend on how nodes and texts happen to be numbered.
    pub fn fingerprint(&self) -> &str {
        self.fingerprint.get_or_init(|| fingerprint(self.nodes(), self.texts(), self.features(), self.events()))
    }

    pub(crate) fn index(&self) -> &TimeIndex {
        &self.stream.index
    }
}
