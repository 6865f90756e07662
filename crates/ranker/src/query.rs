//! The question, and what is at hand to answer it.

use cross_eval::LinkScorer;
use cross_graph::{EventType, NodeId, Past, Relation};
use cross_models::{Facts, Inputs, ModelConfig, NodeCache};

use crate::{Catalogue, MessageIndex, Outlook};

/// The most chosen destinations that are compared with the candidates.
pub(crate) const CHOSEN: usize = 12;

/// What is known of an event at `past.now()`, of which an end or the type is sought.
///
/// Its type, its text and its chosen destinations are the one exception to the rule of time. They belong to the event that is asked
/// about, and are never part of its past.
#[derive(Clone)]
pub struct Query<'a> {
    /// All that may be known of the graph.
    pub past: Past<'a>,
    /// The node that the event comes from, if that is known.
    pub source: Option<NodeId>,
    /// The node that the event goes to, if its source or its type is what is sought.
    pub destination: Option<NodeId>,
    /// The event's type, if that is known.
    pub event_type: Option<EventType>,
    /// Whether the `source` is really the event's destination, as when a link model is asked from both ends.
    pub backward: bool,
    /// The event's text, if that is known.
    pub text: Option<&'a str>,
    /// The destinations that the event has already.
    pub chosen: Vec<NodeId>,
    /// What is counted, if the query is for a forecast.
    pub outlook: Option<Outlook>,
}

impl<'a> Query<'a> {
    /// The query for a source's next destination.
    pub fn of(source: NodeId, past: Past<'a>) -> Query<'a> {
        Query { source: Some(source), ..Query::at(past) }
    }

    /// What a link model is asked, as its feature groups take it.
    pub fn asking(asked: &cross_models::Query<'a>) -> Query<'a> {
        let Relation { event_type, backward } = asked.relation;
        Query { event_type, backward, ..Query::of(asked.source, asked.past) }
    }

    /// The relation that a link model is told: the type, if it reads types and no head has to.
    pub fn relation(&self, model: &dyn LinkScorer) -> Relation {
        let is_told = model.reads_type() && !self.is_draft();
        Relation { event_type: self.event_type.filter(|_| is_told), backward: self.backward }
    }

    fn at(past: Past<'a>) -> Query<'a> {
        Query {
            past,
            source: None,
            destination: None,
            event_type: None,
            backward: false,
            text: None,
            chosen: Vec::new(),
            outlook: None,
        }
    }

    /// The query for what nodes will do within a horizon.
    pub fn ahead(outlook: Outlook, past: Past<'a>) -> Query<'a> {
        Query { outlook: Some(outlook), ..Query::at(past) }
    }

    /// The query for a destination's next sources.
    pub fn to(destination: NodeId, past: Past<'a>) -> Query<'a> {
        Query { destination: Some(destination), ..Query::at(past) }
    }

    /// Whether it holds a text or chosen destinations, which takes a [`DraftHead`](crate::DraftHead) to read.
    pub fn is_draft(&self) -> bool {
        self.text.is_some() || !self.chosen.is_empty()
    }

    /// Whether the source has gone to this node before.
    pub fn has_met(&self, node: NodeId) -> bool {
        self.source.is_some_and(|source| self.past.has_met(source, node))
    }

    /// The first few chosen destinations by name, so that the order in which they were chosen makes no difference.
    pub(crate) fn compared(&self) -> Vec<NodeId> {
        let mut chosen = self.chosen.clone();
        chosen.sort_unstable_by_key(|&node| self.past.name(node));
        chosen.dedup();
        chosen.truncate(CHOSEN);
        chosen
    }
}

/// Whether a list may hold this pair of a source and a destination. A node goes to itself only if it has done so before.
pub fn is_listable(
    past: Past,
    [source, destination]: [NodeId; 2],
    new_only: bool,
    event_type: Option<EventType>,
) -> bool {
    (source != destination || past.has_met(source, source))
        && !(new_only && past.has_met_as(source, destination, event_type))
}

/// What a feature group may read beside its query. Nothing here reveals an event after the query's past.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The model's settings.
    pub config: &'a ModelConfig,
    /// The scales of the training period.
    pub facts: &'a Facts,
    /// The texts' vectors and the nodes' identities.
    pub inputs: Inputs<'a>,
    /// What other queries with the same past have found out about single nodes.
    pub cache: Option<&'a NodeCache>,
    /// The destinations that are eligible at the query's time. Short lists need them.
    pub catalogue: Option<&'a Catalogue>,
    /// The words of the earlier messages. Drafts need them.
    pub messages: Option<&'a MessageIndex>,
}

impl<'a> Context<'a> {
    /// A context without a cache or an index.
    pub fn new(config: &'a ModelConfig, facts: &'a Facts, inputs: Inputs<'a>) -> Context<'a> {
        Context { config, facts, inputs, cache: None, catalogue: None, messages: None }
    }
}
