//! What a static encoder is made from, reads and gives.

use cross_graph::{Features, Nodes, StaticGraph};
use cross_nn::{Pass, Scope};

use crate::{Facts, Inputs, ModelConfig};

/// The width of an [`Output::Final`] whose dot products score links.
pub(super) const LINK_WIDTH: usize = 16;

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
