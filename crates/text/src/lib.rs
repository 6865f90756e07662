//! Summaries by language models, text vectors and their cache.
//!
//! A [`Recipe`] says who summarises each node ([`Writer`]), when ([`Schedule`]) and from what ([`Prompt`]). A
//! [`Summarizer`] applies it to a graph, and pays only for what the [`Cache`] lacks. Long work reports to a
//! [`Progress`]. Every function blocks: the async code stays inside.

mod cache;
mod encoder;
mod hub;
pub mod local;
mod progress;
mod reply;
mod summaries;
mod wrong_call;

pub use cache::Cache;
pub use encoder::{Encoder, EncoderSettings, Pooling, VectorStore, Vectors};
pub use hub::Hub;
pub use progress::{Progress, Silent};
pub use reply::Reply;
pub use sqlx::migrate::Migrator;
pub use summaries::*;
pub use wrong_call::WrongCall;
