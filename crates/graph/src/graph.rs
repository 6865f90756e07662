//! The whole graph, for the code that decides what others may see.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, OnceLock},
};

use crate::{
    Chains, Clock, Columns, Event, EventStrings, EventType, Features, MAX_EVENTS, NO_TEXT, NO_TYPE, NodeId, Nodes,
    RowId, Schema, TextId, TextInterner, Texts, Time, Value, fingerprint::fingerprint, index::TimeIndex, type_in,
    values::Rows,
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
    schema: Arc<Schema>,
    rows: Arc<EventRows>,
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
    /// By event. It may be shorter than the events, so that a graph without types or columns pays nothing.
    rows: Vec<RowId>,
    /// Each type with the index of its first event, in that order. It is made on first use.
    first_of_types: OnceLock<Vec<(usize, EventType)>>,
    index: TimeIndex,
}

/// The distinct packed rows of events.
#[derive(Clone, Debug, Default)]
struct EventRows {
    rows: Rows,
    /// By row.
    types: Vec<EventType>,
}

impl Stream {
    fn new(events: Vec<Event>, rows: Vec<RowId>, nodes: usize) -> Arc<Stream> {
        Arc::new(Stream { index: TimeIndex::new(&events, nodes), events, rows, first_of_types: OnceLock::new() })
    }
}

impl Graph {
    /// Sorts the events by time; equal times keep their order.
    ///
    /// # Panics
    /// If an event names a node that is not in `nodes`, or there are more than [`MAX_EVENTS`].
    pub fn new(nodes: Nodes, texts: Texts, events: Vec<Event>, clock: Clock) -> Graph {
        Graph::with_rows(nodes, texts, events, clock, EventStrings::default(), Columns::default())
    }

    /// Makes a graph whose events have these [packed](crate::pack) rows. Types are numbered in the order of the rows.
    ///
    /// # Panics
    /// As [`Graph::new`], and if there are more than [`MAX_TYPES`](crate::MAX_TYPES).
    pub fn with_rows(
        nodes: Nodes,
        texts: Texts,
        mut events: Vec<Event>,
        clock: Clock,
        mut rows: EventStrings,
        columns: Columns,
    ) -> Graph {
        assert!(events.len() <= MAX_EVENTS);
        if !events.is_sorted_by_key(|event| event.time) {
            if !rows.of.is_empty() {
                let mut order = Vec::from_iter(0..events.len());
                order.sort_by_key(|&event| events[event].time);
                rows = rows.select(order);
            }
            events.sort_by_key(|event| event.time);
        }
        events.shrink_to_fit();
        let mut schema = Schema { columns, ..Schema::default() };
        let types = rows.names.texts().iter().map(|row| schema.intern_type(type_in(row))).collect();
        Graph {
            stream: Stream::new(events, rows.of, nodes.len()),
            nodes: Arc::new(nodes),
            texts: Arc::new(texts.into()),
            schema: Arc::new(schema),
            rows: Arc::new(EventRows { rows: rows.names.into(), types }),
            clock,
            ..Graph::default()
        }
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

    /// The types and the columns.
    #[inline]
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The type of the event at this index.
    #[inline]
    pub fn event_type(&self, index: usize) -> EventType {
        self.stream.rows.get(index).and_then(|&row| self.rows.types.get(row as usize)).copied().unwrap_or(NO_TYPE)
    }

    /// The value of the event at this index in a column.
    #[inline]
    pub fn event_value(&self, index: usize, column: usize) -> Value<'_> {
        self.rows.rows.value(self.row_id(index), 1 + column)
    }

    /// The number of the row of the event at this index. Two events have the same if their types and values are equal.
    #[inline]
    pub fn row_id(&self, index: usize) -> RowId {
        self.stream.rows.get(index).copied().unwrap_or(NO_TEXT)
    }

    /// The [packed](crate::pack) row of the event at this index.
    pub fn row(&self, index: usize) -> &str {
        self.rows().0.get(self.row_id(index))
    }

    /// The distinct packed rows, and the row of each event up to at least the last that has one.
    pub fn rows(&self) -> (&Texts, &[RowId]) {
        (self.rows.rows.packed(), &self.stream.rows)
    }

    /// The packed rows of the events at these indices, as those of a graph of just these events.
    pub fn rows_of(&self, events: impl IntoIterator<Item = usize>) -> EventStrings {
        let mut rows = EventStrings::default();
        if !self.stream.rows.is_empty() {
            events.into_iter().enumerate().for_each(|(index, event)| rows.set(index, self.row(event)));
        }
        rows
    }

    pub(crate) fn first_of_types(&self) -> &[(usize, EventType)] {
        self.stream.first_of_types.get_or_init(|| self.with_types_from(0, Vec::new()))
    }

    /// Renews a list of the types' first events from the event at index `first` on.
    fn with_types_from(&self, first: usize, mut found: Vec<(usize, EventType)>) -> Vec<(usize, EventType)> {
        found.retain(|&(index, _)| index < first);
        let mut is_seen = vec![false; self.schema.type_count() + 1];
        found.iter().map(|&(_, own)| own).chain([NO_TYPE]).for_each(|own| is_seen[usize::from(own)] = true);
        let types = (first..self.stream.rows.len()).map(|index| (index, self.event_type(index)));
        found.extend(types.filter(|&(_, own)| !std::mem::replace(&mut is_seen[usize::from(own)], true)));
        found
    }

