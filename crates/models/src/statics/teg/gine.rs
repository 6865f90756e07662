//! GINE: Hu et al., *Strategies for Pre-training Graph Neural Networks* (2020), with TEG-DB's one linear map.

use cross_nn::{Activation, Blend, Init, Matrix, Result, Scope, Weight, layers::Linear};

use super::{Layer, Neighbourhood, Sizes, gin::emphasised};

pub struct Gine {
    epsilon: Weight,
    edge: Option<Linear>,
    map: Linear,
}

impl Layer for Gine {
    fn new(scope: &Scope, sizes: Sizes) -> Result<Gine> {
        Ok(Gine {
            epsilon: scope.weight("epsilon", (1, 1), Init::Constant(0.0))?,
            edge: sizes.edge_map(scope, sizes.inputs, Linear::new)?,
            map: Linear::new(&scope.at("map"), sizes.inputs, sizes.outputs)?,
        })
    }

    fn forward(&self, x: &Matrix, &Neighbourhood { block, edges, .. }: &Neighbourhood) -> Result<Matrix> {
        let sums = match self.edge.as_ref().zip(edges) {
            Some((map, edges)) => {
                let edges = edges.each(block)?;
                let messages = x
                    .gather(block.from.iter().copied())?
                    .add(&map.forward(&edges.table)?.gather(edges.rows.iter().copied())?)?;
                messages.activate(Activation::Relu)?.blend(&Blend::sums(block.sets.iter().cloned(), |_| 1.0))?
            }
            None => x.activate(Activation::Relu)?.blend(&block.sum(&block.from))?,
        };
        self.map.forward(&emphasised(&block.own(x)?, &self.epsilon)?.add(&sums)?)
    }
}
