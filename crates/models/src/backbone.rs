//! The trait that every temporal network implements.

use cross_nn::{Joined, Matrix, Result};

use crate::{Batch, Fusion, Stateful, model::no_teacher};

/// A layered network that turns each pair into a row, which a shared head then scores.
pub trait Backbone: Send + Sync {
    /// Returns a row for each of [`Batch::pairs`], `[pairs, shape().pair]`.
    ///
    /// A network that the co-encoder can join calls `fusion` before its first layer, after each layer, and at the end.
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined>;

    /// The widths of its states and outputs.
    fn shape(&self) -> Shape;

    /// Maps the output of [`Backbone::encode`] into the space of the text vectors, for a model with a teacher.
    fn project(&self, _pairs: &Joined) -> Result<Matrix> {
        Err(no_teacher())
    }

    /// The network as a [`Stateful`] one, if it keeps a state.
    fn stateful(&self) -> Option<&dyn Stateful> {
        None
    }
}

/// The widths of a backbone's states and outputs.
pub struct Shape {
    /// The width of the states that a backbone hands to [`Fusion::mix`].
    pub state: usize,
    /// The width of the rows that [`Backbone::encode`] returns.
    pub pair: usize,
    /// The number of leading columns that are a node's vector when it is its own candidate; 0 if it has none.
    pub node: usize,
    /// The width of z_source and of z_candidate, if a row starts with those two; otherwise 0.
    pub end: usize,
    /// The backbone's [`Model::micro_batch`](crate::Model::micro_batch).
    pub micro_batch: usize,
}

impl Shape {
    /// The shape of rows [z_source ‖ z_candidate] in which each node's vector does not depend on the other node.
    pub fn of_nodes(width: usize, micro_batch: usize) -> Shape {
        Shape { state: width, pair: 2 * width, node: width, end: width, micro_batch: micro_batch.max(2) }
    }

    /// The shape of rows [z_source ‖ z_candidate] in which each node's vector depends on the other node too.
    pub fn of_pairs(width: usize, micro_batch: usize) -> Shape {
        Shape { node: 0, ..Shape::of_nodes(width, micro_batch) }
    }
}
