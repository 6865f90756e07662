//! TGAT: Xu et al., *Inductive Representation Learning on Temporal Graphs* (2020).

use cross_nn::{Joined, Result, Scope};

use super::attention_stack::AttentionStack;
use crate::{Backbone, Batch, Facts, Fusion, ModelConfig, Shape};

/// Layers of attention over past neighbours, without a memory.
pub struct Tgat(AttentionStack);

impl Tgat {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<Tgat> {
        AttentionStack::new(scope, config, facts).map(Tgat)
    }
}

impl Backbone for Tgat {
    /// Returns [z_source ‖ z_candidate], `[pairs, 2 × width]`.
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined> {
        self.0.encode(batch, fusion, |_| Ok(None))
    }

    fn shape(&self) -> Shape {
        self.0.shape()
    }
}
