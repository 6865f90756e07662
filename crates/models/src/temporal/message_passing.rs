//! Global and local temporal message passing: Wałęga and Rawson, *Expressive Power of Temporal Message Passing* (2025).
//!
//! hˡ = hˡ⁻¹ + MLP([hˡ⁻¹ ‖ Σ tanh(Lin([★ ‖ g(age)]))]). The non-linearity comes before the sum, so that the models
//! separate what colour refinement of their knowledge graph does.

use cross_nn::{Activation, Blend, Joined, Matrix, Result, Scope, layers::Linear};

use crate::{
    Backbone, Batch, Facts, Fusion, ModelConfig, Shape,
    blocks::{Ends, Hop, Seen, TextMap, pass_messages},
};

/// The factor that keeps the sum of a typical neighbourhood within the range where tanh has a slope.
const SUM_SCALE: f32 = 0.25;
/// The bound of g: ages from none to the whole training period are spread over ± this.
const AGE_RANGE: f32 = 3.0;

/// Layers of message passing, in the global or the local form.
pub struct MessagePassing {
    seen: Seen,
    nodes: TextMap,
    /// Each layer's map of a message, and the two maps of its MLP.
    layers: Vec<[Linear; 3]>,
    config: ModelConfig,
    facts: Facts,
}

impl MessagePassing {
    /// Makes the global model, in which ★ is the neighbour as it was when their event occurred.
    pub fn global(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<MessagePassing> {
        Ok(MessagePassing { seen: Seen::ThroughEvent, ..MessagePassing::local(scope, config, facts)? })
    }

    /// Makes the local model, in which ★ is the neighbour as it is now.
    pub fn local(scope: &Scope, config: &ModelConfig, facts: &Facts) -> Result<MessagePassing> {
        let width = config.width;
        let layer = |layer| {
            let map = |name, inputs| Linear::new(&scope.at(layer).at(name), inputs, width);
            Ok([map("message", width + 1)?, map("hidden", 2 * width)?, map("output", width)?])
        };
        Ok(MessagePassing {
            seen: Seen::Now,
            nodes: TextMap::new(&scope.at("nodes"), facts, width)?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
            config: config.clone(),
            facts: facts.clone(),
        })
    }

    fn layer(&self, batch: &Batch, hop: Hop) -> Result<Matrix> {
        let [message, hidden, output] = &self.layers[hop.layer];
        let ages = hop.ages.iter().map(|&age| AGE_RANGE * (2.0 * self.facts.log_age(age) - 1.0));
        let ages = batch.pass.constant(ages.collect(), hop.ages.len(), 1)?;
        let links = Joined::default().with_rows(hop.partners, hop.rows.iter().copied())?.with(ages);
        let messages = message.forward_joined(&links)?.activate(Activation::Tanh)?; // [links, width]
        let sums = messages.blend(&Blend::sums(hop.sets.iter().cloned(), |_| SUM_SCALE))?; // [subjects, width]
        let combined = hidden.forward(&Matrix::join(&[hop.own, &sums])?)?.activate(Activation::Tanh)?;
        hop.own.add_dropped(&output.forward(&combined)?)
    }
}

impl Backbone for MessagePassing {
    /// Returns [z_source ‖ z_candidate], `[pairs, 2 × width]`.
    fn encode(&self, batch: &Batch, _: &mut Fusion) -> Result<Joined> {
        let ends = Ends::of(batch);
        ends.join(&pass_messages(batch, &ends, &self.config, self.seen, &self.nodes, |hop| self.layer(batch, hop))?)
    }

    fn shape(&self) -> Shape {
        Shape::of_nodes(self.config.width, self.config.tree_batch())
    }
}
