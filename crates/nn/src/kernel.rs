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

/// A tensor of indices on the device of `like`.
pub(crate) fn indices(values: impl Iterator<Item = usize>, like: &Tensor) -> Result<Tensor> {
    Tensor::from_iter(values.map(|value| value as u32), like.device())
}

/// A tensor's values, row by row.
pub(crate) fn values_of(tensor: &Tensor) -> Result<Vec<f32>> {
    tensor.flatten_all()?.to_vec1()
}
