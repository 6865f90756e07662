//! Collects named events in any order.

use crate::{
    Clock, Column, Columns, Event, EventStrings, Graph, NO_LABEL, NodeId, Nodes, TextInterner, Time, Value, pack,
};

/// The parts of a [`Graph`] while it is read. Readers that already have ids fill the fields directly.
#[derive(Clone, Debug, Default)]
pub struct GraphBuilder {
    /// The nodes so far.
    pub nodes: Nodes,
    /// The texts of the nodes and events so far.
    pub texts: TextInterner,
    /// The events so far, in any order.
    pub events: Vec<Event>,
    /// What the times count.
    pub clock: Clock,
    /// The events' packed rows.
    pub rows: EventStrings,
    /// The columns of events and nodes.
    pub columns: Columns,
}

impl GraphBuilder {
    /// Adds the node if it is new, and sets its own text.
    pub fn node(&mut self, name: &str, text: &str) -> NodeId {
        let node = self.nodes.intern(name);
        self.nodes.set_text(node, self.texts.intern(text));
        node
    }

    /// Adds an event without a label, and any endpoint that is new.
    pub fn event(&mut self, source: &str, destination: &str, time: Time, text: &str) {
        let source = self.nodes.intern(source);
        let destination = self.nodes.intern(destination);
        self.events.push(Event { time, source, destination, text: self.texts.intern(text), label: NO_LABEL });
    }

    /// Adds an event with a type, unless its name is empty, and with a value for each of the first columns.
    pub fn typed_event(
        &mut self,
        source: &str,
        destination: &str,
        time: Time,
        text: &str,
        type_name: &str,
        values: &[Value],
    ) {
        self.rows.set(self.events.len(), &pack([Value::Category(type_name)].iter().chain(values).copied()));
        self.event(source, destination, time, text);
    }

    /// Names the columns.
    pub fn columns(&mut self, event_columns: Vec<Column>, node_columns: Vec<Column>) {
        self.columns = Columns { events: event_columns, nodes: node_columns };
    }

    /// Adds the node if it is new, and gives it a value for each of the first columns, as [`Nodes::set_value`] does.
    pub fn node_values(&mut self, name: &str, from: Option<Time>, values: &[Value]) -> NodeId {
        let node = self.nodes.intern(name);
        values.iter().enumerate().for_each(|(column, &value)| self.nodes.set_value(node, column, from, value));
        node
    }

    /// Sorts the events by time and indexes them.
    pub fn build(self) -> Graph {
        Graph::with_rows(self.nodes, self.texts.finish(), self.events, self.clock, self.rows, self.columns)
    }
}
