//! The co-encoder of CROSS: Zhang et al., *Unifying Text Semantics and Graph Structures for Temporal Text-attributed
//! Graphs with Large Language Models* (2025).
//!
//! A node's chain is its own text, its visible summaries, and a live token for what has happened since. At every layer a
//! Transformer block reads the chain, and a mixer exchanges what the chain's last token and the backbone's state of that
//! node know. The ranker's comparison of chains also sets the two ends' chains directly against each other.

mod chains;
mod no_backbone;
mod tokens;

use cross_nn::{
    Blend, Error, Matrix, Result, Scope,
    layers::{Mlp, PostBlock},
};

pub(crate) use self::no_backbone::NoBackbone;
use self::{
    chains::{Chains, Mixed},
    tokens::TokenReader,
};
use crate::{Architecture, Batch, Facts, Mixing, ModelConfig, Subject, node_cache::NodeLayer};

/// The columns of a residual chain for each attention head. A wider chain memorises its nodes' text vectors.
const HEAD_WIDTH: usize = 8;

/// The co-encoder's weights: the map of a chain's tokens, a block and a mixer for each layer, and the output.
pub(crate) struct CoEncoder {
    tokens: TokenReader,
    layers: Vec<(PostBlock, Option<Mlp>)>,
    output: Mlp,
    /// The columns of a token.
    width: usize,
    mixing: Mixing,
    /// Whether the mixers and the output add to the backbone's states, and do not replace them.
    is_residual: bool,
}

impl NodeLayer for CoEncoder {
    /// The tokens hold their ages.
    const IS_LASTING: bool = false;
}

impl CoEncoder {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts, state_width: usize) -> Result<CoEncoder> {
        let is_residual = config.co_encoder == Architecture::Residual && config.mixing != Mixing::SemanticOnly;
        let width = if config.co_encoder == Architecture::Paper { config.width } else { HEAD_WIDTH * config.heads };
        let mlp = |scope: &Scope, inputs, hidden, outputs| match is_residual {
            true => Mlp::from_zero(scope, inputs, width, outputs),
            false => Mlp::new(scope, inputs, hidden, outputs),
        };
        let both = width + state_width;
        let mixes = matches!(config.mixing, Mixing::Last | Mixing::All);
        let layer = |layer| {
            let block = PostBlock::new(&scope.at(layer).at("semantic"), width, config.heads, 2 * width)?;
            Ok((block, mixes.then(|| mlp(&scope.at(layer).at("mixer"), both, both, both)).transpose()?))
        };
        let structural = if config.mixing == Mixing::SemanticOnly { 0 } else { config.width };
        let read = width + structural + both * usize::from(mixes);
        Ok(CoEncoder {
            tokens: TokenReader::new(scope, config, facts, width)?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
            output: mlp(&scope.at("output"), read, config.width, config.width)?,
            width,
            mixing: config.mixing,
            is_residual,
        })
    }

    /// The subjects' chains after the first Transformer block.
    fn first_layer(&self, batch: &Batch, subjects: &[Subject]) -> Result<Chains> {
        let (tokens, ranges) = batch.subject_rows::<CoEncoder>(subjects, self.width, |some| {
            let subjects = Vec::from_iter(some.iter().map(|&index| subjects[index]));
            let (Chains { tokens, ranges }, groups) = self.tokens.read(batch, &subjects)?;
            Ok((self.layers[0].0.forward(&tokens, &groups)?, ranges))
        })?;
        Ok(Chains { tokens, ranges })
    }
}

/// The co-encoder as a backbone calls it during one pass.
///
/// Without a co-encoder, every call returns what it was given.
pub struct Fusion<'a> {
    encoder: Option<&'a CoEncoder>,
    chains: Option<Chains>,
    mixed: Option<Mixed>,
    layer: usize,
}

fn out_of_order() -> Error {
    Error::msg("a backbone must call start, then mix once for each layer, then finish")
}

impl<'a> Fusion<'a> {
    pub(crate) fn new(encoder: Option<&'a CoEncoder>) -> Fusion<'a> {
        Fusion { encoder, chains: None, mixed: None, layer: 0 }
    }

    /// Whether there is a co-encoder.
    pub fn is_active(&self) -> bool {
        self.encoder.is_some()
    }

    /// Reads the chains of `subjects`. The rows given to the other calls belong to these subjects, in this order.
    pub fn start(&mut self, batch: &Batch, subjects: &[Subject]) -> Result<()> {
        self.chains = self.encoder.map(|encoder| encoder.first_layer(batch, subjects)).transpose()?;
        Ok(())
    }

    /// Mixes one layer's states, `[subjects, shape().state]`, with the chains, and returns the next layer's input.
    ///
    /// A call may leave out subjects from the end, which later calls must then leave out too.
    pub fn mix(&mut self, states: &Matrix) -> Result<Matrix> {
        let Some(encoder) = self.encoder else { return Ok(states.clone()) };
        let (block, mixer) = encoder.layers.get(self.layer).ok_or_else(out_of_order)?;
        let chains = self.chains.as_mut().ok_or_else(out_of_order)?;
        if self.layer > 0 {
            *chains = chains.advance(block, self.mixed.as_ref(), states.rows())?;
        }
        self.layer += 1;
        let Some(mixer) = mixer else { return Ok(states.clone()) };
        let means = &self.mixed.insert(chains.mix(mixer, states, encoder.mixing, encoder.is_residual)?).means;
        means.slice_cols(chains.tokens.cols()..means.cols())
    }

    /// Combines the backbone's own output with the chains into the embeddings, `[subjects, width]`.
    pub fn finish(&mut self, structural: &Matrix) -> Result<Matrix> {
        let Some(encoder) = self.encoder else { return Ok(structural.clone()) };
        let chains = self.chains.as_ref().filter(|_| self.layer > 0).ok_or_else(out_of_order)?;
        let semantic = chains.tokens.blend(&Blend::means(chains.ranges[..structural.rows()].iter().cloned()))?;
        let mut parts = vec![&semantic];
        parts.extend((encoder.mixing != Mixing::SemanticOnly).then_some(structural));
        parts.extend(self.mixed.as_ref().map(|mixed| &mixed.means));
        let output = encoder.output.forward(&Matrix::join(&parts)?)?;
        if encoder.is_residual { structural.add(&output) } else { Ok(output) }
    }
}
