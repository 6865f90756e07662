//! Models of graphs without time: those of TEG-DB, Tail-GNN, and its baselines.
//!
//! A [`StaticEncoder`] turns nodes into rows, from a [`View`] that holds only the edges which carry messages. A
//! [`StaticNetwork`] gives it the head that its task needs.

pub(crate) mod embeddings;
mod encoder;
mod inputs;
mod network;
mod sample;
pub(crate) mod tail;
pub(crate) mod teg;

pub use encoder::{Blueprint, Output, Reading, View};
pub use network::{Goal, StaticEncoder, StaticNetwork, StaticStep};
