//! The CROSS co-encoder, its backbones and the baselines. No I/O.
//!
//! Every [`Model`] answers one question: it scores a [`Batch`] of [`Query`]s, each a source, a
//! [`Past`](cross_graph::Past) and some candidates, without being told which is true. [`build`] makes one from a
//! [`ModelConfig`], which names an [`Entry`] of the [`registry`], and from the [`Facts`] of the training period. A
//! [`Backbone`] is a network that the co-encoder can join after each layer. Text arrives through [`TextVectors`].

mod backbone;
mod baselines;
mod blocks;
mod classifier;
mod co_encoder;
mod config;
mod embedding_cache;
mod evidence;
mod facts;
mod model;
mod nearby;
mod network;
mod reasons;
mod registry;
pub mod statics;
mod temporal;

pub use backbone::{Backbone, Shape};
pub use blocks::TextMap;
pub use classifier::{Classifier, Part};
pub use co_encoder::Fusion;
pub use config::{Bank, ChainTime, Mixing, ModelConfig, TailAblation, TextUse};
pub use embedding_cache::EmbeddingCache;
pub use facts::Facts;
pub use model::{
    AttentionTrace, Batch, Inputs, LlmScorer, Model, NO_ID, Query, State, Stateful, Subject, TextKind, TextVectors,
};
pub use nearby::{Proximity, nearby, top_k};
pub use reasons::Reason;
pub use registry::{Entry, Family, Make, build, build_static, find, register, registry};
