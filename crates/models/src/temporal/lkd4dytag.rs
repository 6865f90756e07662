//! LKD4DyTAG: Roy et al., *LLM-driven Knowledge Distillation for Dynamic Text-Attributed Graphs* (2025), reconstructed.
//!
//! This is the student. Training pulls [`Backbone::project`] towards the teacher, which scoring never needs. The
//! paper's teacher is an LLM; here it is the run's text encoder.

use cross_nn::{Activation, Blend, Joined, Matrix, Result, Scope, layers::Linear};

use crate::{
    Backbone, Batch, Facts, Fusion, ModelConfig, Shape, TextKind,
    blocks::{Ends, EventReader, Hop, Seen, TextMap, encode_ages, pass_messages},
};

/// Layers of mean aggregation over a node's latest events.
pub struct Lkd4DyTag {
    nodes: TextMap,
    events: EventReader,
    layers: Vec<Linear>,
    projection: Linear,
    config: ModelConfig,
}

impl Lkd4DyTag {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<Lkd4DyTag> {
        let width = config.width;
        let layer = |layer| Linear::new(&scope.at(layer), 3 * width + config.time_width, width);
        Ok(Lkd4DyTag {
            nodes: TextMap::new(&scope.at("nodes"), facts, width)?,
            events: EventReader::new(scope, config, facts)?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
            projection: Linear::new(&scope.at("projection"), width, facts.text_width().max(1))?,
            config: config.clone(),
        })
    }

    /// Runs one layer, giving `[subjects, width]`. The mean is taken before the linear map, which then costs one row.
    fn layer(&self, batch: &Batch, hop: Hop) -> Result<Matrix> {
        let mean = |table: &Matrix, rows: &[u32]| {
            let mut means = Blend::default();
            for set in hop.sets {
                means.push(rows[set.clone()].iter().map(|&row| (row, 1.0 / set.len() as f32)));
            }
            table.blend(&means)
        };
        let (texts, text_rows) =
            self.events.texts.forward(&batch.pass, batch.inputs, TextKind::Event, hop.texts.iter().copied())?;
        let (ages, age_rows) = encode_ages(&self.events.time, &batch.pass, hop.ages.iter().copied())?;
        let parts = [hop.own, &mean(hop.partners, hop.rows)?, &mean(&texts, &text_rows)?, &mean(&ages, &age_rows)?];
        self.layers[hop.layer].forward(&Matrix::join(&parts)?)?.activate_and_drop(Activation::Relu)
    }
}

impl Backbone for Lkd4DyTag {
    /// Returns z_source ⊙ z_candidate, `[pairs, width]`.
    fn encode(&self, batch: &Batch, _: &mut Fusion) -> Result<Joined> {
        let ends = Ends::of(batch);
        let z = pass_messages(batch, &ends, &self.config, Seen::Now, &self.nodes, |hop| self.layer(batch, hop))?;
        Ok(z.gather(ends.side(0))?.multiply(&z.gather(ends.side(1))?)?.into())
    }

    fn shape(&self) -> Shape {
        Shape { pair: self.config.width, end: 0, ..Shape::of_pairs(self.config.width, self.config.tree_batch()) }
    }

    fn project(&self, pairs: &Joined) -> Result<Matrix> {
        self.projection.forward_joined(pairs)
    }
}
