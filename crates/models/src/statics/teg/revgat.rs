//! RevGAT: Li et al., *Training Graph Neural Networks with 1000 Layers* (2021).
//!
//! The blocks are invertible, but their inputs are kept for the backward pass like any others.

use cross_graph::{NodeId, Random, mix};
use cross_nn::{
    Activation, Error, Matrix, Result, Scope,
    layers::{BatchNorm, Linear},
};

use super::{Gat, Layer, Sizes};
use crate::statics::{
    Blueprint, Output, Reading, StaticEncoder,
    inputs::StaticInputs,
    sample::{Block, Sample},
};

const EDGE_DROPOUT: f64 = 0.3;

pub struct RevGat {
    inputs: StaticInputs,
    first: Convolution,
    blocks: Vec<Reversible>,
    last: Normed,
    fan_out: Vec<usize>,
    width: usize,
}

/// GAT with a linear skip.
struct Convolution(Gat, Linear);

/// Batch norm, ReLU, dropout, and then a convolution.
pub(super) struct Normed(BatchNorm, Convolution);

pub(super) struct Reversible(pub [Normed; 2]);

impl Convolution {
    fn new(scope: &Scope, inputs: usize, outputs: usize, heads: usize) -> Result<Convolution> {
        let attention = Gat::new(scope, Sizes { inputs, edges: 0, outputs, heads, is_last: false })?;
        Ok(Convolution(attention, Linear::without_bias(&scope.at("skip"), inputs, outputs)?))
    }

    fn forward(&self, x: &Matrix, block: &Block) -> Result<Matrix> {
        self.0.attend(&self.0.map.forward(x)?, block, None)?.add(&self.1.forward(&block.own(x)?)?)
    }
}

impl Normed {
    fn new(scope: &Scope, width: usize, heads: usize) -> Result<Normed> {
        Ok(Normed(BatchNorm::new(&scope.at("norm"), width)?, Convolution::new(scope, width, width, heads)?))
    }

    pub fn forward(&self, x: &Matrix, mask: &Matrix, block: &Block) -> Result<Matrix> {
        self.1.forward(&self.0.forward(x)?.activate(Activation::Relu)?.multiply(&mask.slice_rows(0..x.rows())?)?, block)
    }
}

impl Reversible {
    pub fn new(scope: &Scope, half: usize, heads: usize) -> Result<Reversible> {
        Ok(Reversible([Normed::new(&scope.at(0), half, heads)?, Normed::new(&scope.at(1), half, heads)?]))
    }

    /// y₁ = x₁ + F₁(x₂) and y₂ = x₂ + F₂(y₁), each of which is a hop.
    pub fn forward(&self, [x1, x2]: [Matrix; 2], masks: &[Matrix; 2], hops: &[Block]) -> Result<[Matrix; 2]> {
        let y1 = hops[0].own(&x1)?.add(&self.0[0].forward(&x2, &masks[0], &hops[0])?)?;
        let y2 = hops[1].own(&x2)?.add(&self.0[1].forward(&y1, &masks[1], &hops[1])?)?;
        Ok([hops[1].own(&y1)?, y2])
    }
}

impl RevGat {
    pub fn boxed(blueprint: &Blueprint) -> Result<Box<dyn StaticEncoder>> {
        let Blueprint { scope, config, .. } = blueprint;
        let inputs = StaticInputs::new(blueprint)?;
        let width = config.width;
        let heads = config.heads;
        if config.layers < 2 || !width.is_multiple_of(2 * heads) {
            return Err(Error::msg(
                "revgat needs model.layers of at least 2, and a model.width that twice model.heads divides",
            ));
        }
        Ok(Box::new(RevGat {
            first: Convolution::new(&scope.at("first"), inputs.node_width, width, heads)?,
            blocks: (2..config.layers)
                .map(|layer| Reversible::new(&scope.at(layer), width / 2, heads))
                .collect::<Result<_>>()?,
            last: Normed::new(&scope.at("last"), width, 1)?,
            inputs,
            fan_out: config.fan_out.clone(),
            width,
        }))
    }
}

impl StaticEncoder for RevGat {
    fn encode(&self, reading: &Reading, nodes: &[NodeId]) -> Result<Matrix> {
        let Reading { pass, view, seed } = reading;
        let sample = Sample::fanning(view.links, nodes, 2 + 2 * self.blocks.len(), *seed, &self.fan_out);
        // One draw for each edge and one mask for each node, shared by all blocks.
        let stays = |edge: &cross_graph::Edge| {
            !pass.is_training() || Random::new(mix(!seed, edge.event.into())).unit() >= EDGE_DROPOUT
        };
        let hops: Vec<_> = sample.blocks.iter().map(|block| block.thinned(stays).with_own_rows(&[0])).collect();
        let x = self.first.forward(&self.inputs.nodes(reading, &sample.nodes)?, &hops[0])?;
        let mask = pass.filled(1.0, x.rows(), self.width)?.dropout()?;
        let halves =
            |x: &Matrix| Ok::<_, Error>([x.slice_cols(0..self.width / 2)?, x.slice_cols(self.width / 2..self.width)?]);
        let masks = halves(&mask)?;
        let mut blocks = self.blocks.iter().zip(hops[1..].chunks(2));
        let [y1, y2] = blocks.try_fold(halves(&x)?, |x, (block, hops)| block.forward(x, &masks, hops))?;
        self.last.forward(&Matrix::join(&[&y1, &y2])?, &mask, &hops[hops.len() - 1])
    }

    fn output(&self) -> Output {
        Output::States(self.width)
    }
}
