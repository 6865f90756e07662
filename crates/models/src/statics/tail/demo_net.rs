//! DEMO-Net: Wu et al., *Degree-specific Graph Neural Networks for Node and Graph Classification* (2019).

use cross_graph::NodeId;
use cross_nn::{Activation, Blend, Matrix, Result, Scope, layers::Linear};

use crate::statics::{
    Blueprint, Output, Reading, StaticEncoder,
    encoder::LINK_WIDTH,
    inputs::StaticInputs,
    sample::{Block, Sample},
};

/// The lowest degree of each bucket. The degrees in a bucket share their weights.
const DEGREES: [usize; 11] = [1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 64];

pub struct DemoNet {
    inputs: StaticInputs,
    layers: Vec<Layer>,
    outputs: usize,
}

struct Layer {
    own: Linear,
    shared: Linear,
    /// The map of each bucket. They start at zero, since heads give the small degrees little to learn from.
    by_degree: Vec<Linear>,
}

impl Layer {
    fn new(scope: &Scope, inputs: usize, outputs: usize) -> Result<Layer> {
        Ok(Layer {
            own: Linear::new(&scope.at("own"), inputs, outputs)?,
            shared: Linear::without_bias(&scope.at("shared"), inputs, outputs)?,
            by_degree: DEGREES
                .iter()
                .map(|degree| Linear::from_zero(&scope.at("degree").at(degree), inputs, outputs))
                .collect::<Result<_>>()?,
        })
    }

    fn forward(&self, x: &Matrix, block: &Block) -> Result<Matrix> {
        // A node without neighbours stands in for them.
        let means = |targets: &[usize]| {
            let mut blend = Blend::default();
            for (target, rows) in targets.iter().map(|&target| (target as u32, &block.from[block.sets[target].clone()]))
            {
                blend.push(
                    rows.iter()
                        .map(|&row| (row, 1.0 / rows.len() as f32))
                        .chain(rows.is_empty().then_some((target, 1.0))),
                );
            }
            blend
        };
        let all = Vec::from_iter(0..block.sets.len());
        let shared = self.shared.forward(x)?.blend(&means(&all))?;
        let mut specific = shared.slice_rows(0..0)?;
        let mut indices = vec![None; all.len()];
        for (bucket, map) in self.by_degree.iter().enumerate() {
            let is_in = |&target: &usize| DEGREES.partition_point(|&min| min <= block.sets[target].len()) == bucket + 1;
            let targets: Vec<_> = all.iter().copied().filter(is_in).collect();
            targets.iter().zip(specific.rows() as u32..).for_each(|(&target, index)| indices[target] = Some(index));
            specific = specific.stack(&map.forward(&x.blend(&means(&targets))?)?)?;
        }
        self.own.forward(&block.own(x)?)?.dropout()?.add_dropped(&shared.add(&specific.blend(&Blend::pick(indices))?)?)
    }
}

impl DemoNet {
    pub fn boxed(blueprint: &Blueprint) -> Result<Box<dyn StaticEncoder>> {
        let config = blueprint.config;
        let inputs = StaticInputs::new(blueprint)?;
        let outputs = blueprint.classes.unwrap_or(LINK_WIDTH);
        let widths = [vec![inputs.node_width], vec![config.width; config.layers - 1], vec![outputs]].concat();
        let layers =
            widths.windows(2).enumerate().map(|(layer, two)| Layer::new(&blueprint.scope.at(layer), two[0], two[1]));
        Ok(Box::new(DemoNet { layers: layers.collect::<Result<_>>()?, inputs, outputs }))
    }
}

impl StaticEncoder for DemoNet {
    fn encode(&self, reading: &Reading, nodes: &[NodeId]) -> Result<Matrix> {
        let sample = Sample::fanning(reading.view.links, nodes, self.layers.len(), 0, &[]);
        let first = self.layers[0].forward(&self.inputs.nodes(reading, &sample.nodes)?, &sample.blocks[0])?;
        self.layers
            .iter()
            .zip(&sample.blocks)
            .skip(1)
            .try_fold(first, |x, (layer, block)| layer.forward(&x.activate(Activation::Elu)?, block))
    }

    fn output(&self) -> Output {
        Output::Final(self.outputs)
    }
}

#[cfg(test)]
mod tests {
    use cross_nn::{Device, Pass, Weights};

    use super::*;

    #[test]
    fn the_weights_of_degree_three_move_only_such_nodes() -> Result<()> {
        let layer = Layer::new(&Weights::new(0, &Device::Cpu).scope("layer"), 1, 1)?;
        let x = Pass::inference(&Device::Cpu).filled(1.0, 4, 1)?;
        let block = Block::new([2, 3, 0, 4], [1, 2, 0, 2, 3, 0, 0, 1, 2].into());
        let before = layer.forward(&x, &block)?;
        layer.by_degree[2].weight().edit(|values| values.fill(1.0))?;
        assert_eq!(
            layer.forward(&x, &block)?.subtract(&before)?.to_vec()?.iter().map(|gap| gap.round()).collect::<Vec<_>>(),
            [0.0, 1.0, 0.0, 0.0]
        );
        Ok(())
    }
}
