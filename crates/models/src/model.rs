//! What a model is asked, and what it may read.

use std::{any::Any, cell::RefCell};

use cross_graph::{EventId, NodeId, Past, Relation, TextId, lexical::Term};
use cross_nn::{Error, Matrix, Pass, Result, Weight};

use crate::{EmbeddingCache, FeatureModel, NodeCache, Part};

/// A request to score each candidate as the destination of a source's event at `past.now()`.
pub struct Query<'a> {
    /// All that the model may know of the graph.
    pub past: Past<'a>,
    /// The node that the event would come from.
    pub source: NodeId,
    /// The event's type if that is told, and whether the two ends are the other way round.
    pub relation: Relation,
    /// The destinations to score. The model is not told which, if any, is true.
    pub candidates: Vec<NodeId>,
}

impl<'a> Query<'a> {
    /// The query for a source's next event, of any type.
    pub fn new(past: Past<'a>, source: NodeId, candidates: Vec<NodeId>) -> Query<'a> {
        Query { past, source, relation: Relation::default(), candidates }
    }

    /// A query with a node as its own candidate, which is how its vector is asked for.
    pub fn about(node: NodeId, past: Past<'a>) -> Query<'a> {
        Query::new(past, node, vec![node])
    }
}

/// A node as seen at one time.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The node.
    pub node: NodeId,
    /// The graph up to that time.
    pub past: Past<'a>,
}

/// The kind of thing that a text describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TextKind {
    /// A node's own text.
    Node,
    /// An event's text.
    Event,
    /// A summary in a node's chain.
    Summary,
}

/// A store of frozen unit vectors of texts, in steps of 1/32767. The empty text is all zeros.
pub trait TextVectors: Sync {
    /// The width of a vector; 0 for a graph without text.
    fn width(&self) -> usize;

    /// The vector of one text.
    fn vector(&self, kind: TextKind, text: TextId) -> &[i16];

    /// The TF-IDF vector of one text under [`Facts::idf`](crate::Facts::idf). It is empty where there is none.
    fn terms(&self, _: TextKind, _: TextId) -> &[(Term, f32)] {
        &[]
    }

    /// The TF-IDF vector of a node's name.
    fn name_terms(&self, _: NodeId) -> &[(Term, f32)] {
        &[]
    }
}

/// A language model that is asked about links.
pub trait LlmScorer: Sync {
    /// Returns a score for each candidate of each query, in that order.
    fn scores(&self, queries: &[Query]) -> Result<Vec<f32>>;
}

/// The entry in [`Inputs::ids`] of a node that training never saw.
pub const NO_ID: u32 = u32::MAX;

/// What is known about nodes and texts regardless of time.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// The vectors of all texts.
    pub vectors: &'a dyn TextVectors,
    /// Each node's row in a table of learned identities.
    pub ids: &'a [u32],
    /// The language model that a prompted model asks.
    pub llm: Option<&'a dyn LlmScorer>,
}

impl Inputs<'_> {
    /// The node's row in a table of learned identities, if training saw it.
    #[inline]
    pub fn id(&self, node: NodeId) -> Option<u32> {
        self.ids.get(node as usize).copied().filter(|&id| id != NO_ID)
    }
}

/// Queries on one graph, scored in one pass.
pub struct Batch<'a> {
    /// The forward pass that computes the scores.
    pub pass: Pass,
    /// The queries.
    pub queries: &'a [Query<'a>],
    /// The text vectors and the nodes' identities.
    pub inputs: Inputs<'a>,
    /// A [`Stateful`] model's state, as of its last commit before the queries' times.
    pub state: Option<&'a State>,
    /// The index in [`Model::stages`] of the stage that is being fitted. A finished model is given the last.
    pub stage: usize,
    /// Embeddings that earlier batches computed. It is given only while the weights stay fixed.
    pub cache: Option<&'a EmbeddingCache>,
    /// What other batches found out about single nodes. It is given only if all those queries see the same past.
    pub nodes: Option<&'a NodeCache>,
    /// The record of what the last layer attends to. It is given only with a batch of one pair.
    pub trace: Option<&'a AttentionTrace>,
}

