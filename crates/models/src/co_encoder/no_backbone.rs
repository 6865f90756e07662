//! What stands in for the backbone when the chains are read alone.

use cross_nn::{Joined, Result};

use crate::{Backbone, Batch, Fusion, ModelConfig, Shape, blocks::Ends};

/// A backbone without weights, whose states are all zero.
pub struct NoBackbone {
    width: usize,
    layers: usize,
}

impl NoBackbone {
    pub fn new(config: &ModelConfig) -> NoBackbone {
        NoBackbone { width: config.width, layers: config.layers }
    }
}

impl Backbone for NoBackbone {
    fn encode(&self, batch: &Batch, fusion: &mut Fusion) -> Result<Joined> {
        let ends = Ends::of(batch);
        fusion.start(batch, &ends.subjects)?;
        let states = batch.pass.filled(0.0, ends.subjects.len(), self.width)?;
        for _ in 0..self.layers {
            fusion.mix(&states)?;
        }
        ends.join(&fusion.finish(&states)?)
    }

    fn shape(&self) -> Shape {
        Shape::of_nodes(self.width, 512)
    }
}
