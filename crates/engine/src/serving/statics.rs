//! What an engine keeps in memory for a static run, where every edge now carries messages.

use std::sync::OnceLock;

use anyhow::Result;
use cross_common::{Progress, ensure_argument, invalid_argument};
use cross_data::{Dataset, End};
use cross_eval::{Role, Task};
use cross_graph::{NEWCOMER, NodeId, StaticGraph, Time};
use cross_nn::Pass;
use cross_ranker::{Catalogue, top_k};
use cross_text::LazyEncoder;

use super::{
    ranking::{RankOptions, Ranking, entries},
    vectors::NodeVectors,
};
use crate::{
    run::{PreparedStaticGraph, Run, StaticScorer, distinct_nodes, embed, score},
    workspace::Workspace,
};

/// A static run's graph, prepared for its model.
pub(super) struct StaticHistory {
    pub static_graph: PreparedStaticGraph,
    pub encoder: Option<LazyEncoder>,
    links: StaticGraph,
    catalogue: Catalogue,
    /// The vectors of all nodes, made on first use.
    vectors: OnceLock<NodeVectors>,
}

/// A static run with its data.
pub(super) struct StaticView<'a> {
    pub run: &'a Run,
    pub dataset: &'a Dataset,
    pub history: &'a StaticHistory,
    pub progress: &'a dyn Progress,
}

impl StaticHistory {
    pub fn new(workspace: &Workspace, run: &Run, dataset: &Dataset, progress: &dyn Progress) -> Result<StaticHistory> {
        let static_graph = run.prepare_static(workspace, dataset, progress)?;
        let catalogue = Catalogue::new(dataset, dataset.graph.through(Time::MAX));
        let encoder = static_graph.prepared.lazy_encoder(&run.config.encoder);
        let links = static_graph.links(Role::Test);
        Ok(StaticHistory {
            encoder,
            // An engine's ids never change, while a table's nodes are numbered anew with each append.
            links: if dataset.mapping.is_some() { links.numbered_by(dataset.graph.events()) } else { links },
            static_graph,
            catalogue,
            vectors: OnceLock::new(),
        })
    }
}

impl<'a> StaticView<'a> {
    fn scorer(&self) -> StaticScorer<'_> {
        StaticScorer { run: self.run, dataset: self.dataset, static_graph: &self.history.static_graph }
    }

    pub fn eligible(&self, end: End) -> Vec<NodeId> {
        self.history.catalogue.eligible(self.dataset, self.dataset.graph.through(Time::MAX), end)
    }

    /// A logit for each pair; 0 where a language model gave no answer.
    pub fn logits(&self, pairs: &[[NodeId; 2]]) -> Result<Vec<f32>> {
        ensure_argument!(
            self.run.config.task == Task::Link,
            "the run classifies nodes: ask it with `source=ID` or `all`"
        );
        let logits = self.scorer().logits(&self.history.links, pairs, self.progress)?;
        Ok(logits.into_iter().map(|logit| if logit.is_nan() { 0.0 } else { logit }).collect())
    }

    pub fn classify(&self, nodes: &[NodeId]) -> Result<Vec<Vec<(String, f32)>>> {
        let known = self.run.metadata.classes.as_ref().ok_or_else(|| invalid_argument!("the run predicts links"))?;
        let (distinct, indices) = distinct_nodes(nodes.iter().copied());
        let scores = self.scorer().class_scores(&self.history.links, known, &distinct, self.progress)?;
        Ok(indices.iter().map(|&index| known.choose(&scores[index as usize])).collect())
    }

    /// Every destination is ranked, so [`RankOptions::exhaustive`] makes no difference.
    pub fn rank(&self, sources: &[NodeId], options: &RankOptions) -> Result<Ranking> {
        ensure_argument!(self.run.config.task == Task::Link, "the run classifies nodes, and ranks no destinations");
        let links = &self.history.links;
        ensure_argument!(
            !options.is_draft() && options.event_type.is_none() && !sources.contains(&NEWCOMER),
            "a static model reads only the graph, so `text`, `with`, `type` and unknown ids do not apply"
        );
        let passes = options.filter(self.dataset.graph.through(Time::MAX));
        let mut destinations = options.candidates.clone().unwrap_or_else(|| self.eligible(End::Destination));
        destinations.retain(|&node| passes(node));
        let embedded = self.run.static_network().map(|network| {
            let NodeVectors { nodes, values, width } = self.node_vectors()?;
            anyhow::Ok((
                network,
                Pass::inference(self.run.weights.device()).constant(values.clone(), nodes.len(), *width)?,
            ))
        });
        let embedded = embedded.transpose()?;
        let mut predictions = Vec::new();
        self.progress.start("Ranking", sources.len() as u64);
        for &source in sources {
            let is_wanted = |&&node: &&NodeId| node != source && !(options.new_only && links.joins(source, node));
            let pairs: Vec<[NodeId; 2]> = destinations.iter().filter(is_wanted).map(|&node| [source, node]).collect();
            let scores = match &embedded {
                Some((network, z)) => score(network, z, pairs.as_flattened())?,
                None => self.logits(&pairs)?,
            };
            let scored = pairs.iter().map(|pair| pair[1]).zip(scores);
            predictions.extend(entries(
                Some(source),
                top_k(scored, options.top),
                |node| links.joins(source, node),
                |node| links.edges(node).is_empty(),
            ));
            self.progress.advance(1);
        }
        Ok(Ranking { predictions, candidates: destinations.len(), shortlisted: false, until: None })
    }

    pub fn node_vectors(&self) -> Result<&'a NodeVectors> {
        let StaticHistory { static_graph, links, vectors, .. } = self.history;
        if let Some(vectors) = vectors.get() {
            return Ok(vectors);
        }
        let network = self.run.static_network().ok_or_else(|| invalid_argument!("a language model has no vectors"))?;
        let nodes = Vec::from_iter(links.nodes());
        let z = embed(network, static_graph.view(links), &nodes, self.run.weights.device(), self.progress)?;
        let values = z.to_vec()?;
        Ok(vectors.get_or_init(|| NodeVectors { nodes, values, width: z.cols() }))
    }
}
