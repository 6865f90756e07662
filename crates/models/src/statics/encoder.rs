//! What a static encoder is made from, reads and gives.

use cross_graph::{Features, Nodes, StaticGraph};
use cross_nn::{Pass, Scope};

use crate::{Facts, Inputs, ModelConfig};

/// The width of an [`Output::Final`] whose dot products score links.
pub(super) const LINK_WIDTH: usize = 16;

/// All that a static model may read.
#[derive(Clone, Copy)]
pub struct View<'a> {
    /// The edges that carry messages.
    pub links: &'a StaticGraph,
    /// The nodes' names and texts.
    pub nodes: &'a Nodes,
    /// A benchmark's numeric features, if they stand in for texts.
    pub features: &'a Features,
    /// The text vectors and the nodes' identities.
    pub inputs: Inputs<'a>,
}

/// One forward pass over a view.
pub struct Reading<'a> {
    /// The pass that computes.
    pub pass: Pass,
    /// The graph that it reads.
    pub view: View<'a>,
    /// The seed of neighbour sampling. A node's sample depends on the node and this alone.
    pub seed: u64,
}

/// What a static model is made from.
pub struct Blueprint<'a> {
    /// The prefix of its weights' names.
    pub scope: Scope<'a>,
    /// Its settings.
    pub config: &'a ModelConfig,
    /// The sizes and text statistics of its training graph.
    pub facts: &'a Facts,
    /// The number of classes; `None` for the link task.
    pub classes: Option<usize>,
}

/// The kind of rows that an encoder gives, with their width.
#[derive(Clone, Copy)]
pub enum Output {
    /// Hidden states, for a head with one hidden layer.
    States(usize),
    /// Vectors that were learned without labels, for a linear probe.
    Frozen(usize),
    /// The classes' logits, or vectors whose dot product is a link's logit.
    Final(usize),
}
