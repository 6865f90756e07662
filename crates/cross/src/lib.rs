//! Leak-free learning on temporal text-attributed graphs. All that the `cross` command does, a program can do here.
//!
//! Start from [`workspace`]: a [`Workspace`] finds datasets, holds the cache and resolves a [`Config`]. The modules
//! are the crates that the work is divided among, from [`graph`] at the bottom to [`train`] at the top.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! let workspace = cross::workspace(folder.path());
//! let config = workspace.config(&[], &["summaries.llm=extractive".into()])?;
//! assert_eq!(config.summaries.llm.as_deref(), Some("extractive"));
//! # anyhow::Ok(())
//! ```

#![deny(missing_docs)]

use std::path::PathBuf;

pub use cross_common as common;
pub use cross_data as data;
pub use cross_engine as engine;
pub use cross_engine::{Config, Engine, Resources, Workspace};
pub use cross_eval as eval;
pub use cross_graph as graph;
pub use cross_models as models;
pub use cross_nn as nn;
pub use cross_ranker as ranker;
pub use cross_report as report;
#[cfg(feature = "server")]
pub use cross_server as server;
pub use cross_text as text;
pub use cross_train as train;
use include_dir::include_dir;

/// The configs, prompts and cache schema, compiled in so that the binary works from any folder.
pub static RESOURCES: Resources = Resources {
    configs: include_dir!("$CARGO_MANIFEST_DIR/configs"),
    prompts: include_dir!("$CARGO_MANIFEST_DIR/prompts"),
    migrations: include_dir!("$CARGO_MANIFEST_DIR/migrations"),
};

/// The workspace in the folder `home`, which is created when something is first stored there.
pub fn workspace(home: impl Into<PathBuf>) -> Workspace {
    Workspace::new(home, &RESOURCES)
}
