//! What a static run says, now that every edge carries messages.

use anyhow::{Context, Result};
use cross_common::{Progress, ensure_argument, invalid_argument};
use cross_data::{Dataset, End};
use cross_eval::{Role, Task};
use cross_graph::{NodeId, StaticGraph, Time};
use cross_models::top_k;

use super::{
    ranking::{Prediction, Search},
    vectors::NodeVectors,
};
use crate::{
    run::{PreparedStaticGraph, Run, StaticScorer, distinct_nodes, eligible_nodes, embed, score},
    workspace::Workspace,
};

pub struct StaticPredictor<'a> {
    run: &'a Run,
    dataset: &'a Dataset,
    static_graph: PreparedStaticGraph,
    links: StaticGraph,
    progress: &'a dyn Progress,
}

impl Run {
    pub fn static_predictor<'a>(
        &'a self,
        workspace: &Workspace,
        dataset: &'a Dataset,
        progress: &'a dyn Progress,
    ) -> Result<StaticPredictor<'a>> {
        ensure_argument!(self.is_static(), "{} is a temporal model", self.config.model.name);
        let static_graph = self.prepare_static(workspace, dataset, progress)?;
        Ok(StaticPredictor { run: self, dataset, links: static_graph.links(Role::Test), static_graph, progress })
    }
}

impl StaticPredictor<'_> {
    fn evaluator(&self) -> StaticScorer<'_> {
        StaticScorer { run: self.run, dataset: self.dataset, static_graph: &self.static_graph }
    }

    /// The nodes that could be at this end of an edge, in order of id.
    pub fn eligible(&self, end: End) -> Vec<NodeId> {
        eligible_nodes(self.dataset, self.dataset.graph.through(Time::MAX), end)
    }

    /// A logit for each pair; 0 where a language model gave no answer.
    pub fn score(&self, pairs: &[[NodeId; 2]]) -> Result<Vec<f32>> {
        ensure_argument!(
            self.run.config.task == Task::Link,
            "the run classifies nodes: ask it with --source ID or --all"
        );
        let logits = self.evaluator().logits(&self.links, pairs, self.progress)?;
        Ok(logits.into_iter().map(|logit| if logit.is_nan() { 0.0 } else { logit }).collect())
    }

    /// Each node's likeliest class with its probability, and with several labels every other that is likelier than not.
    pub fn classify(&self, nodes: &[NodeId]) -> Result<Vec<Vec<(String, f32)>>> {
        let known = self.run.metadata.classes.as_ref().context("the run predicts links")?;
        let (distinct, indices) = distinct_nodes(nodes.iter().copied());
        let scores = self.evaluator().class_scores(&self.links, known, &distinct, self.progress)?;
        Ok(indices.iter().map(|&index| known.choose(&scores[index as usize])).collect())
    }

    /// Every destination is ranked, so [`Search::exhaustive`] makes no difference.
    pub fn rank(&self, sources: &[NodeId], search: &Search) -> Result<Vec<Prediction>> {
        let destinations = search.candidates.clone().unwrap_or_else(|| self.eligible(End::Destination));
        let (nodes, indices) = distinct_nodes(sources.iter().chain(&destinations).copied());
        let z = self.run.static_network().map(|network| {
            embed(network, self.static_graph.view(&self.links), &nodes, self.run.weights.device(), self.progress)
                .map(|z| (network, z))
        });
        let (z, mut predictions) = (z.transpose()?, Vec::new());
        self.progress.start("Ranking", sources.len() as u64);
        for (&source, &own) in sources.iter().zip(&indices) {
            let is_wanted =
                |&(&node, _): &(&NodeId, &u32)| node != source && !(search.new_only && self.links.joins(source, node));
            let (others, rows): (Vec<NodeId>, Vec<u32>) =
                destinations.iter().zip(&indices[sources.len()..]).filter(is_wanted).unzip();
            let scores = match &z {
                Some((network, z)) => score(network, z, &rows.iter().flat_map(|&row| [own, row]).collect::<Vec<_>>())?,
                None => self.score(&others.iter().map(|&other| [source, other]).collect::<Vec<_>>())?,
            };
            predictions.extend(top_k(others.into_iter().zip(scores), search.top).into_iter().zip(1..).map(
                |((destination, score), rank)| {
                    let cold_start = [source, destination].iter().any(|&node| self.links.edges(node).is_empty());
                    Prediction {
                        source,
                        destination,
                        rank,
                        score,
                        new: !self.links.joins(source, destination),
                        cold_start,
                    }
                },
            ));
            self.progress.advance(1);
        }
        Ok(predictions)
    }

    pub fn node_vectors(&self) -> Result<NodeVectors> {
        let (network, nodes) = (
            self.run.static_network().ok_or_else(|| invalid_argument!("a language model has no vectors"))?,
            Vec::from_iter(self.links.nodes()),
        );
        let z = embed(network, self.static_graph.view(&self.links), &nodes, self.run.weights.device(), self.progress)?;
        Ok(NodeVectors { nodes, values: z.to_vec()?, width: z.cols() })
    }
}