    /// The number of events of each type that has any, by its name.
    pub fn type_counts(&self) -> BTreeMap<String, usize> {
        let mut counts = vec![0; self.schema.type_count() + 1];
        (0..self.stream.rows.len()).for_each(|event| counts[usize::from(self.event_type(event))] += 1);
        let counts = (0..).zip(counts).filter(|&(event_type, count)| event_type != NO_TYPE && count > 0);
        counts.map(|(event_type, count)| (self.schema.type_name(event_type).to_owned(), count)).collect()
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
    pub fn filter(&self, mut keep: impl FnMut(&Event) -> bool) -> Graph {
        self.filter_by_index(|index| keep(&self.events()[index]))
    }

    /// As [`Graph::filter`], for a choice that needs an event's index, such as one by type.
    pub fn filter_by_index(&self, mut keep: impl FnMut(usize) -> bool) -> Graph {
        let (mut events, mut rows) = (Vec::new(), Vec::new());
        for (index, &event) in self.events().iter().enumerate().filter(|&(index, _)| keep(index)) {
            events.push(event);
            rows.extend(self.stream.rows.get(index));
        }
        let stream = Stream::new(events, rows, self.nodes.len());
        Graph { stream, chains: Arc::default(), fingerprint: Arc::default(), regular: OnceLock::new(), ..self.clone() }
    }

    /// The graph as it stood when a query at `time` was asked: without later events, nodes' later texts and values, or any
    /// summary.
    pub fn known_at(&self, time: Time) -> Graph {
        Graph { nodes: Arc::new(self.nodes.known_at(time)), ..self.filter(|event| event.time < time) }
    }

    /// A graph of its own with copies of these nodes, of the events at these indices, and of their ends. Its size
    /// follows theirs, and its types have numbers of their own.
    pub fn excerpt(&self, nodes: &[NodeId], events: &[usize]) -> Graph {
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
        let rows = self.rows_of(events.iter().copied());
        let events = events.iter().map(|&event| self.events()[event]).map(copy_event).collect();
        Graph::with_rows(copies, texts.finish(), events, self.clock.clone(), rows, self.schema.columns.clone())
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

    /// The id of an event's packed row, which is added if it is new, and its type with it.
    ///
    /// # Panics
    /// If there would be more than [`MAX_TYPES`](crate::MAX_TYPES).
    pub fn intern_row(&mut self, packed: &str) -> RowId {
        self.rows.rows.find(packed).unwrap_or_else(|| {
            let event_type = Arc::make_mut(&mut self.schema).intern_type(type_in(packed));
            let EventRows { rows, types } = Arc::make_mut(&mut self.rows);
            types.resize(rows.packed().len(), NO_TYPE);
            types.push(event_type);
            rows.intern(packed)
        })
    }

    /// Gives the graph other columns, which begin with those that it has.
    pub fn set_columns(&mut self, columns: &Columns) {
        if self.schema.columns != *columns {
            self.fingerprint = Arc::default();
            Arc::make_mut(&mut self.schema).columns = columns.clone();
        }
    }

    /// Puts `events` in place of those from index `first` on. `rows` has the [row](Graph::intern_row) of each, or is empty
    /// if none has one. A change near the end costs nothing for the rest.
    ///
    /// # Panics
    /// If the events would then not be in time order, or be more than [`MAX_EVENTS`].
    pub fn replace_events_from(&mut self, first: usize, events: &[Event], rows: &[RowId]) {
        let before = &self.events()[first.saturating_sub(1)..first];
        assert!(before.iter().chain(events).is_sorted_by_key(|event| event.time) && first + events.len() <= MAX_EVENTS);
        self.fingerprint = Arc::default();
        self.regular.take();
        assert!(rows.is_empty() || rows.len() == events.len());
        let replace_rows = |own: &mut Vec<RowId>| {
            own.resize(if rows.is_empty() { first.min(own.len()) } else { first }, NO_TEXT);
            own.extend(rows);
        };
        if events.len() > MAX_EVENTS_IN_PLACE {
            let mut own = self.stream.rows.clone();
            replace_rows(&mut own);
            self.stream = Stream::new([&self.events()[..first], events].concat(), own, self.nodes.len());
            return;
        }
        let stream = Arc::make_mut(&mut self.stream);
        replace_rows(&mut stream.rows);
        for (offset, event) in stream.events.drain(first..).enumerate().rev() {
            stream.index.pop(first + offset, &event);
        }
        for event in events {
            stream.index.push(stream.events.len(), event);
            stream.events.push(*event);
        }
        if let Some(found) = stream.first_of_types.take() {
            self.stream.first_of_types.get_or_init(|| self.with_types_from(first, found));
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

    /// A hash of the events, names, texts, types and values. It does not depend on how they happen to be numbered.
    pub fn fingerprint(&self) -> &str {
        self.fingerprint.get_or_init(|| fingerprint(self))
    }

    pub(crate) fn index(&self) -> &TimeIndex {
        &self.stream.index
    }
}
