//! cos(x·ω + b), the time encoding.

use candle_core::{Result, Tensor};

use super::{Kernel, Sums};
use crate::{Matrix, matmul::View, simd::cos};

struct Waves(Vec<f32>);

impl Kernel for Waves {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        let x = Tensor::from_slice(&self.0, (self.0.len(), 1), inputs[0].device())?;
        x.broadcast_mul(&inputs[0])?.broadcast_add(&inputs[1])?.cos()
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        let frequencies = inputs[0].data;
        let phases = inputs[1].data;
        out.resize(self.0.len() * phases.len(), 0.0);
        wide! {
            for (out, x) in out.chunks_exact_mut(phases.len()).zip(&self.0) {
                for (out, (frequency, phase)) in out.iter_mut().zip(frequencies.iter().zip(phases)) {
                    *out = cos(x * frequency + phase, 0.0);
                }
            }
        }
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let frequencies = inputs[0].data;
        let phases = inputs[1].data;
        let mut grads = vec![0.0; phases.len()];
        wide! {
            for (row, &x) in self.0.iter().enumerate() {
                let waves = frequencies.iter().zip(phases);
                for ((grad, gradient), (frequency, phase)) in grads.iter_mut().zip(gradient.row(row)).zip(waves) {
                    *grad = gradient * cos(x * frequency + phase, 1.0);
                }
                for (sum, scale) in sums.iter_mut().zip([x, 1.0]) {
                    if let Some(sum) = sum {
                        crate::simd::add_scaled(sum, scale, &grads);
                    }
                }
            }
        }
    }
}

impl Matrix {
    /// One row of cos(x·frequency + phase) for each x.
    pub fn waves(xs: Vec<f32>, frequencies: &Matrix, phases: &Matrix) -> Result<Matrix> {
        require!((frequencies.rows(), phases.rows(), frequencies.cols()) == (1, 1, phases.cols()));
        let shape = (xs.len(), phases.cols());
        Matrix::apply(Waves(xs), &[frequencies, phases], shape)
    }
}
