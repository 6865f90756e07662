//! The co-encoder of CROSS: Zhang et al., *Unifying Text Semantics and Graph Structures for Temporal Text-attributed
//! Graphs with Large Language Models* (2025).
//!
//! A node's chain is its own text followed by its visible summaries. At every layer a Transformer block reads the
//! chain, and a mixer exchanges what the chain's last token and the backbone's state of that node know.

use std::ops::Range;

use cross_graph::Random;
use cross_nn::{
    Blend, Error, Group, Matrix, Result, Scope,
    layers::{Linear, Mlp, PostBlock, TimeEncoder},
};

use crate::{
    Batch, ChainTime, Facts, Mixing, ModelConfig, Subject, TextKind,
    blocks::{Distinct, encode_ages, text_rows},
};

/// The co-encoder's weights: the map of a chain's tokens, a block and a mixer for each layer, and the output.
pub(crate) struct CoEncoder {
    text: Linear,
    ages: Option<(TimeEncoder, Linear)>,
    layers: Vec<(PostBlock, Option<Mlp>)>,
    output: Mlp,
    summaries: usize,
    mixing: Mixing,
    is_scrambled: bool,
    facts: Facts,
}

impl CoEncoder {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts, state_width: usize) -> Result<CoEncoder> {
        let width = config.width;
        let both = config.width + state_width;
        let mixes = matches!(config.mixing, Mixing::Last | Mixing::All);
        let layer = |layer| {
            let block = PostBlock::new(&scope.at(layer).at("semantic"), width, config.heads, 2 * width)?;
            Ok((block, mixes.then(|| Mlp::new(&scope.at(layer).at("mixer"), both, both, both)).transpose()?))
        };
        let ages = || -> Result<_> {
            let time = TimeEncoder::new(&scope.at("time"), config.time_width)?;
            Ok((time, Linear::without_bias(&scope.at("age"), config.time_width, width)?))
        };
        let read = if config.mixing == Mixing::SemanticOnly { width } else { 2 * width + both * usize::from(mixes) };
        Ok(CoEncoder {
            text: Linear::new(&scope.at("text"), facts.text_width().max(1), width)?,
            ages: (config.chain_time != ChainTime::None).then(ages).transpose()?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
            output: Mlp::new(&scope.at("output"), read, width, width)?,
            mixing: config.mixing,
            is_scrambled: config.chain_time == ChainTime::Scrambled,
            summaries: config.chain - 1,
            facts: facts.clone(),
        })
    }

    /// The subjects' chains after the first Transformer block, `[tokens, width]`.
    ///
    /// Until the first mixing a chain depends on its node and time alone, and on its node alone if it has no summary,
    /// so subjects share chains.
    fn first_layer(&self, batch: &Batch, subjects: &[Subject]) -> Result<Chains> {
        let mut distinct = Distinct::default();
        let mut groups = Vec::<Group>::new();
        let mut ranges = Vec::new();
        let mut texts = Vec::new();
        let mut ages = Vec::new();
        let mut aged = Blend::default();
        for &Subject { node, past } in subjects {
            let chain = past.chain(node);
            let chain = &chain[chain.len().saturating_sub(self.summaries)..];
            let index = distinct.index((node, past.node_text_id(node), chain.first().map(|_| past.now()))) as usize;
            if index == groups.len() {
                groups.push(Group::within(texts.len()..texts.len() + 1 + chain.len()));
                texts.push((TextKind::Node, past.node_text_id(node)));
                aged.push([]);
                for summary in chain {
                    texts.push((TextKind::Summary, summary.text));
                    aged.push([(ages.len() as u32, 1.0)]);
                    ages.push(past.now().since(summary.time));
                }
                if let Some(latest) = chain.last().filter(|_| self.is_scrambled) {
                    let first = texts.len() - chain.len();
                    Random::named(latest.time.seed(), past.name(node)).shuffle(&mut texts[first..]);
                }
            }
            ranges.push(groups[index].keys.clone());
        }
        let (texts, text_rows) = text_rows(&batch.pass, batch.inputs, &self.facts, texts)?;
        let mut tokens = self.text.forward(&texts)?.gather(text_rows)?;
        if let Some((time, map)) = &self.ages {
            let (ages, age_rows) = encode_ages(time, &batch.pass, ages)?;
            tokens = tokens.add(&map.forward(&ages)?.gather(age_rows)?.blend(&aged)?)?;
        }
        Ok(Chains { tokens: self.layers[0].0.forward(&tokens, &groups)?, ranges })
    }
}

/// The tokens of all chains, `[tokens, width]`, and each subject's range among them.
struct Chains {
    tokens: Matrix,
    ranges: Vec<Range<usize>>,
}

impl Chains {
    /// Runs one more block over the first `subjects` chains, whose last tokens are first replaced by the mixed ones.
    fn advance(&self, block: &PostBlock, mixed: Option<&Mixed>, subjects: usize) -> Result<Chains> {
        let mut rows = Vec::new();
        let mut ranges = Vec::new();
        let below = self.tokens.rows();
        for (subject, range) in self.ranges[..subjects].iter().enumerate() {
            let own = mixed.map_or(0..0, |mixed| mixed.ranges[subject].clone());
            ranges.push(rows.len()..rows.len() + range.len());
            rows.extend((range.start..range.end - own.len()).chain(own.map(|row| below + row)).map(|row| row as u32));
        }
        let tokens = match mixed {
            Some(mixed) => self.tokens.stack(&mixed.tokens)?,
            None => self.tokens.clone(),
        };
        let groups: Vec<_> = ranges.iter().cloned().map(Group::within).collect();
        Ok(Chains { tokens: block.forward(&tokens.gather(rows)?, &groups)?, ranges })
    }

    /// Passes [token ‖ state] through the mixer, for each chain's last token or for all its tokens.
    fn mix(&self, mixer: &Mlp, states: &Matrix, mixing: Mixing) -> Result<Mixed> {
        let mut rows = Vec::new();
        let mut owners = Vec::new();
        let mut ranges = Vec::new();
        for (range, subject) in self.ranges[..states.rows()].iter().zip(0..) {
            let first = if mixing == Mixing::All { range.start } else { range.end - 1 };
            ranges.push(rows.len()..rows.len() + range.end - first);
            rows.extend(first as u32..range.end as u32);
            owners.resize(rows.len(), subject);
        }
        let each = mixer.forward(&Matrix::join(&[&self.tokens.gather(rows)?, &states.gather(owners)?])?)?;
        let means = each.blend(&Blend::means(ranges.iter().cloned()))?;
        Ok(Mixed { tokens: each.slice_cols(0..self.tokens.cols())?, ranges, means })
    }
}

/// A mixer's output.
struct Mixed {
    /// The tokens that took part, and each subject's part of them.
    tokens: Matrix,
    ranges: Vec<Range<usize>>,
    /// For each subject, [token ‖ state] averaged over those tokens.
    means: Matrix,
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
        let means = &self.mixed.insert(chains.mix(mixer, states, encoder.mixing)?).means;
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
        encoder.output.forward(&Matrix::join(&parts)?)
    }
}
