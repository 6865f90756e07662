//! Asking a static model.

use anyhow::Result;
use cross_common::Progress;
use cross_data::Dataset;
use cross_eval::{LabelSet, log_odds};
use cross_graph::{NodeId, StaticGraph};
use cross_models::statics::{Reading, StaticNetwork, View};
use cross_nn::{Device, Matrix, Pass};

use super::{static_graph::PreparedStaticGraph, static_prompts::StaticPrompts, trained::Run};
use cross_ranker::DIVERGED;

/// Nodes embedded in one pass, and pairs scored in one.
const NODES_AT_ONCE: usize = 8192;
const PAIRS_AT_ONCE: usize = 50_000;
/// Asks a static run about a dataset.
#[derive(Clone, Copy)]
pub struct StaticScorer<'a> {
    /// The model.
    pub run: &'a Run,
    /// The data as the user gave it.
    pub dataset: &'a Dataset,
    /// The dataset as the model may see it.
    pub static_graph: &'a PreparedStaticGraph,
}

impl StaticScorer<'_> {
    /// A logit for each pair; NaN where a language model gave no answer.
    pub fn logits(&self, links: &StaticGraph, pairs: &[[NodeId; 2]], progress: &dyn Progress) -> Result<Vec<f32>> {
        let Some(network) = self.run.static_network() else {
            return self.prompts()?.ask_about_pairs(links, pairs, progress);
        };
        let (nodes, indices) = distinct_nodes(pairs.iter().flatten().copied());
        score(
            network,
            &embed(network, self.static_graph.view(links), &nodes, self.run.weights.device(), progress)?,
            &indices,
        )
    }

    /// The log-odds of each class, for distinct nodes.
    pub fn class_scores(
        &self,
        links: &StaticGraph,
        known: &LabelSet,
        nodes: &[NodeId],
        progress: &dyn Progress,
    ) -> Result<Vec<Vec<f32>>> {
        let Some(network) = self.run.static_network() else {
            return self.prompts()?.ask_about_nodes(links, known, nodes, progress);
        };
        let logits = network
            .classify(&embed(network, self.static_graph.view(links), nodes, self.run.weights.device(), progress)?)?
            .to_vec()?;
        Ok(logits.chunks(known.names.len()).map(if known.several { <[f32]>::to_vec } else { log_odds }).collect())
    }

    fn prompts(&self) -> Result<StaticPrompts<'_>> {
        Ok(StaticPrompts { llm: self.static_graph.prepared.llm()?, dataset: self.dataset, config: &self.run.config })
    }
}

/// The encoder's rows for the nodes. Each node's sample of neighbours is fixed, so its row is the same in any company.
pub(crate) fn embed(
    network: &StaticNetwork,
    view: View,
    nodes: &[NodeId],
    device: &Device,
    progress: &dyn Progress,
) -> Result<Matrix> {
    let (pass, mut values) = (Pass::inference(device).on_all_threads(), Vec::new());
    progress.start("Embedding nodes", nodes.len() as u64);
    for nodes in nodes.chunks(NODES_AT_ONCE) {
        values.extend(network.encoder.encode(&Reading { pass: pass.clone(), view, seed: 0 }, nodes)?.to_vec()?);
        progress.advance(nodes.len() as u64);
    }
    anyhow::ensure!(values.iter().all(|value| value.is_finite()), DIVERGED);
    let width = values.len() / nodes.len().max(1);
    Ok(pass.constant(values, nodes.len(), width)?)
}

/// A logit for each two indices among the rows of `z`.
pub(crate) fn score(network: &StaticNetwork, z: &Matrix, indices: &[u32]) -> Result<Vec<f32>> {
    let score = |indices: &[u32]| {
        network.score(z, &[0, 1].map(|side| indices[side..].iter().copied().step_by(2).collect()))?.to_vec()
    };
    Ok(indices.chunks(2 * PAIRS_AT_ONCE).map(score).collect::<Result<Vec<_>, _>>()?.concat())
}

/// The distinct nodes in order of id, and the index among them of each one given.
pub fn distinct_nodes(given: impl Iterator<Item = NodeId> + Clone) -> (Vec<NodeId>, Vec<u32>) {
    let mut nodes: Vec<_> = given.clone().collect();
    nodes.sort_unstable();
    nodes.dedup();
    let indices = given.map(|node| nodes.partition_point(|&other| other < node) as u32).collect();
    (nodes, indices)
}
