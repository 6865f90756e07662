//! x·W + b.

use candle_core::{Result, Tensor};

use super::{Kernel, Sums};
use crate::{
    Matrix,
    matmul::{View, multiply_add},
    simd::add_scaled,
};

struct Affine;

impl Kernel for Affine {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        let product = inputs[0].matmul(&inputs[1])?;
        inputs.get(2).map_or(Ok(product.clone()), |bias| product.broadcast_add(bias))
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        let (x, weight) = (inputs[0], inputs[1]);
        match inputs.get(2) {
            Some(bias) => (0..x.rows).for_each(|_| out.extend_from_slice(bias.data)),
            None => out.resize(x.rows * weight.cols, 0.0),
        }
        multiply_add(out, weight.cols, x, weight);
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let (x, weight) = (inputs[0], inputs[1]);
        if let Some(sum) = &mut sums[0] {
            multiply_add(sum, x.cols, gradient, weight.transposed());
        }
        if let Some(sum) = &mut sums[1] {
            multiply_add(sum, weight.cols, x.transposed(), gradient);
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
        require!(
            self.cols() == weight.rows() && bias.is_none_or(|bias| (bias.rows(), bias.cols()) == (1, weight.cols()))
        );
        let inputs: Vec<_> = [self, weight].into_iter().chain(bias).collect();
        Matrix::apply(Affine, &inputs, (self.rows(), weight.cols()))
    }
}
