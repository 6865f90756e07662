//! A run's model and its head together.

use anyhow::Result;
use cross_eval::{LinkScorer, NegativeSampler, Request};
use cross_graph::{Event, NodeId, Time};
use cross_models::Facts;
use rayon::prelude::*;

use super::{Draft, DraftHead, DraftQuery, MessageIndex};
use crate::{probability::score_levelled, scoring::Scorer};

/// Scores requests that carry a draft.
pub struct DraftScorer<'a> {
    /// What gives the model's own scores.
    pub scorer: Scorer<'a>,
    head: &'a DraftHead,
    index: &'a MessageIndex,
    facts: &'a Facts,
    /// The end of the period that the head was fitted on.
    fitted_end: Time,
}

impl<'a> DraftScorer<'a> {
    /// `index` is of the graph that `scorer` reads.
    pub(crate) fn new(
        scorer: Scorer<'a>,
        head: &'a DraftHead,
        index: &'a MessageIndex,
        facts: &'a Facts,
        fitted_end: Time,
    ) -> Self {
        DraftScorer { scorer, head, index, facts, fitted_end }
    }

    /// The logits of each request's candidates, given its draft.
    pub fn score(&mut self, requests: &[Request], drafts: &[Draft]) -> Result<Vec<Vec<f32>>> {
        let levelled = score_levelled(&mut self.scorer, requests)?;
        let score = |((request, draft), model): ((&Request, _), _)| {
            if request.candidates.is_empty() {
                return Ok(Vec::new());
            }
            let past = self.scorer.query(request, Vec::new()).past;
            let query = DraftQuery::new(self.index, past, self.facts, request.source, draft);
            self.head.logits(query.rows(&request.candidates, model))
        };
        requests.par_iter().zip(drafts).zip(&levelled).map(score).collect()
    }
}

/// A test event's query carries its text, and none of its other destinations.
impl LinkScorer for DraftScorer<'_> {
    fn score(&mut self, requests: &[Request]) -> Result<Vec<Vec<f32>>> {
        self.scorer.score(requests)
    }

    fn score_events(&mut self, requests: &[Request], events: &[Event]) -> Result<Vec<Vec<f32>>> {
        let texts = self.scorer.prepared.graph.texts();
        let drafts: Vec<Draft> = events.iter().map(|event| Draft::of(texts.get(event.text))).collect();
        DraftScorer::score(self, requests, &drafts)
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
