//! A model on a graph: the graph as the model reads it, and the one path by which the model is asked.

mod drafts;
mod prepared_graph;
mod scorer;

pub use drafts::DraftScorer;
pub use prepared_graph::{PreparedGraph, identities};
pub use scorer::{ModelState, Scorer};
