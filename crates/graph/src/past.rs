//! The view that makes the future unreachable.

use crate::{
    Clock, DESCRIBED, Event, EventId, EventType, Graph, Link, NO_TEXT, NodeId, Random, RowId, Schema, Summary, TextId,
    Time, Value, original,
};

/// A graph and its summaries up to a moment. No method reveals anything later, not even a count.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    graph: &'a Graph,
    events: &'a [Event],
    now: Time,
    /// The time from which summaries are hidden. It is `now`, unless the view lags.
    horizon: Time,
    /// A node that sees its own links among more events than others do, and those events. Mostly they are the same.
    owner: NodeId,
    owners_events: &'a [Event],
}

// The only ways to make a `Past`.
impl Graph {
    /// The view of a query at `time`: the events and summaries strictly before it.
    pub fn before(&self, time: Time) -> Past<'_> {
        self.lagging(time, time)
    }

    /// The view of a query at `time` that nothing from `horizon` on has reached yet.
    pub fn lagging(&self, time: Time, horizon: Time) -> Past<'_> {
        let horizon = horizon.min(time);
        Past::new(self, time, horizon, self.count_before(horizon))
    }

    /// The view of a summary written at `time`, which reads the events at that time too.
    pub fn through(&self, time: Time) -> Past<'_> {
        Past::new(self, time, time, self.count_through(time))
    }
}

impl<'a> Past<'a> {
    fn new(graph: &'a Graph, now: Time, horizon: Time, visible: usize) -> Past<'a> {
        let events = &graph.events()[..visible];
        Past { graph, events, now, horizon, owner: 0, owners_events: events }
    }

    /// A view that [lags](Graph::lagging), in which one node's history is whole up to now. Its later events are in no
    /// other node's history, and not among [`Past::events`].
    pub fn with_own_events(self, owner: NodeId) -> Past<'a> {
        Past { owner, owners_events: &self.graph.events()[..self.graph.count_before(self.now)], ..self }
    }

    /// The number of the first events among which a node's links are visible.
    #[inline]
    fn end(&self, is_owner: bool) -> EventId {
        (if is_owner { self.owners_events } else { self.events }).len() as EventId
    }

    /// The moment at which the view ends.
    pub fn now(&self) -> Time {
        self.now
    }

