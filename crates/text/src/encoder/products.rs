//! The matrix products of a BERT layer on the CPU, in floats or in 8-bit integers.

use anyhow::Result;
use candle_core::{
    Device, Tensor,
    quantized::{GgmlDType, QTensor},
};
use cross_nn::{
    Activation, Init, Matrix, Pass, Weight, Weights,
    quantized::{Activations, Kernel, QMatrix},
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

/// Weights and inputs have a scale for each 32 values, so no row depends on the rest of its batch.
pub struct Int8Dense {
    weight: QMatrix,
    bias: Vec<f32>,
}

impl Dense for Int8Dense {
    type Input = Activations;

    fn new(weight: Tensor, bias: Tensor) -> Result<Int8Dense> {
        let weight = QMatrix::new(Kernel::fastest(), &QTensor::quantize(&weight, GgmlDType::Q8_0)?)?;
        Ok(Int8Dense { weight, bias: bias.to_vec1()? })
    }

    fn input(x: &Matrix) -> Result<Activations> {
        Ok(Activations::of(Kernel::fastest(), &x.to_vec()?, x.cols()))
    }

    fn of(&self, pass: &Pass, x: &Activations) -> Result<Matrix> {
        let values = self.weight.affine(&self.bias, x);
        let rows = values.len() / self.bias.len();
        Ok(pass.constant(values, rows, self.bias.len())?)
    }

    fn gelu_of(&self, _: &Pass, x: &Activations) -> Result<Activations> {
        Ok(self.weight.gelu(&self.bias, x))
    }
}
