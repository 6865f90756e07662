//! One shared row, scaled and shifted for each row of a matrix (Perez et al., 2018).

use candle_core::{Result, Tensor};

use super::{Activation, Kernel, Sums};
use crate::{Matrix, matmul::View, simd::add_scaled};

const LEAKY: Activation = Activation::LeakyRelu;

/// The inputs are the base, the scales, the shifts and the shared row.
struct Modulate;

impl Kernel for Modulate {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        (&inputs[0] + (LEAKY.composed(&inputs[1])? + 1.0)?.broadcast_mul(&inputs[3])?)? + LEAKY.composed(&inputs[2])?
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        let &[base, scales, shifts, shared] = inputs else { return };
        wide! {
            for row in 0..base.rows {
                let parts = base.row(row).iter().zip(shared.data).zip(scales.row(row).iter().zip(shifts.row(row)));
                out.extend(parts.map(|((base, shared), (&scale, &shift))| base + (1.0 + LEAKY.at(scale).0) * shared + LEAKY.at(shift).0));
            }
        }
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let &[_, scales, shifts, shared] = inputs else { return };
        let [of_base, of_scales, of_shifts, of_shared] = sums else { return };
        wide! {
            for row in 0..gradient.rows {
                let start = row * gradient.cols;
                let gradient = gradient.row(row);
                if let Some(sum) = of_base {
                    add_scaled(&mut sum[start..], 1.0, gradient);
                }
                if let Some(sum) = of_scales {
                    for ((sum, gradient), (&scale, shared)) in sum[start..].iter_mut().zip(gradient).zip(scales.row(row).iter().zip(shared.data)) {
                        *sum += gradient * shared * LEAKY.at(scale).1;
                    }
                }
                if let Some(sum) = of_shifts {
                    for ((sum, gradient), &shift) in sum[start..].iter_mut().zip(gradient).zip(shifts.row(row)) {
                        *sum += gradient * LEAKY.at(shift).1;
                    }
                }
                if let Some(sum) = of_shared {
                    for ((sum, gradient), &scale) in sum.iter_mut().zip(gradient).zip(scales.row(row)) {
                        *sum += gradient * (1.0 + LEAKY.at(scale).0);
                    }
                }
            }
        }
    }
}

impl Matrix {
    /// `self` + (1 + LeakyReLU(`scales`)) ⊙ `shared` + LeakyReLU(`shifts`), where `shared` is one row.
    pub fn add_modulated(&self, shared: &Matrix, scales: &Matrix, shifts: &Matrix) -> Result<Matrix> {
        let shape = (self.rows(), self.cols());
        require!(
            [scales, shifts].iter().all(|x| (x.rows(), x.cols()) == shape)
                && (shared.rows(), shared.cols()) == (1, shape.1)
        );
        Matrix::apply(Modulate, &[self, scales, shifts, shared], shape)
    }
}
