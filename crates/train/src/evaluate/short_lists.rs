//! A model behind the pools of its short lists, for a test that would be too long against all destinations.

use anyhow::Result;
use cross_data::Dataset;
use cross_engine::Scorer;
use cross_eval::{LinkScorer, Request};
use cross_graph::{NodeId, Time};
use cross_models::{Facts, ModelConfig};
use cross_ranker::{Catalogue, Context, Query, test_pool};
use rayon::prelude::*;

/// What the pools are made from, beside the graph.
#[derive(Clone, Copy)]
pub(crate) struct Pooling<'a> {
    pub dataset: &'a Dataset,
    pub config: &'a ModelConfig,
    pub facts: &'a Facts,
}

pub(crate) struct ShortListed<'a> {
    scorer: Scorer<'a>,
    pooling: Pooling<'a>,
    /// The catalogue of the latest cut, with the number of the events that it has seen.
    catalogue: Option<(Catalogue, usize)>,
}

impl<'a> ShortListed<'a> {
    pub fn new(scorer: Scorer<'a>, pooling: Pooling<'a>) -> ShortListed<'a> {
        ShortListed { scorer, pooling, catalogue: None }
    }

    /// The pools of requests for which the others' events all end at `cut`.
    fn pools(&mut self, requests: &[Request], cut: Time) -> Vec<Option<Vec<NodeId>>> {
        let (Pooling { dataset, config, facts }, prepared) = (self.pooling, self.scorer.prepared);
        let (shared, context) = (prepared.graph.before(cut), Context::new(config, facts, prepared.inputs()));
        let catalogue = match self.catalogue.take().filter(|own| own.1 <= shared.events().len()) {
            Some((mut catalogue, seen)) => {
                catalogue.catch_up(dataset, shared, context, seen, &[]);
                catalogue
            }
            None => Catalogue::new(dataset, shared),
        };
        let context =
            Context { catalogue: Some(&self.catalogue.insert((catalogue, shared.events().len())).0), ..context };
        // The catalogue builds its indexes on first use, and must not do so from one source's own events.
        test_pool(Query::of(requests[0].source, shared), context);
        let pool = |request: &Request| test_pool(Query::asking(&self.scorer.query(request, Vec::new())), context);
        requests.par_iter().map(pool).collect()
    }
}

impl LinkScorer for ShortListed<'_> {
    fn score(&mut self, requests: &[Request]) -> Result<Vec<Vec<f32>>> {
        self.scorer.score(requests)
    }

    fn short_lists(&mut self, requests: &[Request]) -> Vec<Option<Vec<NodeId>>> {
        let (graph, cutoff) = (&self.scorer.prepared.graph, self.scorer.cutoff());
        let cut = |request: &Request| cutoff.at(graph, request.time);
        requests.chunk_by(|a, b| cut(a) == cut(b)).flat_map(|same| self.pools(same, cut(&same[0]))).collect()
    }

    fn was_trained_on(&self, node: NodeId) -> bool {
        self.scorer.was_trained_on(node)
    }

    fn is_slow(&self) -> bool {
        self.scorer.is_slow()
    }
}
