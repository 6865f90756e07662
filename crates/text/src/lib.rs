//! Summaries by language models, text vectors and their cache.
//!
//! A [`Recipe`] says who summarises each node ([`Writer`]), when ([`Schedule`]) and from what ([`Prompt`]). A
//! [`Summarizer`] applies it to a graph, and pays only for what the [`Cache`] lacks. The writer may be a [`LocalModel`]
//! or a server ([`RemoteSettings`]). A [`VectorStore`] turns texts into [`Vectors`] with an [`Encoder`], whose files come
//! from the [`Hub`]. Long work reports to a [`Progress`]. Every function blocks: the async code stays inside.
//!
//! This summarises a tiny graph without a language model:
//!
//! ```
//! use cross_graph::GraphBuilder;
//! use cross_text::{Budget, Cache, Hub, LoadedModel, Silent, Summarizer, SummarySettings, Writer};
//!
//! let mut builder = GraphBuilder::default();
//! builder.event("ann", "bob", 1.into(), "lunch?");
//! builder.event("cat", "ann", 2.into(), "the report");
//! let graph = builder.build();
//!
//! # let folder = tempfile::tempdir()?;
//! # let migrations = include_dir::include_dir!("$CARGO_MANIFEST_DIR/../../migrations");
//! # let defaults: toml::Table = include_str!("../../../configs/default.toml").parse()?;
//! let cache = Cache::open(&folder.path().join("cache.sqlite"), &migrations)?;
//! let summarizer = Summarizer {
//!     cache: &cache,
//!     hub: Hub::new(true),
//!     device: candle_core::Device::Cpu,
//!     offline: true,
//!     loaded: LoadedModel::default(),
//! };
//! let settings: SummarySettings = defaults["summaries"].clone().try_into()?;
//! let recipe = summarizer.recipe(Writer::Extractive, Budget::All, &settings)?;
//! let (chains, report) = summarizer.write(&graph, &recipe, &Silent)?;
//!
//! assert!(chains.iter().any(|(_, _, text)| text == r#"New topics: "the report". New partners: cat."#));
//! assert_eq!(summarizer.dry_run(&graph, &recipe)?.cached, report.generated);
//! # anyhow::Ok(())
//! ```

#![deny(missing_docs)]

mod cache;
mod encoder;
mod excerpt;
mod hub;
mod json;
mod llm;
mod lock;
mod summaries;
mod usage;

pub use cache::{ANYONE, Cache, CacheErasure, CachedReply, CachedSet, Mark, NotedReply, RowKey, RowOrigin, mark};
pub use cross_common::{Progress, Silent};
pub use encoder::{
    Embedding, EmbeddingServer, Encoder, EncoderSettings, LazyEncoder, Pooling, Precision, VectorStore, Vectors,
};
pub use excerpt::excerpt;
pub use hub::Hub;
pub use llm::{
    LoadedModel, LocalModel, LocalSettings, RemoteSettings, Reply, RequestFields, ServerPreset, is_same_server,
};
pub use summaries::*;
pub use usage::Usage;
