//! Scaling rows to unit length.

use candle_core::{Result, Tensor};

use super::{Kernel, Sums};
use crate::{
    Matrix,
    matmul::View,
    simd::{add_scaled, dot},
};

/// What is added under the root, so that zeros stay zeros.
const EPSILON: f32 = 1e-12;

struct Unit;

impl Kernel for Unit {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        inputs[0].broadcast_div(&(inputs[0].sqr()?.sum_keepdim(1)? + f64::from(EPSILON))?.sqrt()?)
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        wide! {
            for row in inputs[0].data.chunks_exact(inputs[0].cols) {
                let scale = (dot(row, row) + EPSILON).sqrt().recip();
                out.extend(row.iter().map(|value| scale * value));
            }
        }
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let Some(sum) = &mut sums[0] else { return };
        wide! {
            for (index, sum) in sum.chunks_exact_mut(gradient.cols).enumerate() {
                let row = inputs[0].row(index);
                let gradient = gradient.row(index);
                let squared = dot(row, row) + EPSILON;
                add_scaled(sum, squared.sqrt().recip(), gradient);
                add_scaled(sum, -dot(row, gradient) / squared / squared.sqrt(), row);
            }
        }
    }
}

impl Matrix {
    /// Scales each row to unit length. Zeros stay zeros.
    pub fn unit_rows(&self) -> Result<Matrix> {
        Matrix::apply(Unit, &[self], (self.rows(), self.cols()))
    }
}
