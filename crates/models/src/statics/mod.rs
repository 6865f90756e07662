//! Models of graphs without time: those of TEG-DB, Tail-GNN, and its baselines.
//!
//! A [`StaticEncoder`] turns nodes into rows, from a [`View`] that holds only the edges which carry messages. A
//! [`StaticNetwork`] gives it the head that its task needs.

pub(crate) mod embeddings;
pub(crate) mod entries;
mod inputs;
mod network;
mod sample;
pub(crate) mod tail;
pub(crate) mod teg;

use cross_graph::{Features, NodeId, Nodes, StaticGraph};
use cross_nn::{Device, Losses, Matrix, Pass, Result, Scope};
pub use network::{Goal, StaticNetwork, StaticStep};

use crate::{Facts, Inputs, ModelConfig};

/// All that a static model may read.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub links: &'a StaticGraph,
    pub nodes: &'a Nodes,
    pub features: &'a Features,
    pub inputs: Inputs<'a>,
}

/// One pass over a view. Which neighbours a node samples depends on the node and the seed alone.
pub struct Reading<'a> {
    pub pass: Pass,
    pub view: View<'a>,
    pub seed: u64,
}

/// What a static model is made from.
pub struct Blueprint<'a> {
    pub scope: Scope<'a>,
    pub config: &'a ModelConfig,
    pub facts: &'a Facts,
    /// `None` for the link task.
    pub classes: Option<usize>,
}

/// What an encoder's rows are, with their width.
#[derive(Clone, Copy)]
pub enum Output {
    /// For a head with one hidden layer.
    States(usize),
    /// Learned without labels, for a linear probe.
    Frozen(usize),
    /// The classes' logits, or vectors whose dot product is a link's.
    Final(usize),
}

pub trait StaticEncoder: Send + Sync {
    /// A row for each of the nodes, which are distinct.
    fn encode(&self, reading: &Reading, nodes: &[NodeId]) -> Result<Matrix>;

    fn output(&self) -> Output;

    /// Learns what needs no labels, before the first step.
    fn prepare(&self, _view: View, _seed: u64, _device: &Device) -> Result<()> {
        Ok(())
    }

    /// Returns the loss.
    fn learn(&self, step: &mut StaticStep) -> Result<f64> {
        let mut losses = Losses::default();
        step.add_task(&mut losses, &self.encode(&step.reading(0), step.nodes)?, 1.0)?;
        step.descend(&losses)
    }
}
