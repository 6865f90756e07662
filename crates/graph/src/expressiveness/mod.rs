//! What temporal message passing can tell apart: Wałęga and Rawson, *Expressive Power of Temporal Message Passing* (2025).
//!
//! [`Snapshots`] are a temporal graph in the paper's sense. A [`Refinement`] colours the knowledge graph of one [`Family`]
//! of models, which bounds what they can separate. [`Isomorphism`] decides what is really the same.

mod isomorphism;
mod refinement;
mod snapshots;

pub use isomorphism::Isomorphism;
pub use refinement::{Family, Refinement};
pub use snapshots::{Refusal, Snapshots, Stamped};
