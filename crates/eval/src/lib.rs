//! How a model is measured: protocols, splits, negatives and metrics. It knows no model.
//!
//! A [`Protocol`] cuts a dataset into a [`Split`]. Its [`Evaluator`] makes fixed [`EvalSet`]s of [`Request`]s, with
//! negatives from a [`NegativeSampler`], and turns the scores of any [`LinkScorer`] into [`Metrics`]. A static graph is
//! cut by [`EdgeRoles`] instead.
//!
//! ```
//! use cross_common::Silent;
//! use cross_eval::{EvalSet, LinkScorer, Request};
//!
//! /// Cannot tell destinations apart.
//! struct Constant;
//!
//! impl LinkScorer for Constant {
//!     fn score(&mut self, requests: &[Request]) -> anyhow::Result<Vec<Vec<f32>>> {
//!         Ok(requests.iter().map(|request| vec![0.0; request.candidates.len()]).collect())
//!     }
//!
//!     fn was_trained_on(&self, _: u32) -> bool {
//!         true
//!     }
//! }
//!
//! let demo = cross_data::Library::new(".cross".as_ref(), None).open("demo")?;
//! let (metrics, _) = EvalSet::new(&demo, 2000..3000, Some(50), 2).evaluate(&mut Constant, "Testing", &Silent)?;
//! // A tie with two negatives is the second rank of three.
//! assert_eq!(metrics.all.mrr, 0.5);
//! # anyhow::Ok(())
//! ```

#![deny(missing_docs)]

mod eval_set;
mod evaluator;
mod history_cutoff;
mod label_set;
mod metrics;
mod negatives;
mod protocol;
mod request;
mod sample;
mod static_split;
mod target;
mod task;

pub use cross_data::Split;
pub use eval_set::EvalSet;
pub use evaluator::{Evaluator, LinkEvaluation};
pub use history_cutoff::{Cuts, HistoryCutoff};
pub use label_set::LabelSet;
pub use metrics::*;
pub use negatives::{Drawn, NegativeSampler};
pub use protocol::{HiddenAmong, History, Protocol, Sampler, Scored, SplitBy};
pub use request::{CANDIDATES_AT_ONCE, LinkScorer, Request};
pub use sample::{late_sample, sample};
pub use static_split::{EdgeRoles, LabelledNode, Role};
pub use target::{Asking, Target};
pub use task::Task;
