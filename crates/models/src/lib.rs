//! The CROSS co-encoder, its backbones and the baselines. No I/O.
//!
//! Every [`Model`] answers one question: it scores a [`Batch`] of [`Query`]s, each a source, a
//! [`Past`](cross_graph::Past) and some candidates, without being told which is true. [`build`] makes one from a
//! [`ModelConfig`], which names an [`Entry`] of the [`registry`], and from the [`Facts`] of the training period. A
//! [`Backbone`] is a network that the co-encoder can join after each layer. Text arrives through [`TextVectors`].
//!
//! ```
//! use cross_graph::{GraphBuilder, TextId};
//! use cross_models::{Batch, Facts, Inputs, ModelConfig, Query, TextKind, TextVectors, build};
//! use cross_nn::{Device, Pass, Weights};
//!
//! struct NoText;
//!
//! impl TextVectors for NoText {
//!     fn width(&self) -> usize {
//!         0
//!     }
//!
//!     fn vector(&self, _: TextKind, _: TextId) -> &[i16] {
//!         &[]
//!     }
//! }
//!
//! let mut builder = GraphBuilder::default();
//! let [ann, bob, cy] = ["ann", "bob", "cy"].map(|name| builder.node(name, ""));
//! builder.event("ann", "bob", 1.into(), "");
//! builder.event("ann", "cy", 5.into(), "");
//! let graph = builder.build();
//! let past = graph.before(5.into());
//!
//! // A program gets its config from a workspace.
//! # let config: ModelConfig = serde_json::from_str(include_str!("../tests/fixtures/config.json"))?;
//! let config = ModelConfig { name: "edgebank".into(), ..config };
//! let model = build(&config, &Facts::learn(past, &NoText, 3), &Weights::new(0, &Device::Cpu), Default::default())?;
//!
//! let queries = [Query::new(past, ann, vec![bob, cy])];
//! let inputs = Inputs { vectors: &NoText, ids: &[0, 1, 2], llm: None };
//! let scores = model.score(&Batch::new(Pass::inference(&Device::Cpu), &queries, inputs))?;
//! assert_eq!(scores.to_vec()?, [1.0, 0.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(missing_docs)]

mod backbone;
mod baselines;
mod blocks;
mod classifier;
mod co_encoder;
mod config;
mod embedding_cache;
mod facts;
mod model;
mod network;
mod node_cache;
mod records;
mod registry;
mod shapley;
pub mod statics;
mod temporal;

pub use backbone::{Backbone, Shape};
pub use blocks::{Adder, CONTEXTS, Distinct, Tally, TextMap, Transitions, Visits, amount, share};
pub use classifier::{Classifier, Part};
pub use co_encoder::Fusion;
pub use config::{Architecture, Bank, ChainTime, Comparison, Mixing, ModelConfig, TailAblation, TextUse};
pub use embedding_cache::EmbeddingCache;
pub use facts::{Centre, Facts};
pub use model::{
    AttentionTrace, Batch, Inputs, LlmScorer, Model, NO_ID, Query, Reason, State, Stateful, Subject, TextKind,
    TextVectors,
};
pub use network::{FeatureModel, FeatureModels};
pub use node_cache::{Facets, NodeCache, NodeFacet};
pub use records::{COMMON_TYPES, ColumnScale, RecordFacts};
pub use registry::{Entry, Family, Make, build, build_static, find, register, registry};
pub use shapley::shapley;
