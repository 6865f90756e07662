//! The MLP-Mixer block (Tolstikhin et al., 2021), over sequences of one length.

use super::{FeedForward, LayerNorm};
use crate::{Activation, Matrix, Result, Scope};

pub struct Mixer {
    token_norm: LayerNorm,
    tokens: FeedForward,
    channel_norm: LayerNorm,
    channels: FeedForward,
    length: usize,
}

impl Mixer {
    pub fn new(scope: &Scope, length: usize, width: usize) -> Result<Mixer> {
        Ok(Mixer {
            token_norm: LayerNorm::new(&scope.at("token_norm"), length)?,
            tokens: FeedForward::new(&scope.at("tokens"), length, length.div_ceil(2), Activation::Gelu)?,
            channel_norm: LayerNorm::new(&scope.at("channel_norm"), width)?,
            channels: FeedForward::new(&scope.at("channels"), width, 4 * width, Activation::Gelu)?,
            length,
        })
    }

    /// `x` is sequences end to end.
    pub fn forward(&self, x: &Matrix) -> Result<Matrix> {
        self.forward_reading(x, &x.transpose_blocks(self.length)?)
    }

    /// The token branch reads `along`, which has a row for each sequence and channel.
    pub fn forward_reading(&self, x: &Matrix, along: &Matrix) -> Result<Matrix> {
        let y = x.add_dropped(&self.tokens.forward(&self.token_norm.forward(along)?)?.transpose_blocks(x.cols())?)?;
        y.add_dropped(&self.channels.forward(&self.channel_norm.forward(&y)?)?)
    }
}
