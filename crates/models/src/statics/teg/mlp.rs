//! TEG-DB's MLP: a node's own text and the sum of its edges' texts, and nothing of its neighbours.

use cross_graph::NodeId;
use cross_nn::{Activation, Joined, Matrix, Result, layers::Linear};

use crate::statics::{
    Blueprint, Output, Reading, StaticEncoder,
    inputs::{Edges, StaticInputs},
    sample::Sample,
};

pub struct TextMlp {
    inputs: StaticInputs,
    layers: Vec<Linear>,
    fan_out: Vec<usize>,
    width: usize,
}

impl TextMlp {
    pub fn boxed(blueprint: &Blueprint) -> Result<Box<dyn StaticEncoder>> {
        let inputs = StaticInputs::new(blueprint)?;
        let width = blueprint.config.width;
        let layer = |layer| {
            Linear::new(
                &blueprint.scope.at(layer),
                if layer == 0 { inputs.node_width + inputs.edge_width } else { width },
                width,
            )
        };
        let layers = (0..blueprint.config.layers).map(layer).collect::<Result<_>>()?;
        Ok(Box::new(TextMlp { inputs, layers, fan_out: blueprint.config.fan_out.clone(), width }))
    }
}

impl StaticEncoder for TextMlp {
    fn encode(&self, reading: &Reading, nodes: &[NodeId]) -> Result<Matrix> {
        let block = &Sample::fanning(reading.view.links, nodes, 1, reading.seed, &self.fan_out).blocks[0];
        let mut parts = Joined::from(self.inputs.nodes(reading, nodes)?);
        if let Some(edges) = self.inputs.edges(reading) {
            parts = parts.with(edges.pooled(block, false)?);
        }
        let next = |x: Matrix, layer: &Linear| layer.forward(&x.activate_and_drop(Activation::Relu)?);
        self.layers[1..].iter().try_fold(self.layers[0].forward_joined(&parts)?, next)
    }

    fn output(&self) -> Output {
        Output::States(self.width)
    }
}
