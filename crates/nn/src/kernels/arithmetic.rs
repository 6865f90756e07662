//! Element-wise sums and products.

use candle_core::{Result, Tensor};

use super::{Dropout, Kernel, Sums};
use crate::{Matrix, matmul::View, simd::add_scaled};

/// a + scale · dropout(b).
struct Add(f32, Dropout);

impl Kernel for Add {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        &inputs[0] + (self.1.composed(&inputs[1])? * f64::from(self.0))?
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        out.extend_from_slice(inputs[0].data);
        self.add_branch(out, inputs[1].data);
    }

    fn backward(&self, _: &[View], gradient: View, sums: &mut Sums) {
        if let Some(sum) = &mut sums[0] {
            wide! { add_scaled(sum, 1.0, gradient.data) }
        }
        if let Some(sum) = &mut sums[1] {
            self.add_branch(sum, gradient.data);
        }
    }
}

impl Add {
    fn add_branch(&self, sums: &mut [f32], values: &[f32]) {
        let &Add(scale, dropout) = self;
        wide! {
            for (index, (sum, value)) in sums.iter_mut().zip(values).enumerate() {
                *sum += scale * value * dropout.factor(index);
            }
        }
    }
}

struct Multiply;

fn add_products(sums: &mut [f32], a: &[f32], b: &[f32]) {
    wide! {
        for (sum, (a, b)) in sums.iter_mut().zip(a.iter().zip(b)) {
            *sum += a * b;
        }
    }
}

impl Kernel for Multiply {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        &inputs[0] * &inputs[1]
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        out.resize(inputs[0].data.len(), 0.0);
        add_products(out, inputs[0].data, inputs[1].data);
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        for (sum, other) in sums.iter_mut().zip([inputs[1], inputs[0]]) {
            if let Some(sum) = sum {
                add_products(sum, gradient.data, other.data);
            }
        }
    }
}

impl Matrix {
    /// The element-wise sum with a matrix of the same shape.
    pub fn add(&self, other: &Matrix) -> Result<Matrix> {
        self.pairwise(Add(1.0, Dropout::NONE), other)
    }

    /// The element-wise difference from a matrix of the same shape.
    pub fn subtract(&self, other: &Matrix) -> Result<Matrix> {
        self.pairwise(Add(-1.0, Dropout::NONE), other)
    }

    /// A residual connection: `self + dropout(branch)`.
    pub fn add_dropped(&self, branch: &Matrix) -> Result<Matrix> {
        self.pairwise(Add(1.0, self.pass().dropout()), branch)
    }

    /// The element-wise product with a matrix of the same shape.
    pub fn multiply(&self, other: &Matrix) -> Result<Matrix> {
        self.pairwise(Multiply, other)
    }

    /// Each row times its one number in `factors`.
    pub fn scale_rows(&self, factors: &Matrix) -> Result<Matrix> {
        self.multiply(&factors.affine(&self.pass().filled(1.0, 1, self.cols())?, None)?)
    }

    /// One column: `scale` times the dot product of each row with the same row of `other`.
    pub fn row_dots(&self, other: &Matrix, scale: f32) -> Result<Matrix> {
        self.multiply(other)?.affine(&self.pass().filled(scale, self.cols(), 1)?, None)
    }

    fn pairwise(&self, kernel: impl Kernel, other: &Matrix) -> Result<Matrix> {
        require!((self.rows(), self.cols()) == (other.rows(), other.cols()));
        Matrix::apply(kernel, &[self, other], (self.rows(), self.cols()))
    }
}