/// The events that a model attended to, each with its share of the attention.
pub type AttentionTrace = RefCell<Vec<(EventId, f32)>>;

impl<'a> Batch<'a> {
    /// A batch for the first stage, without a state, a cache or a trace.
    pub fn new(pass: Pass, queries: &'a [Query<'a>], inputs: Inputs<'a>) -> Batch<'a> {
        Batch { pass, queries, inputs, state: None, stage: 0, cache: None, nodes: None, trace: None }
    }

    /// The model's state in its own type. It is an error if the batch has none, or another model's.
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

    /// The index of the query that each of [`Batch::pairs`] belongs to.
    pub fn owners(&self) -> impl Iterator<Item = u32> {
        self.queries.iter().zip(0..).flat_map(|(query, index)| std::iter::repeat_n(index, query.candidates.len()))
    }
}

/// One kind of evidence, and its part in a score.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    /// The kind of evidence, in words for a person.
    pub name: &'static str,
    /// The logits that it adds to the score.
    pub effect: f32,
    /// The feature group that it comes from, and its index among that group's kinds.
    pub origin: Option<(&'static str, usize)>,
}

/// A temporal link predictor. Only [`Model::score`] is required.
pub trait Model: Send + Sync {
    /// Returns a logit for each of [`Batch::pairs`], `[pairs, 1]`.
    fn score(&self, batch: &Batch) -> Result<Matrix>;

    /// The rough number of candidates that fill a core's cache. It affects speed only.
    fn micro_batch(&self) -> usize {
        1024
    }

    /// The names of the parts that are fitted one after another.
    fn stages(&self) -> &[&'static str] {
        &["model"]
    }

    /// Returns a vector for each query's source, or `None` if the model has no node vectors.
    ///
    /// The queries must come from [`Query::about`].
    fn embed(&self, _: &Batch) -> Result<Option<Matrix>> {
        Ok(None)
    }

    /// The number of columns of [`Model::represent`]; `None` for a model that has scores and nothing else.
    fn width_of(&self, _: Part) -> Option<usize> {
        None
    }

    /// Returns a classifier's input for each of [`Batch::pairs`].
    fn represent(&self, _: &Batch, _: Part) -> Result<Matrix> {
        Err(Error::msg("this model has no vectors to classify"))
    }

    /// Returns each pair in the space of the text vectors, for a model with a teacher.
    fn project(&self, _: &Batch) -> Result<Matrix> {
        Err(no_teacher())
    }

    /// The one weight of a model that is not trained, and the values that validation chooses it from.
    fn choices(&self) -> Option<(&Weight, &[f32])> {
        None
    }

    /// Whether the model learns to read the type of a query's [relation](Query::relation).
    fn reads_type(&self) -> bool {
        false
    }

    /// Whether the model counts events up to the very last, where its published form lags by a batch.
    fn counts_exactly(&self) -> bool {
        false
    }

    /// Returns what sets the first candidate's score apart from the mean of the others, in a batch of one query.
    fn reasons(&self, _: &Batch) -> Result<Vec<Reason>> {
        Ok(Vec::new())
    }

    /// The model as a [`FeatureModel`], if it is nothing else.
    fn feature_model(&self) -> Option<&dyn FeatureModel> {
        None
    }

    /// The model as a [`Stateful`] one, if it keeps a state.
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

/// A model that keeps a state, such as TGN's memory, and updates it as events go by. Scoring never changes it.
pub trait Stateful {
    /// The number of events between two commits. A commit is extended to the end of a timestamp.
    fn commit_every(&self) -> usize;

    /// The state before any event.
    fn start(&self) -> State;

    /// Updates the state with the events of `past` from index `first` on.
    fn commit(&self, state: &mut State, pass: &Pass, inputs: Inputs, past: Past, first: usize) -> Result<()>;
}
