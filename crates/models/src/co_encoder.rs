//! The co-encoder of CROSS: Zhang et al., *Unifying Text Semantics and Graph Structures for Temporal Text-attributed
//! Graphs with Large Language Models* (2025).
//!
//! A node's chain is its own text followed by its visible summaries. At every layer a Transformer block reads the
//! chain, and a mixer exchanges what the chain's last token and the backbone's state of that node know.

use std::ops::Range;

use cross_graph::{NodeId, Past};
use cross_nn::{
    Blend, Error, Group, Matrix, Result, Scope,
    layers::{Linear, Mlp, PostBlock, TimeEncoder},
};

use crate::{
    Batch, Facts, ModelConfig, TextKind,
    blocks::{Distinct, encode_ages, text_rows},
};

/// A node as seen at `past.now()`.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub node: NodeId,
    pub past: Past<'a>,
}

pub(crate) struct CoEncoder {
    text: Linear,
    time: TimeEncoder,
    age: Linear,
    layers: Vec<(PostBlock, Mlp)>,
    output: Mlp,
    summaries: usize,
    facts: Facts,
}

impl CoEncoder {
    pub fn new(scope: &Scope, config: &ModelConfig, facts: &Facts, state_width: usize) -> Result<CoEncoder> {
        let (width, both) = (config.width, config.width + state_width);
        let layer = |layer| {
            let block = PostBlock::new(&scope.at(layer).at("semantic"), width, config.heads, 2 * width)?;
            Ok((block, Mlp::new(&scope.at(layer).at("mixer"), both, both, both)?))
        };
        Ok(CoEncoder {
            text: Linear::new(&scope.at("text"), facts.text_width().max(1), width)?,
            time: TimeEncoder::new(&scope.at("time"), config.time_width)?,
            age: Linear::without_bias(&scope.at("age"), config.time_width, width)?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
            output: Mlp::new(&scope.at("output"), 2 * width + both, width, width)?,
            summaries: config.chain - 1,
            facts: facts.clone(),
        })
    }

    /// The chains after the first block. Until the first mixing a chain depends on its node and time alone, and on its
    /// node alone if it has no summary, so subjects share them.
    fn first_layer(&self, batch: &Batch, subjects: &[Subject]) -> Result<Chains> {
        let (mut distinct, mut groups, mut ranges) = (Distinct::default(), Vec::<Group>::new(), Vec::new());
        let (mut texts, mut ages, mut aged) = (Vec::new(), Vec::new(), Blend::default());
        for &Subject { node, past } in subjects {
            let chain = past.chain(node);
            let chain = &chain[chain.len().saturating_sub(self.summaries)..];
            let place = distinct.place((node, chain.first().map(|_| past.now()))) as usize;
            if place == groups.len() {
                groups.push(Group::within(texts.len()..texts.len() + 1 + chain.len()));
                texts.push((TextKind::Node, past.node_text_id(node)));
                aged.push([]);
                for summary in chain {
                    texts.push((TextKind::Summary, summary.text));
                    aged.push([(ages.len() as u32, 1.0)]);
                    ages.push(past.now().since(summary.time));
                }
            }
            ranges.push(groups[place].keys.clone());
        }
        let (texts, text_rows) = text_rows(&batch.pass, batch.inputs, &self.facts, texts)?;
        let (ages, age_rows) = encode_ages(&self.time, &batch.pass, ages)?;
        let ages = self.age.forward(&ages)?.gather(age_rows)?.blend(&aged)?;
        let tokens = self.text.forward(&texts)?.gather(text_rows)?.add(&ages)?;
        Ok(Chains { tokens: self.layers[0].0.forward(&tokens, &groups)?, ranges })
    }
}

/// The tokens of all chains, and each subject's part of them.
struct Chains {
    tokens: Matrix,
    ranges: Vec<Range<usize>>,
}

impl Chains {
    /// The first `subjects` chains after one more block, each starting from its own last token in `last`.
    fn advance(&self, block: &PostBlock, last: &Matrix, subjects: usize) -> Result<Chains> {
        let (mut rows, mut ranges) = (Vec::new(), Vec::new());
        for (subject, range) in self.ranges[..subjects].iter().enumerate() {
            ranges.push(rows.len()..rows.len() + range.len());
            rows.extend((range.start..range.end - 1).chain([self.tokens.rows() + subject]).map(|row| row as u32));
        }
        let groups: Vec<_> = ranges.iter().cloned().map(Group::within).collect();
        Ok(Chains { tokens: block.forward(&self.tokens.stack(last)?.gather(rows)?, &groups)?, ranges })
    }
}

/// A backbone's way to the co-encoder during one pass. Without a co-encoder, every call hands back what it was given.
pub struct Fusion<'a> {
    encoder: Option<&'a CoEncoder>,
    chains: Option<Chains>,
    /// The latest output of a mixer: [last token ‖ state].
    mixed: Option<Matrix>,
    layer: usize,
}

fn out_of_order() -> Error {
    Error::msg("a backbone must call start, then mix once for each layer, then finish")
}

impl<'a> Fusion<'a> {
    pub(crate) fn new(encoder: Option<&'a CoEncoder>) -> Fusion<'a> {
        Fusion { encoder, chains: None, mixed: None, layer: 0 }
    }

    pub fn is_active(&self) -> bool {
        self.encoder.is_some()
    }

    /// Says whose states the rows given to the other calls will be.
    pub fn start(&mut self, batch: &Batch, subjects: &[Subject]) -> Result<()> {
        self.chains = self.encoder.map(|encoder| encoder.first_layer(batch, subjects)).transpose()?;
        Ok(())
    }

    /// Takes the states after one layer and returns those that the next reads. A call may leave out subjects from the
    /// end, which later calls must then leave out too.
    pub fn mix(&mut self, states: &Matrix) -> Result<Matrix> {
        let Some(encoder) = self.encoder else { return Ok(states.clone()) };
        let (block, mixer) = encoder.layers.get(self.layer).ok_or_else(out_of_order)?;
        let chains = self.chains.as_mut().ok_or_else(out_of_order)?;
        let width = chains.tokens.cols();
        if let Some(mixed) = &self.mixed {
            *chains = chains.advance(block, &mixed.slice_cols(0..width)?, states.rows())?;
        }
        let last = chains.tokens.gather(chains.ranges[..states.rows()].iter().map(|range| range.end as u32 - 1))?;
        let mixed = self.mixed.insert(mixer.forward(&Matrix::join(&[&last, states])?)?);
        self.layer += 1;
        mixed.slice_cols(width..mixed.cols())
    }

    /// Takes the backbone's own output for the subjects of the last layer, and returns their embeddings.
    pub fn finish(&mut self, structural: &Matrix) -> Result<Matrix> {
        let Some(encoder) = self.encoder else { return Ok(structural.clone()) };
        let (chains, mixed) = self.chains.as_ref().zip(self.mixed.as_ref()).ok_or_else(out_of_order)?;
        let semantic = chains.tokens.blend(&Blend::means(chains.ranges[..structural.rows()].iter().cloned()))?;
        encoder.output.forward(&Matrix::join(&[&semantic, structural, mixed])?)
    }
}
