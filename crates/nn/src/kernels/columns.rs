//! Joining and cutting columns.

use std::ops::Range;

use candle_core::{Result, Tensor};

use super::{Kernel, Sums};
use crate::{Matrix, matmul::View, simd::add_scaled};

/// The given columns of each input, side by side.
struct Columns(Vec<Range<usize>>);

impl Kernel for Columns {
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor> {
        let parts = inputs.iter().zip(&self.0).map(|(input, cols)| input.narrow(1, cols.start, cols.len()));
        Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 1)
    }

    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>) {
        for row in 0..inputs[0].rows {
            for (input, cols) in inputs.iter().zip(&self.0) {
                out.extend_from_slice(&input.row(row)[cols.clone()]);
            }
        }
    }

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums) {
        let mut start = 0;
        for ((input, cols), sum) in inputs.iter().zip(&self.0).zip(sums) {
            if let Some(sum) = sum {
                wide! {
                    for (row, sum) in sum.chunks_exact_mut(input.cols).enumerate() {
                        add_scaled(&mut sum[cols.clone()], 1.0, &gradient.row(row)[start..]);
                    }
                }
            }
            start += cols.len();
        }
    }
}

impl Matrix {
    /// The concatenation by columns, [a ‖ b ‖ …], of matrices with equally many rows.
    pub fn join(parts: &[&Matrix]) -> Result<Matrix> {
        require!(!parts.is_empty() && parts.iter().all(|part| part.rows() == parts[0].rows() && part.cols() > 0));
        let shape = (parts[0].rows(), parts.iter().map(|part| part.cols()).sum());
        Matrix::apply(Columns(parts.iter().map(|part| 0..part.cols()).collect()), parts, shape)
    }

    /// The columns in this range.
    pub fn slice_cols(&self, cols: Range<usize>) -> Result<Matrix> {
        require!(cols.end <= self.cols());
        let shape = (self.rows(), cols.len());
        Matrix::apply(Columns(vec![cols]), &[self], shape)
    }
}
