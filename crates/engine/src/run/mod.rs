//! A saved run: its folder, and scoring with it.

mod audit;
mod classifier_head;
mod folder;
mod forgotten;
mod lock;
mod manifest;
mod metadata;
mod provenance;
mod static_graph;
mod static_prompts;
mod static_scorer;
mod trained;

pub use audit::{Audit, Audited, Check, audit};
pub use classifier_head::ClassifierHead;
pub use folder::{BACKTEST, CONFIG, METRICS, restore_replies, run_files};
pub(crate) use forgotten::Forgotten;
pub use lock::{Destination, RunLock};
pub use manifest::{Manifest, Refit};
pub use metadata::RunMetadata;
pub use provenance::{Lineage, Provenance};
pub use static_graph::PreparedStaticGraph;
pub use static_scorer::{StaticScorer, distinct_nodes};
pub(crate) use static_scorer::{embed, score};
pub use trained::{Network, Run};
