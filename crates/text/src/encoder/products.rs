//! The matrix products of a BERT layer on the CPU, in floats or in 8-bit integers.

use anyhow::Result;
use candle_core::{Device, Tensor};
use cross_nn::{
    Activation, Init, Matrix, Pass, Weight, Weights,
    quantized::{Int8Linear, Int8Rows, Kernel},
};

/// A linear map with a bias.
pub trait Dense: Sized + Send + Sync {
    /// Rows as the map reads them, which several maps may share.
    type Input;

    /// Makes the map from `[outputs, inputs]` weights and `[outputs]` biases.
    fn new(weight: Tensor, bias: Tensor) -> Result<Self>;
    fn input(x: &Matrix) -> Result<Self::Input>;
    fn of(&self, pass: &Pass, x: &Self::Input) -> Result<Matrix>;
    /// The map followed by GELU, ready for the next map.
    fn gelu_of(&self, pass: &Pass, x: &Self::Input) -> Result<Self::Input>;
}

/// A matrix that is never trained.
pub fn frozen(tensor: Tensor) -> Result<Weight> {
    let values = Init::Values(tensor.flatten_all()?.to_vec1()?);
    Ok(Weights::new(0, &Device::Cpu).scope("bert").weight("frozen", tensor.dims2()?, values)?)
}

pub struct FloatDense {
    weight: Weight,
    bias: Weight,
}

impl Dense for FloatDense {
    type Input = Matrix;

    fn new(weight: Tensor, bias: Tensor) -> Result<FloatDense> {
        Ok(FloatDense { weight: frozen(weight.t()?)?, bias: frozen(bias.unsqueeze(0)?)? })
    }

    fn input(x: &Matrix) -> Result<Matrix> {
        Ok(x.clone())
    }

    fn of(&self, pass: &Pass, x: &Matrix) -> Result<Matrix> {
        Ok(x.affine(&pass.weight(&self.weight), Some(&pass.weight(&self.bias)))?)
    }

    fn gelu_of(&self, pass: &Pass, x: &Matrix) -> Result<Matrix> {
        Ok(self.of(pass, x)?.activate(Activation::Gelu)?)
    }
}

/// Each input row is rounded on its own, so none depends on the rest of its batch.
impl Dense for Int8Linear {
    type Input = Int8Rows;

    fn new(weight: Tensor, bias: Tensor) -> Result<Int8Linear> {
        Ok(Int8Linear::new(Kernel::fastest(), &weight.flatten_all()?.to_vec1()?, bias.to_vec1()?))
    }

    fn input(x: &Matrix) -> Result<Int8Rows> {
        Ok(x.read(|values| Int8Rows::new(Kernel::fastest(), values))?)
    }

    fn of(&self, pass: &Pass, x: &Int8Rows) -> Result<Matrix> {
        let values = self.forward(x);
        let rows = values.len() / self.outputs();
        Ok(pass.constant(values, rows, self.outputs())?)
    }

    fn gelu_of(&self, _: &Pass, x: &Int8Rows) -> Result<Int8Rows> {
        Ok(self.gelu(x))
    }
}
