//! Summaries by language models, text vectors and their cache.
//!
//! A [`Recipe`] says who summarises each node ([`Writer`]), when ([`Schedule`]) and from what ([`Prompt`]). A
//! [`Summarizer`] applies it to a graph, and pays only for what the [`Cache`] lacks. Long work reports to a
//! [`Progress`]. Every function blocks: the async code stays inside.

mod cache;
mod encoder;
mod excerpt;
mod hub;
mod json;
mod llm;
mod lock;
mod summaries;
mod usage;

pub use cache::Cache;
pub use cross_common::{Progress, Silent};
pub use encoder::{EmbeddingServer, Encoder, EncoderSettings, LazyEncoder, Pooling, VectorStore, Vectors};
pub use excerpt::excerpt;
pub use hub::Hub;
pub use llm::{LoadedModel, LocalModel, LocalSettings, RemoteSettings, Reply, RequestFields, ServerPreset};
pub use sqlx::migrate::Migrator;
pub use summaries::*;
pub use usage::Usage;
