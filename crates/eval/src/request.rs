//! The one question that a model is asked.

use anyhow::Result;
use cross_graph::{Event, NodeId, Relation, Time};

/// A source, a time, and the destinations to score for them.
#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// The node that acts.
    pub source: NodeId,
    /// The time of the question. Only earlier events may be read.
    pub time: Time,
    /// The event's type if that is told, and whether `source` is really its destination.
    pub relation: Relation,
    /// The destinations to score, in any order and with any repeats.
    pub candidates: Vec<NodeId>,
}

impl Request {
    /// The request for a source's next event, of any type.
    pub fn new(source: NodeId, time: Time, candidates: Vec<NodeId>) -> Request {
        Request { source, time, relation: Relation::default(), candidates }
    }

    /// The request for an event's own pair.
    pub fn of(event: &Event) -> Request {
        Request::new(event.source, event.time, vec![event.destination])
    }

    /// The distinct candidates in order of id, so that a model cannot tell which was listed first.
    pub fn distinct(&self) -> Vec<NodeId> {
        let mut candidates = self.candidates.clone();
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    /// The index of each candidate among `distinct`.
    pub fn indices(&self, distinct: &[NodeId]) -> impl Iterator<Item = usize> {
        self.candidates.iter().map(|candidate| distinct.partition_point(|other| other < candidate))
    }
}

/// The number of candidates that a long job holds at a time, roughly.
pub const CANDIDATES_AT_ONCE: usize = 50_000;

/// A model as an evaluation sees it: something that scores requests.
pub trait LinkScorer {
    /// The logits of each request's candidates.
    fn score(&mut self, requests: &[Request]) -> Result<Vec<Vec<f32>>>;

    /// Scores requests that each stand for an event. Only a protocol with `query_text` lets a scorer read
    /// anything of it, and then only its text.
    fn score_events(&mut self, requests: &[Request], _: &[Event]) -> Result<Vec<Vec<f32>>> {
        self.score(requests)
    }

    /// The logit of [`LinkScorer::score_events`] at which a true destination is as likely as one random negative.
    fn threshold(&self) -> f32 {
        0.0
    }

    /// For each request, the candidates that the model would rank in place of all; `None` where it ranks all.
    fn short_lists(&mut self, requests: &[Request]) -> Vec<Option<Vec<NodeId>>> {
        vec![None; requests.len()]
    }

    /// Whether the model has learned to read the type of a request.
    fn reads_type(&self) -> bool {
        false
    }

    /// Whether training saw the node.
    fn was_trained_on(&self, node: NodeId) -> bool;

    /// Whether one event takes so long, as with a language model, that progress should show each.
    fn is_slow(&self) -> bool {
        false
    }
}
