//! Fitting the heads, all by one loop over lists of candidates.

mod drafts;
mod lists;
mod odds;
mod sources;
mod types;

use std::ops::Range;

use cross_common::Progress;
use cross_data::Dataset;
use cross_graph::{Graph, Time};
pub use lists::{List, Schedule};

use crate::Context;

/// What a head is fitted on. No event after `held_out` is read.
#[derive(Clone)]
pub struct Fitting<'a> {
    /// The dataset, which knows the kinds of its nodes.
    pub dataset: &'a Dataset,
    /// Its graph, as the model reads it.
    pub graph: &'a Graph,
    /// What the feature groups read.
    pub context: Context<'a>,
    /// The events that the link model was not trained on.
    pub held_out: Range<usize>,
    /// The earliest event that may be learned from.
    pub first: usize,
    /// The last time that the link model was trained on.
    pub trained_until: Time,
    /// The seed of the weights and of every draw.
    pub seed: u64,
    /// Where the stages are reported.
    pub progress: &'a dyn Progress,
}
