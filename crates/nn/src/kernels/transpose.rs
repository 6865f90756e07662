//! Transposing each block of rows, so that a linear map can run along a sequence.

use candle_core::{Result, Tensor};

use super::{Kernel, Sums};
use crate::{Matrix, matmul::View};

/// The rows of a block.
struct Transpose(usize);

fn add_transposed(sums: &mut [f32], values: &[f32], rows: usize, cols: usize) {
    for (sums, block) in sums.chunks_exact_mut(rows * cols).zip(values.chunks_exact(rows * cols)) {
        for (col, sums) in sums.chunks_exact_mut(rows).enumerate() {
            sums.iter_mut().zip(block.chunks_exact(cols)).for_each(|(sum, row)| *sum += row[col]);
        }
    }
}

impl Kernel for Transpose {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        inputs[0].reshape(((), self.0, inputs[0].dim(1)?))?.t()?.contiguous()?.reshape(((), self.0))
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        out.resize(inputs[0].data.len(), 0.0);
        add_transposed(out, inputs[0].data, self.0, inputs[0].cols);
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        if let Some(sum) = &mut sums[0] {
            add_transposed(sum, gradient.data, inputs[0].cols, self.0);
        }
    }
}

impl Matrix {
    /// Turns each block of `rows` rows into its transpose.
    pub fn transpose_blocks(&self, rows: usize) -> Result<Matrix> {
        require!(rows > 0 && self.rows().is_multiple_of(rows));
        Matrix::apply(Transpose(rows), &[self], (self.rows() / rows * self.cols(), rows))
    }
}
