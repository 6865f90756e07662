//! The temporal networks, one a file. Each implements [`Backbone`](crate::Backbone) and shares one scoring head.
//!
//! The registry says which of them the co-encoder can join.
//!
//! # Tensor shapes
//!
//! A shape is written `[rows, columns]`. Batches are ragged: sequences lie end to end, and ranges say where each is.
//!
//! | Name | Counts |
//! |---|---|
//! | `pairs` | the (source, candidate) pairs of a batch |
//! | `ends` | `2 × pairs`: each pair's source, then its candidate |
//! | `subjects` | the (node, time)s that are embedded, often the distinct ends |
//! | `links` | the recent events of all subjects |
//! | `slots` | the items of all sequences: the links, and in some models each subject itself |
//! | `width`, `time_width`, `channel_width`, `neighbours` | the [`ModelConfig`](crate::ModelConfig) keys of those names |

mod attention_stack;
mod cawn;
mod craft;
mod dygformer;
mod dyrep;
mod freedyg;
mod graphmixer;
mod jodie;
mod lkd4dytag;
mod message_passing;
mod pint;
mod tcl;
mod tgat;
mod tgn;
mod tpnet;

pub use cawn::Cawn;
pub use craft::Craft;
pub use dygformer::DyGFormer;
pub use dyrep::DyRep;
pub use freedyg::FreeDyG;
pub use graphmixer::GraphMixer;
pub use jodie::Jodie;
pub use lkd4dytag::Lkd4DyTag;
pub use message_passing::MessagePassing;
pub use pint::Pint;
pub use tcl::Tcl;
pub use tgat::Tgat;
pub use tgn::Tgn;
pub use tpnet::TpNet;
