//! What a model is asked, and what it may read.

use std::{any::Any, cell::RefCell};

use cross_graph::{EventId, NodeId, Past, TextId};
use cross_nn::{Joined, Matrix, Pass, Result};

use crate::{Fusion, Memo, Reason};

/// How likely is it that `source` goes to each of `candidates` at `past.now()`?
pub struct Query<'a> {
    pub past: Past<'a>,
    pub source: NodeId,
    pub candidates: Vec<NodeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextKind {
    Node,
    Event,
    Summary,
}

/// Frozen unit vectors of texts, in steps of 1/32767. The empty text is all zeros.
pub trait TextVectors: Sync {
    /// 0 for a graph without text.
    fn width(&self) -> usize;

    fn vector(&self, kind: TextKind, text: TextId) -> &[i16];
}

/// Marks a node that training never saw in [`Inputs::ids`].
pub const NO_ID: u32 = u32::MAX;

/// What is known about nodes and texts regardless of time.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub vectors: &'a dyn TextVectors,
    /// Each node's row in a table of learned identities.
    pub ids: &'a [u32],
}

/// Queries on one graph, scored in one pass.
pub struct Batch<'a> {
    pub pass: Pass,
    pub queries: &'a [Query<'a>],
    pub inputs: Inputs<'a>,
    /// For a [`Stateful`] model, its last commit before the queries' times.
    pub state: Option<&'a State>,
    /// Which of [`Model::stages`] is being fitted. A finished model is asked with the last.
    pub stage: usize,
    /// Given only where the weights stay as they are.
    pub memo: Option<&'a Memo>,
    /// Given only with a batch of one pair: where the last layer writes down the events that it attends to.
    pub watch: Option<&'a Watch>,
}

/// Events, each with the share of attention that it got.
pub type Watch = RefCell<Vec<(EventId, f32)>>;

impl<'a> Batch<'a> {
    /// Every (query, candidate), in the order of the scores.
    pub fn pairs(&self) -> impl Iterator<Item = (&'a Query<'a>, NodeId)> + Clone + use<'a> {
        self.queries.iter().flat_map(|query| query.candidates.iter().map(move |&candidate| (query, candidate)))
    }

    /// For each of [`Batch::pairs`], the place of its query.
    pub fn owners(&self) -> impl Iterator<Item = u32> {
        self.queries.iter().zip(0..).flat_map(|(query, place)| std::iter::repeat_n(place, query.candidates.len()))
    }
}

pub trait Model: Send + Sync {
    /// One column of logits, a row for each of [`Batch::pairs`].
    fn score(&self, batch: &Batch) -> Result<Matrix>;

    /// About how many candidates fill a core's cache. It affects speed only.
    fn micro_batch(&self) -> usize {
        1024
    }

    /// The names of the parts that are fitted one after another.
    fn stages(&self) -> &[&'static str] {
        &["model"]
    }

    /// A vector for each query's source, whose only candidate must be itself. `None` if the model has no such vectors.
    fn embed(&self, _: &Batch) -> Result<Option<Matrix>> {
        Ok(None)
    }

    /// For a batch of one query: what sets its first candidate's score apart from the mean of the others.
    fn reasons(&self, _: &Batch) -> Result<Vec<Reason>> {
        Ok(Vec::new())
    }

    fn stateful(&self) -> Option<&dyn Stateful> {
        None
    }
}

/// A layered network over the graph's structure.
pub trait Backbone: Send + Sync {
    /// A row for each of [`Batch::pairs`]. Calls `fusion` before the first layer, after each one, and at the end.
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined>;

    fn shape(&self) -> Shape;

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
    /// See [`Model::micro_batch`].
    pub micro_batch: usize,
}

pub type State = Box<dyn Any + Send + Sync>;

/// A model that digests the stream as it goes by. Scoring never changes its state.
pub trait Stateful {
    /// State is committed after this many events, extended to the end of a timestamp.
    fn commit_every(&self) -> usize;

    fn start(&self) -> State;

    /// Takes in the events of `past` from `first` on.
    fn commit(&self, state: &mut State, pass: &Pass, inputs: Inputs, past: Past, first: usize) -> Result<()>;
}
