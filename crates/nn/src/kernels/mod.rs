//! The operations on a [`Matrix`](crate::Matrix), each as a fused CPU kernel and as its composed twin.

/// Compiles a kernel's loops for the vector instructions of the CPU that runs them.
macro_rules! wide {
    ($($body:tt)*) => {
        $crate::simd::vectorised(#[inline(always)] || { $($body)* })
    };
}

/// Refuses operands whose shapes do not suit the operation.
macro_rules! require {
    ($condition:expr) => {
        if !$condition {
            candle_core::bail!("mismatched shapes in {}: {}", module_path!(), stringify!($condition));
        }
    };
}

mod activation;
mod arithmetic;
mod attention;
mod blend;
mod columns;
mod dropout;
mod layer_norm;
mod linear;
mod links;
mod modulation;
mod pooling;
mod transpose;
mod unit;
mod waves;

use candle_core::{Result, Tensor};

pub use activation::Activation;
pub use attention::Group;
pub use blend::Blend;
pub(crate) use dropout::{Dropout, hash};
pub use links::Rows;
pub use pooling::KeyPart;

use crate::matmul::View;

/// Where a kernel adds the gradient of each input; `None` for an input that needs none.
pub(crate) type Sums = [Option<Vec<f32>>];

pub(crate) trait Kernel: 'static {
    /// The operation in candle's terms.
    fn composed(&self, inputs: &[Tensor]) -> Result<Tensor>;

    /// Appends the result to the empty `out`, and keeps in `self` whatever `backward` needs.
    fn forward(&mut self, inputs: &[View], out: &mut Vec<f32>);

    fn backward(&self, inputs: &[View], gradient: View, sums: &mut Sums);
}

fn indices(values: impl Iterator<Item = usize>, like: &Tensor) -> Result<Tensor> {
    Tensor::from_iter(values.map(|value| value as u32), like.device())
}