    /// What the times count.
    pub fn clock(&self) -> &'a Clock {
        self.graph.clock()
    }

    /// The view strictly before `time`, or before [`Past::now`] if that is earlier.
    pub fn rewind(&self, time: Time) -> Past<'a> {
        let now = time.min(self.now);
        let owners_events = &self.owners_events[..self.owners_events.partition_point(|event| event.time < now)];
        let events = &self.events[..self.events.len().min(owners_events.len())];
        Past { events, owners_events, now, horizon: self.horizon.min(now), ..*self }
    }

    /// The visible events, oldest first. An [`EventId`] indexes this slice.
    #[inline]
    pub fn events(&self) -> &'a [Event] {
        self.events
    }

    /// The event of a link that this view gave.
    #[inline]
    pub fn event(&self, link: Link) -> &'a Event {
        &self.owners_events[link.event() as usize]
    }

    /// How far back in the stream the link's event is: 1 for the last of [`Past::events`], and 0 for any later one.
    #[inline]
    pub fn events_since(&self, link: Link) -> f32 {
        self.end(false).saturating_sub(link.event()) as f32
    }

    /// The link's partner as a backbone reads it. Under noise, some links lead instead to an end of a random event that
    /// is no later than their own.
    #[inline]
    pub fn neighbour(&self, link: Link) -> NodeId {
        if self.graph.noise == 0.0 {
            return link.partner();
        }
        let mut random = Random::new(2 * u64::from(link.event()) + u64::from(link.outgoing()));
        if random.unit() >= self.graph.noise {
            return link.partner();
        }
        let event = self.events.get(..=link.event() as usize).map_or(self.event(link), |earlier| random.pick(earlier));
        *random.pick(&[event.source, event.destination])
    }

    /// How long ago the link's event happened.
    #[inline]
    pub fn age(&self, link: Link) -> f64 {
        self.now.since(self.event(link).time)
    }

    /// The visible events of `node` in either direction, oldest first.
    #[inline]
    pub fn history(&self, node: NodeId) -> &'a [Link] {
        self.graph.index().history(node, self.end(node == self.owner))
    }

    /// The last `max_links` links of [`Past::history`].
    #[inline]
    pub fn recent(&self, node: NodeId, max_links: usize) -> &'a [Link] {
        let history = self.history(node);
        &history[history.len().saturating_sub(max_links)..]
    }

    /// The part of `node`'s history that it shares with `partner`.
    #[inline]
    pub fn between(&self, node: NodeId, partner: NodeId) -> &'a [Link] {
        self.graph.index().between(node, partner, self.end(node == self.owner || partner == self.owner))
    }

    /// Whether an event has gone from `source` to `destination`.
    pub fn has_met(&self, source: NodeId, destination: NodeId) -> bool {
        self.has_met_as(source, destination, None)
    }

    /// Whether an event of this type, or without one any event, has gone from `source` to `destination`.
    pub fn has_met_as(&self, source: NodeId, destination: NodeId, event_type: Option<EventType>) -> bool {
        let counts = |link: &Link| link.outgoing() && event_type.is_none_or(|own| own == self.event_type(link.event()));
        self.between(source, destination).iter().any(counts)
    }

    /// Whether the node has a value in any column now.
    pub fn has_values(&self, node: NodeId) -> bool {
        (0..self.schema().node_columns().len()).any(|column| self.node_value(node, column) != Value::Missing)
    }

    /// The summaries of `node` written strictly before now, oldest first.
    #[inline]
    pub fn chain(&self, node: NodeId) -> &'a [Summary] {
        let chain = self.graph.chains().of(node);
        &chain[..chain.partition_point(|summary| summary.time < self.horizon)]
    }

    /// The text of a summary that this view gave.
    pub fn summary_text(&self, summary: Summary) -> &'a str {
        self.graph.chains().texts().get(summary.text)
    }

    /// The node's name.
    pub fn name(&self, node: NodeId) -> &'a str {
        original(node).map_or("", |node| self.graph.nodes().name(node))
    }

    /// Whether the node has come to exist by now. Until then it is no candidate.
    #[inline]
    pub fn exists(&self, node: NodeId) -> bool {
        original(node).is_none_or(|node| self.graph.nodes().exists_at(node, self.now))
    }

    /// The id of the text that the node has now.
    #[inline]
    pub fn node_text_id(&self, node: NodeId) -> TextId {
        original(node).map_or(NO_TEXT, |node| self.graph.nodes().text_at(node, self.now))
    }

    /// The [description](crate::Chains) that the node has now. It reads no event, so a [twin](crate::twin) has it too.
    pub fn description(&self, node: NodeId) -> Option<&'a str> {
        self.description_id(node).map(|text| self.graph.chains().texts().get(text))
    }

    #[inline]
    fn description_id(&self, node: NodeId) -> Option<TextId> {
        self.graph.chains().description_at(original(node)?, self.now)
    }

    /// The id of the words that a model reads for the node: [`DESCRIBED`] plus that of its description, or else that of
    /// its text.
    #[inline]
    pub fn node_content(&self, node: NodeId) -> TextId {
        self.description_id(node).map_or_else(|| self.node_text_id(node), |text| DESCRIBED + text)
    }

    /// The id of the vector that a model reads for the node: that of its [content](Past::node_content), or else of what
    /// [stands in](Graph::with_stand_ins) for one.
    #[inline]
    pub fn node_input(&self, node: NodeId) -> TextId {
        match self.node_content(node) {
            NO_TEXT => {
                original(node).and_then(|node| self.graph.stand_ins.get(node as usize)).copied().unwrap_or(NO_TEXT)
            }
            text => text,
        }
    }

    /// The text that the node has now.
    pub fn node_text(&self, node: NodeId) -> &'a str {
        self.graph.texts().get(self.node_text_id(node))
    }

    /// The value that the node has now in a column.
    #[inline]
    pub fn node_value(&self, node: NodeId, column: usize) -> Value<'a> {
        original(node).map_or(Value::Missing, |node| self.graph.nodes().value_at(node, column, self.now))
    }

    /// The names of the types and columns. Like those of the nodes, they are the whole graph's.
    #[inline]
    pub fn schema(&self) -> &'a Schema {
        self.graph.schema()
    }

    /// The types that the visible events have, in the order of their first events.
    pub fn types(&self) -> impl Iterator<Item = EventType> + use<'a> {
        let visible = self.events.len();
        self.graph.first_of_types().iter().take_while(move |&&(first, _)| first < visible).map(|&(_, own)| own)
    }

    /// The type of an event.
    ///
    /// # Panics
    /// If the event is not visible.
    #[inline]
    pub fn event_type(&self, event: EventId) -> EventType {
        self.graph.event_type(self.visible(event))
    }

    /// The value of an event in a column.
    ///
    /// # Panics
    /// If the event is not visible.
    #[inline]
    pub fn event_value(&self, event: EventId, column: usize) -> Value<'a> {
        self.graph.event_value(self.visible(event), column)
    }

    /// A number that two visible events share if their types and values are equal.
    #[inline]
    pub fn event_row(&self, event: EventId) -> RowId {
        self.graph.row_id(self.visible(event))
    }

    #[inline]
    fn visible(&self, event: EventId) -> usize {
        assert!(event < self.end(true), "event {event} is not in the past");
        event as usize
    }

    /// The text of a link's event.
    pub fn event_text(&self, link: Link) -> &'a str {
        self.text(self.event(link))
    }

    /// The text of an event that this view gave.
    pub fn text(&self, event: &Event) -> &'a str {
        self.graph.texts().get(event.text)
    }
}
