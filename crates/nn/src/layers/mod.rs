//! The blocks that models are built from. Initial values follow PyTorch's defaults.

mod basic;
mod gru;
mod transformer;

pub use basic::{LayerNorm, Linear, Mlp, TimeEncoder};
pub use gru::Gru;
pub use transformer::{Attention, FeedForward, PostBlock, PreBlock, mean_attention};
