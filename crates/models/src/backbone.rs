//! The trait that every temporal network implements.

use cross_nn::{Joined, Matrix, Result};

use crate::{Batch, Fusion, Stateful, model::no_teacher};

/// A layered network over the graph's structure.
pub trait Backbone: Send + Sync {
    /// A row for each of [`Batch::pairs`]. Calls `fusion` before the first layer, after each one, and at the end.
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined>;

    fn shape(&self) -> Shape;

    /// See [`Model::project`]; `pairs` are its own.
    fn project(&self, _pairs: &Joined) -> Result<Matrix> {
        Err(no_teacher())
    }

    fn stateful(&self) -> Option<&dyn Stateful> {
        None
    }
}

pub struct Shape {
    /// The width of the states that a backbone hands to [`Fusion::mix`].
    pub state: usize,
    /// The width of the rows that it returns.
    pub pair: usize,
    /// How many of their first columns are a node's vector, when it is its own candidate; 0 if none are.
    pub node: usize,
    /// If they start with [z_source ‖ z_candidate], the width of each; else 0.
    pub end: usize,
    /// See [`Model::micro_batch`].
    pub micro_batch: usize,
}

impl Shape {
    /// [z_source ‖ z_candidate], where a node's vector does not depend on the other.
    pub fn of_nodes(width: usize, micro_batch: usize) -> Shape {
        Shape { state: width, pair: 2 * width, node: width, end: width, micro_batch: micro_batch.max(2) }
    }

    /// The same where it does.
    pub fn of_pairs(width: usize, micro_batch: usize) -> Shape {
        Shape { node: 0, ..Shape::of_nodes(width, micro_batch) }
    }
}
