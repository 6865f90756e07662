//! Many runs as one table.
//!
//! A [`Grid`] names models, settings, datasets and seeds. A [`Study`] is its [`Cell`]s in a folder, and running it gives
//! [`Outcomes`]. An [`Overview`] is what a report shows of any finished runs.

mod ablation;
mod charts;
mod figures;
mod finished;
mod grid;
mod overview;
mod prompt_eval;
mod runner;

pub use ablation::{Ablation, NewNodes, Variant, ablate, check_ablation};
pub use figures::{Figure, Outcomes};
pub use grid::{Cell, Grid};
pub use overview::Overview;
pub use prompt_eval::{PromptEval, PromptScore};
pub use runner::{Shard, Study};
