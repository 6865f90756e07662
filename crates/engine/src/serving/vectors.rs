//! A vector for each node, as the model sees it at one time.

use anyhow::Result;
use cross_common::invalid_argument;
use cross_graph::{NO_TEXT, NodeId};
use cross_models::Query;
use cross_nn::Pass;
use rayon::prelude::*;

use super::snapshot::Snapshot;

/// A vector for each of some nodes.
#[derive(Clone, Debug)]
pub struct NodeVectors {
    /// The nodes: those with a text or an earlier event.
    pub nodes: Vec<NodeId>,
    /// A row for each node, end to end.
    pub values: Vec<f32>,
    /// The length of a row.
    pub width: usize,
}

pub(super) fn node_states_at(snapshot: &Snapshot) -> Result<NodeVectors> {
    let (past, scorer, progress) = (snapshot.past(), snapshot.scorer()?, snapshot.progress);
    let is_known = |&node: &NodeId| past.node_text_id(node) != NO_TEXT || !past.history(node).is_empty();
    let nodes: Vec<NodeId> = (0..snapshot.prepared.graph.nodes().len() as NodeId).filter(is_known).collect();
    anyhow::ensure!(!nodes.is_empty(), "no node has a text or an event before that time");
    let label = snapshot.run.config.model.label();
    progress.start("Embedding nodes", nodes.len() as u64);
    let batches = nodes.par_chunks(scorer.micro_batch().div_ceil(2)).map(|nodes| {
        let queries: Vec<_> = nodes.iter().map(|&source| Query::about(source, past)).collect();
        let vectors = scorer.model.embed(&scorer.batch(Pass::inference(scorer.device), &queries))?;
        progress.advance(nodes.len() as u64);
        let vectors = vectors.ok_or_else(|| {
            invalid_argument!("{label} scores pairs and has no vector for a node: train the default model, tgat or tgn")
        })?;
        Ok(vectors.to_vec()?)
    });
    let values = batches.collect::<Result<Vec<_>>>()?.concat();
    Ok(NodeVectors { width: values.len() / nodes.len(), nodes, values })
}
