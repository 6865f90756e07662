//! What a model is asked, and what it may read.

use std::{any::Any, cell::RefCell};

use cross_graph::{EventId, NodeId, Past, TextId};
use cross_nn::{Error, Matrix, Pass, Result, Weight};

use crate::{EmbeddingCache, Part, Reason};

/// How likely is it that `source` goes to each of `candidates` at `past.now()`?
pub struct Query<'a> {
    pub past: Past<'a>,
    pub source: NodeId,
    pub candidates: Vec<NodeId>,
}

impl<'a> Query<'a> {
    /// A node as its own candidate, which is how its vector is asked for.
    pub fn about(node: NodeId, past: Past<'a>) -> Query<'a> {
        Query { past, source: node, candidates: vec![node] }
    }
}

/// A node as seen at `past.now()`.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub node: NodeId,
    pub past: Past<'a>,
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

/// A language model that is asked about links.
pub trait LlmScorer: Sync {
    /// A score for each candidate of each query, end to end.
    fn scores(&self, queries: &[Query]) -> Result<Vec<f32>>;
}

/// Marks a node that training never saw in [`Inputs::ids`].
pub const NO_ID: u32 = u32::MAX;

/// What is known about nodes and texts regardless of time.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub vectors: &'a dyn TextVectors,
    /// Each node's row in a table of learned identities.
    pub ids: &'a [u32],
    pub llm: Option<&'a dyn LlmScorer>,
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
    pub cache: Option<&'a EmbeddingCache>,
    /// Given only with a batch of one pair: where the last layer writes down the events that it attends to.
    pub trace: Option<&'a AttentionTrace>,
}

/// Events, each with the share of attention that it got.
pub type AttentionTrace = RefCell<Vec<(EventId, f32)>>;

impl<'a> Batch<'a> {
    /// For the first stage of a model without a state.
    pub fn new(pass: Pass, queries: &'a [Query<'a>], inputs: Inputs<'a>) -> Batch<'a> {
        Batch { pass, queries, inputs, state: None, stage: 0, cache: None, trace: None }
    }

    pub fn state<T: Any>(&self) -> Result<&'a T> {
        self.state.and_then(|state| state.value.downcast_ref()).ok_or_else(foreign_state)
    }

    /// The source and then the candidate of each of [`Batch::pairs`].
    pub fn ends(&self) -> Vec<Subject<'a>> {
        self.pairs()
            .flat_map(|(query, other)| [query.source, other].map(|node| Subject { node, past: query.past }))
            .collect()
    }

    /// Every (query, candidate), in the order of the scores.
    pub fn pairs(&self) -> impl Iterator<Item = (&'a Query<'a>, NodeId)> + Clone + use<'a> {
        self.queries.iter().flat_map(|query| query.candidates.iter().map(move |&candidate| (query, candidate)))
    }

    /// For each of [`Batch::pairs`], the place of its query.
    pub fn owners(&self) -> impl Iterator<Item = u32> {
        self.queries.iter().zip(0..).flat_map(|(query, index)| std::iter::repeat_n(index, query.candidates.len()))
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

    /// The columns of [`Model::represent`]; `None` for a model that has scores and nothing else.
    fn width_of(&self, _: Part) -> Option<usize> {
        None
    }

    /// What a classifier reads of each of [`Batch::pairs`].
    fn represent(&self, _: &Batch, _: Part) -> Result<Matrix> {
        Err(Error::msg("this model has no vectors to classify"))
    }

    /// For a model with a teacher: each pair in the space of the text vectors.
    fn project(&self, _: &Batch) -> Result<Matrix> {
        Err(no_teacher())
    }

    /// For a model that is not trained: its one weight, and the values that validation chooses it from.
    fn choices(&self) -> Option<(&Weight, &[f32])> {
        None
    }

    /// Whether it counts events up to the very last, where its published form lags by a batch.
    fn counts_exactly(&self) -> bool {
        false
    }

    /// For a batch of one query: what sets its first candidate's score apart from the mean of the others.
    fn reasons(&self, _: &Batch) -> Result<Vec<Reason>> {
        Ok(Vec::new())
    }

    fn stateful(&self) -> Option<&dyn Stateful> {
        None
    }
}

/// What a [`Stateful`] model has made of the stream, in a type of its own.
pub struct State {
    value: Box<dyn Any + Send + Sync>,
    copy: fn(&State) -> State,
}

impl State {
    /// Wraps a model's own state. It is copied when a query needs a later commit than the one that is shared.
    pub fn new<T: Any + Clone + Send + Sync>(value: T) -> State {
        let copy = |state: &State| State::new(state.value.downcast_ref::<T>().expect("a state keeps its type").clone());
        State { value: Box::new(value), copy }
    }

    /// The state in the type that it was made with.
    pub fn get_mut<T: Any>(&mut self) -> Result<&mut T> {
        self.value.downcast_mut().ok_or_else(foreign_state)
    }
}

impl Clone for State {
    fn clone(&self) -> State {
        (self.copy)(self)
    }
}

fn foreign_state() -> Error {
    Error::msg("a model needs the state that it started")
}

pub(crate) fn no_teacher() -> Error {
    Error::msg("this model has no teacher")
}

/// A model that digests the stream as it goes by. Scoring never changes its state.
pub trait Stateful {
    /// State is committed after this many events, extended to the end of a timestamp.
    fn commit_every(&self) -> usize;

    fn start(&self) -> State;

    /// Takes in the events of `past` from `first` on.
    fn commit(&self, state: &mut State, pass: &Pass, inputs: Inputs, past: Past, first: usize) -> Result<()>;
}
