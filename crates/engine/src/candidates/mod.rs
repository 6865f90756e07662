//! The first two stages of a ranking: cheap candidates, and a cheap score that keeps a few hundred of them.
//!
//! The [`Catalogue`] knows which nodes could be chosen at a time, and which are popular. From it and the source's
//! surroundings, a [`CandidateGenerator`] gathers a [`CandidatePool`], which a [`PreRanker`] cuts to a short list.

mod catalogue;
mod generator;
mod likeness;
mod popularity;
mod pre_ranker;

pub use catalogue::Catalogue;
pub use generator::{CandidateGenerator, CandidatePool};
pub(crate) use likeness::NodeTexts;
pub use pre_ranker::PreRanker;
