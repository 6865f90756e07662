//! Collects named events in any order.

use crate::{Clock, Event, Graph, NO_LABEL, NodeId, Nodes, TextInterner, Time};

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

    /// Sorts the events by time and indexes them.
    pub fn build(self) -> Graph {
        Graph::new(self.nodes, self.texts.finish(), self.events, self.clock)
    }
}
