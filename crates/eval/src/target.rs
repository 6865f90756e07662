//! An event as a protocol asks about it.

use cross_graph::{Event, Graph, NO_TYPE, NodeId, Past, Relation};

use crate::{HistoryCutoff, Request};

/// How the events of a period become queries.
#[derive(Clone, Copy, Debug, Default)]
pub struct Asking {
    /// Whether a query tells its event's type.
    pub query_type: bool,
    /// Whether an event is also asked about from its destination.
    pub both_ends: bool,
    /// Whether only the nodes that the given one has not met compete.
    pub new_only: bool,
    /// How much of the past reaches a query.
    pub cutoff: HistoryCutoff,
}

/// An event, one end of which is sought.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The event, turned so that its source is the given node and its destination the answer.
    pub event: Event,
    /// What is told of it.
    pub relation: Relation,
    /// How it is asked about.
    pub asking: Asking,
}

impl From<&Event> for Target {
    fn from(&event: &Event) -> Target {
        Target { event, relation: Relation::default(), asking: Asking::default() }
    }
}

impl Asking {
    /// The target of the event at this index, whose source is sought if it is asked `backward`.
    pub fn target(self, graph: &Graph, index: usize, backward: bool) -> Target {
        let mut event = graph.events()[index];
        if backward {
            (event.source, event.destination) = (event.destination, event.source);
        }
        let event_type = Some(graph.event_type(index)).filter(|&own| self.query_type && own != NO_TYPE);
        Target { event, relation: Relation { event_type, backward }, asking: self }
    }
}

impl Target {
    /// The request for these candidates.
    pub fn request(&self, graph: &Graph, candidates: Vec<NodeId>) -> Request {
        let time = self.asking.cutoff.asked_at(graph, &self.event);
        Request { source: self.event.source, time, relation: self.relation, candidates }
    }

    /// Whether `node` cannot be a negative: it does not exist yet, it is another true answer at the event's own time, or
    /// only new ones compete and it is none. `through` includes that time.
    pub(crate) fn rules_out(&self, through: Past, node: NodeId) -> bool {
        let links = through.between(self.event.source, node).iter().rev();
        let mut counted =
            links.take_while(|&&link| self.asking.new_only || through.event(link).time == self.event.time);
        // A loop has one link, which serves both directions.
        let relation = Relation { backward: self.relation.backward && node != self.event.source, ..self.relation };
        !through.exists(node) || counted.any(|&link| relation.holds(through, link))
    }
}
