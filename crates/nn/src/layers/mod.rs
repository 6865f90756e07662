//! The blocks that models are built from. Initial values follow PyTorch's defaults.

mod basic;
mod batch_norm;
mod mixer;
mod recurrent;
mod transformer;

pub use basic::{FeatureScorer, LayerNorm, Linear, LinearConstructor, Mlp, TimeEncoder};
pub use batch_norm::BatchNorm;
pub use mixer::Mixer;
pub use recurrent::{Gru, Lstm, LstmState, Recurrent, Rnn};
pub use transformer::{Attention, FeedForward, PostBlock, PreBlock, mean_attention};
