//! Layer normalisation. candle's fused one has no backward pass.

use candle_core::{Result, Tensor};

use super::{Kernel, Sums};
use crate::{
    Matrix,
    matmul::View,
    simd::{ROWS, add_scaled, dot, row_sums},
};

struct Normalise {
    epsilon: f32,
    /// Each row's mean and inverse deviation.
    moments: Vec<(f32, f32)>,
}

impl Kernel for Normalise {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        candle_nn::ops::layer_norm_slow(&inputs[0], &inputs[1], &inputs[2], self.epsilon)
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        let x = inputs[0];
        let gain = inputs[1].data;
        let bias = inputs[2].data;
        let share = 1.0 / x.cols as f32;
        out.resize(x.data.len(), 0.0);
        self.moments.resize(x.rows, (0.0, 0.0));
        wide! {
            for (rows, moments) in x.data.chunks(ROWS * x.cols).zip(self.moments.chunks_mut(ROWS)) {
                let means = row_sums(rows, x.cols, |_, x| x).map(|sum| sum * share);
                let variances = row_sums(rows, x.cols, |row, x| (x - means[row]) * (x - means[row]));
                for (moments, (mean, variance)) in moments.iter_mut().zip(means.into_iter().zip(variances)) {
                    *moments = (mean, 1.0 / (variance * share + self.epsilon).sqrt());
                }
            }
            for (row, (out, &(mean, scale))) in out.chunks_exact_mut(x.cols).zip(&self.moments).enumerate() {
                for ((out, x), (gain, bias)) in out.iter_mut().zip(x.row(row)).zip(gain.iter().zip(bias)) {
                    *out = (x - mean) * scale * gain + bias;
                }
            }
        }
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let x = inputs[0];
        let gain = inputs[1].data;
        let [x_sum, gain_sum, bias_sum] = sums else { return };
        let mut normed = vec![0.0; x.cols];
        let mut scaled = vec![0.0; x.cols];
        let share = 1.0 / x.cols as f32;
        wide! {
            for (row, &(mean, scale)) in self.moments.iter().enumerate() {
                let gradient = gradient.row(row);
                for (normed, x) in normed.iter_mut().zip(x.row(row)) {
                    *normed = (x - mean) * scale;
                }
                if let Some(sum) = gain_sum {
                    for (sum, (gradient, normed)) in sum.iter_mut().zip(gradient.iter().zip(&normed)) {
                        *sum += gradient * normed;
                    }
                }
                if let Some(sum) = bias_sum {
                    add_scaled(sum, 1.0, gradient);
                }
                let Some(sum) = x_sum else { continue };
                for (scaled, (gradient, gain)) in scaled.iter_mut().zip(gradient.iter().zip(gain)) {
                    *scaled = gradient * gain;
                }
                let shift = dot(gradient, gain) * share;
                let tilt = dot(&scaled, &normed) * share;
                for (sum, (scaled, normed)) in sum[row * x.cols..].iter_mut().zip(scaled.iter().zip(&normed)) {
                    *sum += scale * (scaled - shift - normed * tilt);
                }
            }
        }
    }
}

impl Matrix {
    /// Gives each row mean 0 and variance 1, then applies the single rows `gain` and `bias`.
    pub fn layer_norm(&self, gain: &Matrix, bias: &Matrix, epsilon: f32) -> Result<Matrix> {
        require!([gain, bias].iter().all(|row| (row.rows(), row.cols()) == (1, self.cols())));
        Matrix::apply(Normalise { epsilon, moments: Vec::new() }, &[self, gain, bias], (self.rows(), self.cols()))
    }
}
