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
mod layer_norm;
mod linear;
mod links;
mod modulation;
mod pooling;
mod transpose;
mod unit;
mod waves;

pub use activation::Activation;
pub use attention::Group;
pub use blend::Blend;
pub use links::Rows;
pub use pooling::KeyPart;

use crate::{
    dropout::Dropout,
    kernel::{Kernel, Sums, select, sum_terms},
};
