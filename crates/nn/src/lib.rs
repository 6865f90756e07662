//! Layers, fused kernels and optimisers on candle. Knows nothing of graphs.
//!
//! [`Weights`] owns a model's parameters and hands a [`Weight`] to each of its [`layers`]. A [`Pass`] is one forward
//! (and perhaps backward) run on one thread; its values are [`Matrix`]es, flat rows without padding. [`Adam`] applies
//! the [`Gradients`] that [`Matrix::backward`] returns.
//!
//! Every operation on a `Matrix` exists twice. On the CPU a fused kernel adds its gradients straight into the inputs
//! that need them; candle's own backward pass would zero, add and keep a tensor for each input, constant or not. On any
//! other device the operation is composed from candle's, which is also the kernel's oracle in the tests. With the
//! feature `cuda`, gathers and dropout have CUDA kernels of their own.
//!
//! ```
//! use cross_nn::{Device, Pass, Weights, layers::Linear};
//!
//! let weights = Weights::new(0, &Device::Cpu);
//! let layer = Linear::new(&weights.scope("layer"), 2, 1)?;
//! let pass = Pass::training(&Device::Cpu, 0.0, 0);
//! let output = layer.forward(&pass.constant(vec![3.0, 4.0], 1, 2)?)?;
//! let gradients = output.backward(&[1.0])?;
//! assert_eq!(gradients.dense(layer.weight()), Some(&[3.0, 4.0][..]));
//! # Ok::<(), cross_nn::Error>(())
//! ```

#![deny(missing_docs)]

mod adam;
mod backward;
mod bands;
pub mod buffers;
#[cfg(feature = "cuda")]
mod cuda;
mod device;
mod dropout;
mod joined;
mod kernel;
mod kernels;
pub mod layers;
mod losses;
mod matmul;
mod matrix;
pub mod quantized;
pub mod simd;
mod weights;

pub use adam::Adam;
pub use backward::Gradients;
pub use bands::Bands;
pub use candle_core::{Device, Error, Result, Tensor};
pub use device::{gpu_or_cpu, open_device};
pub use joined::Joined;
pub use kernels::{Activation, Blend, Group, KeyPart, Rows};
pub use losses::{Losses, binary_cross_entropy, softmax_cross_entropy};
pub use matmul::matmul_flops;
pub use matrix::{Matrix, Pass};
pub use weights::{Init, Scope, Weight, Weights};
