//! The MLP-Mixer block (Tolstikhin et al., 2021), over sequences of one length.

use super::{FeedForward, LayerNorm};
use crate::{Activation, Matrix, Result, Scope};

/// An MLP along each sequence, and then an MLP across the channels, each with a residual connection.
pub struct Mixer {
    token_norm: LayerNorm,
    tokens: FeedForward,
    channel_norm: LayerNorm,
    channels: FeedForward,
    length: usize,
}

impl Mixer {
    /// Makes a block for sequences of `length` tokens of `width` channels.
    pub fn new(scope: &Scope, length: usize, width: usize) -> Result<Mixer> {
        Ok(Mixer {
            token_norm: LayerNorm::new(&scope.at("token_norm"), length)?,
            tokens: FeedForward::new(&scope.at("tokens"), length, length.div_ceil(2), Activation::Gelu)?,
            channel_norm: LayerNorm::new(&scope.at("channel_norm"), width)?,
            channels: FeedForward::new(&scope.at("channels"), width, 4 * width, Activation::Gelu)?,
            length,
        })
    }

    /// Mixes sequences that lie end to end, `[sequences × length, width]`.
    pub fn forward(&self, x: &Matrix) -> Result<Matrix> {
        self.forward_reading(x, &x.transpose_blocks(self.length)?)
    }

    /// Mixes `x`, while the token branch reads `along`, `[sequences × width, length]`, in its place.
    pub fn forward_reading(&self, x: &Matrix, along: &Matrix) -> Result<Matrix> {
        let y = x.add_dropped(&self.tokens.forward(&self.token_norm.forward(along)?)?.transpose_blocks(x.cols())?)?;
        y.add_dropped(&self.channels.forward(&self.channel_norm.forward(&y)?)?)
    }
}
