//! A run's model and its draft head together, as a test asks them.

use anyhow::Result;
use cross_eval::{LinkScorer, NegativeSampler, Request};
use cross_graph::{Event, NodeId, Time};
use cross_ranker::{Candidates, Query, Ranker};

use super::Scorer;

/// Scores requests that carry their event's text.
pub struct DraftScorer<'a> {
    /// What gives the model's own scores.
    pub scorer: Scorer<'a>,
    /// The run's head, with the index of the graph that `scorer` reads.
    pub ranker: Ranker<'a>,
    /// The end of the period that the head was fitted on.
    pub fitted_end: Time,
}

impl<'a> DraftScorer<'a> {
    /// The logits of each request's candidates, given its text and its chosen destinations.
    pub fn score_drafts(&mut self, requests: &[Request], drafts: Vec<(&'a str, Vec<NodeId>)>) -> Result<Vec<Vec<f32>>> {
        let ask = |(request, (text, chosen)): (&Request, _)| {
            let query = Query::of(request.source, self.scorer.query(request, Vec::new()).past);
            Candidates::new(Query { text: Some(text), chosen, ..query }, request.candidates.clone())
        };
        let lists = requests.iter().zip(drafts).map(ask).collect();
        Ok(self.ranker.rate(&mut self.scorer, lists)?.into_iter().map(|rated| rated.scores).collect())
    }
}

/// A test event's query carries its text, and none of its other destinations.
impl LinkScorer for DraftScorer<'_> {
    fn score(&mut self, requests: &[Request]) -> Result<Vec<Vec<f32>>> {
        self.scorer.score(requests)
    }

    fn score_events(&mut self, requests: &[Request], events: &[Event]) -> Result<Vec<Vec<f32>>> {
        let texts = self.scorer.prepared.graph.texts();
        self.score_drafts(requests, events.iter().map(|event| (texts.get(event.text), Vec::new())).collect())
    }

    /// The head's logits are log-odds among all destinations, so one is even with a random one at odds of 1 to their number.
    fn threshold(&self) -> f32 {
        let graph = &self.scorer.prepared.graph;
        let destinations = NegativeSampler::among(graph, graph.through(self.fitted_end).events()).destinations();
        -(destinations.max(1) as f32).ln()
    }

    fn was_trained_on(&self, node: NodeId) -> bool {
        self.scorer.prepared.was_trained_on(node)
    }
}
