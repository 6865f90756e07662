//! x·W + b.

use candle_core::{Result, Tensor};

use super::{Activation, Kernel, Sums};
use crate::{
    Matrix,
    matmul::{View, multiply_add, multiply_add_on_all_threads},
    simd::add_scaled,
};

struct Affine {
    /// The first of the weight's rows that are used.
    first: usize,
    /// Whether a ReLU follows in place. That is only for a CPU pass without gradients.
    rectifies: bool,
    multiply_add: fn(&mut [f32], usize, View, View),
}

impl Affine {
    fn weight<'a>(&self, inputs: &[View<'a>]) -> View<'a> {
        inputs[1].block(&(self.first..self.first + inputs[0].cols), 0, inputs[1].cols)
    }
}

impl Kernel for Affine {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        let product = inputs[0].matmul(&inputs[1].narrow(0, self.first, inputs[0].dim(1)?)?)?;
        inputs.get(2).map_or(Ok(product.clone()), |bias| product.broadcast_add(bias))
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        let x = inputs[0];
        let weight = self.weight(inputs);
        match inputs.get(2) {
            Some(bias) => {
                // Doubling takes far fewer copies than one for each row.
                out.extend_from_slice(bias.data);
                while out.len() < x.rows * weight.cols {
                    out.extend_from_within(..out.len().min(x.rows * weight.cols - out.len()));
                }
            }
            None => out.resize(x.rows * weight.cols, 0.0),
        }
        (self.multiply_add)(out, weight.cols, x, weight);
        if self.rectifies {
            wide! {
                for value in out.iter_mut() {
                    *value = Activation::Relu.at(*value).0;
                }
            }
        }
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let x = inputs[0];
        let weight = self.weight(inputs);
        if let Some(sum) = &mut sums[0] {
            (self.multiply_add)(sum, x.cols, gradient, weight.transposed());
        }
        if let Some(sum) = &mut sums[1] {
            (self.multiply_add)(&mut sum[self.first * weight.cols..], weight.cols, x.transposed(), gradient);
        }
        if let Some(Some(sum)) = sums.get_mut(2) {
            wide! {
                for row in 0..gradient.rows {
                    add_scaled(sum, 1.0, gradient.row(row));
                }
            }
        }
    }
}

impl Matrix {
    /// `self · weight`, plus the one row of `bias` on every row.
    pub fn affine(&self, weight: &Matrix, bias: Option<&Matrix>) -> Result<Matrix> {
        require!(self.cols() == weight.rows());
        self.affine_from(0, weight, bias)
    }

    /// The ReLU of [`Matrix::affine`], with the rows of `weight` from `first` on.
    pub(crate) fn rectified_affine(&self, first: usize, weight: &Matrix, bias: Option<&Matrix>) -> Result<Matrix> {
        require!(first + self.cols() == weight.rows());
        let is_fused = !self.pass().is_training() && !self.pass().0.composed;
        let mapped = self.map(first, weight, bias, is_fused)?;
        if is_fused { Ok(mapped) } else { mapped.activate(Activation::Relu) }
    }

    /// Does what [`Matrix::affine`] does, with as many rows of `weight` as `self` has columns, from row `first` on.
    pub(crate) fn affine_from(&self, first: usize, weight: &Matrix, bias: Option<&Matrix>) -> Result<Matrix> {
        self.map(first, weight, bias, false)
    }

    fn map(&self, first: usize, weight: &Matrix, bias: Option<&Matrix>, rectifies: bool) -> Result<Matrix> {
        require!(first + self.cols() <= weight.rows());
        require!(bias.is_none_or(|bias| (bias.rows(), bias.cols()) == (1, weight.cols())));
        let inputs: &[&Matrix] = if let Some(bias) = bias { &[self, weight, bias] } else { &[self, weight] };
        let multiply_add = if self.pass().0.has_all_threads { multiply_add_on_all_threads } else { multiply_add };
        Matrix::apply(Affine { first, rectifies, multiply_add }, inputs, (self.rows(), weight.cols()))
    }
}
