//! The trait behind every operation on a [`Matrix`](crate::Matrix).

use candle_core::{Result, Tensor};

use crate::matmul::View;

/// Where a kernel adds the gradient of each input; `None` for an input that needs none.
pub(crate) type Sums = [Option<Vec<f32>>];

/// One differentiable operation.
pub(crate) trait Kernel: 'static {
    /// The operation in candle's terms.
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor>;

    /// Appends the result to the empty `out`, and keeps in `self` whatever `backward` needs.
    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>);

    /// Adds each input's gradient to its entry of `sums`, given the gradient of the result.
    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums);
}

/// One term of a sum of rows: the output row, the input row and its weight.
pub(crate) type Term = (u32, u32, f32);

/// The rows of `x` at these indices.
pub(crate) fn select(x: &Tensor, rows: impl Iterator<Item = u32>) -> Result<Tensor> {
    #[cfg(feature = "cuda")]
    if x.device().is_cuda() && x.track_op() {
        let terms: Vec<Term> = rows.zip(0..).map(|(from, to)| (to, from, 1.0)).collect();
        return crate::cuda::blend(x, terms.len(), terms);
    }
    x.index_select(&Tensor::from_iter(rows, x.device())?, 0)
}

/// Sums the terms, which read the rows of `x`, into a matrix of `rows` rows.
pub(crate) fn sum_terms(x: &Tensor, rows: usize, terms: Vec<Term>) -> Result<Tensor> {
    #[cfg(feature = "cuda")]
    if x.device().is_cuda() {
        return crate::cuda::blend(x, rows, terms);
    }
    let zeros = Tensor::zeros((rows, x.dim(1)?), x.dtype(), x.device())?;
    if terms.is_empty() {
        return Ok(zeros);
    }
    let weights = Tensor::from_iter(terms.iter().map(|term| term.2), x.device())?.unsqueeze(1)?;
    let weighted = select(x, terms.iter().map(|term| term.1))?.broadcast_mul(&weights)?;
    zeros.index_add(&Tensor::from_iter(terms.iter().map(|term| term.0), x.device())?, &weighted, 0)
}

/// A tensor's values, row by row.
pub(crate) fn values_of(tensor: &Tensor) -> Result<Vec<f32>> {
    tensor.flatten_all()?.to_vec1()
}
