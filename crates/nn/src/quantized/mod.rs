//! CPU kernels for running a quantized transformer.
//!
//! A [`QMatrix`] holds weights in any common GGUF format, at about their size on disk. It multiplies [`Activations`],
//! rows rounded to 8 bits, in integer arithmetic. A [`KvCache`] holds one sequence's keys and values, and [`attend`]
//! reads them. An [`Int8Linear`] rounds a text encoder's float weights itself. A [`Kernel`] names the instructions that
//! do the work.
//!
//! Every output is one fixed chain of operations on its own row. So it is the same, bit for bit, whatever the other
//! rows, the thread count or the kernel.
#![allow(unsafe_code)]
// Indexed loops over small arrays are what the compiler reliably keeps in vector registers.
#![allow(clippy::needless_range_loop)]

mod activations;
#[cfg(target_arch = "aarch64")]
mod arm;
mod attention;
mod cache;
mod formats;
mod kernel;
mod linear;
mod matrix;
mod simd;
#[cfg(test)]
mod tests;
mod tile;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use activations::Activations;
pub use attention::{Queries, attend};
pub use cache::{Heads, KvCache};
pub use kernel::Kernel;
pub use linear::{Int8Linear, Int8Rows, SPAN};
pub use matrix::QMatrix;

/// Values that share one scale. Row widths and head sizes must be multiples of it.
pub const BLOCK: usize = 32;
