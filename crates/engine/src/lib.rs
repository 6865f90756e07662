//! Configs, workspaces, saved runs, and the engine that answers from them.
//!
//! A [`Workspace`] finds datasets, holds the cache and resolves a [`Config`]. A [`Run`] is a trained model's folder.
//! Whether it is trained, tested or asked, a model is reached through a [`Scorer`] on a [`PreparedGraph`]: a graph with
//! its summaries and text vectors. An [`Engine`] keeps a run and its history in memory, observes new events, and ranks
//! and explains links in the terms of a user's data.
//!
//! A workspace needs the embedded configs and prompts, so programs get theirs from `cross::workspace`, whose crate has
//! an example from a file to a prediction. This one only describes a question:
//!
//! ```
//! use cross_engine::RankOptions;
//!
//! let options = RankOptions { new_only: true, ..RankOptions::top(5) };
//! assert!(options.top == 5 && !options.exhaustive);
//! ```

#![deny(missing_docs)]

mod config;
mod dataset_use;
mod erase;
pub mod files;
mod permit;
mod run;
mod scoring;
mod serving;
mod text;
mod workspace;

pub use config::*;
pub use erase::{Erased, Erasure, forget, remove_dataset, trace_earlier_rows};
pub use permit::ServerPermit;
pub use run::*;
pub use scoring::*;
pub use serving::*;
pub use text::*;
pub use workspace::{QUICK_FITS, Workspace};
