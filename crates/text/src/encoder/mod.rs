//! Text vectors from a frozen BERT-family encoder.
//!
//! An [`Encoder`] turns texts into unit vectors. A [`VectorStore`] puts the cache in front of it, and hands out the
//! vectors of a whole table of texts as memory-mapped [`Vectors`].

mod checkpoint;
mod lazy;
mod model;
mod padded;
mod products;
mod ragged;
mod served_models;
mod server;
mod settings;
mod store;
mod table;
mod tokens;
mod trace;

pub use checkpoint::Pooling;
pub use lazy::LazyEncoder;
pub use model::Encoder;
pub use server::EmbeddingServer;
pub use settings::{EncoderSettings, Precision};
pub use store::VectorStore;
pub use table::Vectors;
pub use trace::Embedding;
