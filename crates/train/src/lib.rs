//! Protocols, metrics, the training loop and run folders.
//!
//! A [`Workspace`] finds datasets, holds the cache and resolves a [`Config`].

mod config;
mod resources;
mod summaries;
mod vectors;
mod workspace;

pub use config::Config;
pub use resources::{Resource, Resources, Shelf};
pub use summaries::default_training;
pub use workspace::Workspace;
