//! A saved run: its folder, and scoring with it.

mod audit;
mod audited;
mod audited_forecast;
mod classifier_head;
mod folder;
mod lock;
mod manifest;
mod metadata;
mod preparation;
mod provenance;
mod record;
mod static_graph;
mod static_prompts;
mod static_scorer;
mod trained;

pub use audit::{Audit, Audited, Check, audit};
pub use classifier_head::ClassifierHead;
pub use folder::{BACKTEST, CONFIG, HISTORY, METRICS, restore_replies, run_files};
pub(crate) use folder::{MANIFEST, STAGING, saved_replies};
pub use lock::{Destination, RunLock};
pub use manifest::{Manifest, Refit};
pub use metadata::RunMetadata;
pub use provenance::{Lineage, Provenance};
pub(crate) use record::{RunRecord, saw_node};
pub use static_graph::PreparedStaticGraph;
pub use static_scorer::{StaticScorer, distinct_nodes};
pub(crate) use static_scorer::{embed, score};
pub use trained::{Network, Run};
