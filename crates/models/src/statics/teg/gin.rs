//! GIN: Xu et al., *How Powerful are Graph Neural Networks?* (2019).

use cross_nn::{
    Activation, Init, Matrix, Result, Scope, Weight,
    layers::{BatchNorm, Mlp},
};

use super::{Layer, Neighbourhood, Sizes};

pub struct Gin {
    epsilon: Weight,
    map: Mlp,
    norm: BatchNorm,
}

/// (1 + ε) x.
pub(super) fn emphasised(x: &Matrix, epsilon: &Weight) -> Result<Matrix> {
    x.add(&x.scale_rows(&x.pass().weight(epsilon).gather(vec![0; x.rows()])?)?)
}

impl Layer for Gin {
    const BETWEEN: Activation = Activation::Identity;
    const KEEPS_ALL: bool = true;

    fn new(scope: &Scope, sizes: Sizes) -> Result<Gin> {
        Ok(Gin {
            epsilon: scope.weight("epsilon", (1, 1), Init::Constant(0.0))?,
            map: Mlp::new(scope, sizes.inputs, sizes.outputs, sizes.outputs)?,
            norm: BatchNorm::new(&scope.at("norm"), sizes.outputs)?,
        })
    }

    fn forward(&self, x: &Matrix, &Neighbourhood { block, .. }: &Neighbourhood) -> Result<Matrix> {
        let sums = emphasised(&block.own(x)?, &self.epsilon)?.add(&x.blend(&block.sum(&block.from))?)?;
        self.norm.forward(&self.map.forward(&sums)?)?.activate(Activation::Relu)
    }
}
