//! Tail-GNN: Liu, Nguyen and Fang, *Tail-Node Graph Neural Networks* (2021).
//!
//! Well-connected nodes teach how a node relates to its neighbourhood. A layer in *tail mode* then supplies what a node's
//! own lacks, as one more neighbour.

use cross_graph::{NodeId, Random, StaticGraph, TAIL_DEGREE, mix};
use cross_nn::{Activation, Blend, Init, Losses, Matrix, Result, Scope, Weight, layers::Linear};

use super::missing::Missing;
use crate::{
    TailAblation,
    statics::{
        Blueprint, Output, Reading, StaticEncoder, StaticStep,
        encoder::LINK_WIDTH,
        inputs::StaticInputs,
        sample::{Block, Sample},
        teg::{Gat, Layer as _, Sizes},
    },
};

/// η, the weight of fooling the discriminator.
const ADVERSARY: f32 = 0.1;
/// μ, the weight of the constraint that heads miss nothing.
const COMPLETENESS: f32 = 0.001;
const DISCRIMINATOR_STEPS: u64 = 2;

/// The network that Tail-GNN is built on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aggregator {
    Gcn,
    Gat,
    Sage,
}

/// Two layers that can add missing information, and a discriminator of heads from forged tails.
pub struct TailGnn {
    inputs: StaticInputs,
    layers: [Layer; 2],
    /// GraphSAGE's last map.
    output: Option<Linear>,
    discriminator: Option<[Linear; 2]>,
    aggregator: Aggregator,
    ablation: TailAblation,
    outputs: usize,
}

struct Layer {
    combine: Combine,
    missing: Option<Missing>,
}

enum Combine {
    Mean(Weight, Weight),
    Attention(Gat),
    SideBySide(Linear),
}

impl Combine {
    fn new(scope: &Scope, aggregator: Aggregator, sizes: Sizes) -> Result<Combine> {
        let Sizes { inputs, outputs, .. } = sizes;
        let weight = |name, rows| scope.weight(name, (rows, outputs), Init::Uniform((outputs as f32).sqrt().recip()));
        Ok(match aggregator {
            Aggregator::Gcn => Combine::Mean(weight("weight", inputs)?, weight("bias", 1)?),
            Aggregator::Gat => Combine::Attention(Gat::new(scope, sizes)?),
            Aggregator::Sage => Combine::SideBySide(Linear::without_bias(scope, inputs, outputs)?),
        })
    }

    fn forward(&self, x: &Matrix, missing: Option<&Matrix>, block: &Block) -> Result<Matrix> {
        let map = x.pass().weight(match self {
            Combine::Mean(weight, _) => weight,
            Combine::SideBySide(map) | Combine::Attention(Gat { map, .. }) => map.weight(),
        });
        let mapped = x.affine(&map, None)?;
        let count = block.sets.len();
        let missing = missing.map(|missing| missing.affine(&map, None)).transpose()?;
        let with_own = || match &missing {
            Some(missing) => mapped.stack(missing).map(|both| (both, block.with_own_rows(&[0, x.rows()]))),
            None => Ok((mapped.clone(), block.with_own_rows(&[0]))),
        };
        match self {
            Combine::Mean(_, bias) => {
                let (rows, block) = with_own()?;
                // In tail mode the bias is inside the mean.
                let share = |node: usize| if missing.is_some() { 1.0 / block.sets[node].len() as f32 } else { 1.0 };
                let biases = x
                    .pass()
                    .weight(bias)
                    .gather(vec![0; count])?
                    .blend(&Blend::sums((0..count).map(|row| row..row + 1), share))?;
                rows.blend(&block.mean(&block.from))?.add(&biases)
            }
            Combine::Attention(gat) => with_own().and_then(|(rows, block)| gat.attend(&rows, &block, None)),
            Combine::SideBySide(_) => {
                let mut around = mapped.blend(&block.mean(&block.from))?;
                if let Some(missing) = &missing {
                    let shares =
                        Blend::sums((0..count).map(|row| row..row + 1), |row| 1.0 / (block.sets[row].len() + 1) as f32);
                    around = around.add(&missing.blend(&shares)?)?;
                }
                Matrix::join(&[&block.own(&mapped)?, &around])
            }
        }
    }
}

/// Samples neighbourhoods in which each head keeps one to five of its neighbours. Those it drops still see it.
fn forged(links: &StaticGraph, nodes: &[NodeId], seed: u64) -> Sample {
    let max_neighbours = |_, node: NodeId| {
        if links.is_tail(node) { usize::MAX } else { 1 + Random::new(mix(!seed, node.into())).below(TAIL_DEGREE) }
    };
    Sample::of(links, nodes, 2, seed, max_neighbours)
}

impl TailGnn {
    pub fn boxed(blueprint: &Blueprint, aggregator: Aggregator) -> Result<Box<dyn StaticEncoder>> {
        let &Blueprint { ref scope, config, classes, .. } = blueprint;
        let inputs = StaticInputs::new(blueprint)?;
        let ablation = config.ablation;
        let outputs = classes.unwrap_or(LINK_WIDTH);
        let layer = |name, inputs, outputs, heads| -> Result<Layer> {
            let scope = scope.at(name);
            let adapts = ablation != TailAblation::GlobalRelation;
            let learns =
                !matches!(ablation, TailAblation::NoMissing | TailAblation::RandomMissing | TailAblation::Plain);
            Ok(Layer {
                combine: Combine::new(&scope, aggregator, Sizes { inputs, edges: 0, outputs, heads, is_last: false })?,
                missing: learns
                    .then(|| Missing::new(&scope.at("missing"), inputs, outputs, classes.is_none(), adapts))
                    .transpose()?,
            })
        };
        let is_sage = aggregator == Aggregator::Sage;
        let discriminate = |name, width| Linear::new(&scope.at("discriminator").at(name), outputs, width);
        let is_adversarial = !matches!(ablation, TailAblation::NoAdversary | TailAblation::Plain);
        Ok(Box::new(TailGnn {
            layers: [
                layer(0, inputs.node_width, config.width, config.heads)?,
                layer(1, config.width << u8::from(is_sage), outputs, 1)?,
            ],
            output: is_sage.then(|| Linear::new(&scope.at("output"), 2 * outputs, outputs)).transpose()?,
            discriminator: if is_adversarial {
                Some([discriminate("hidden", outputs)?, discriminate("output", 1)?])
            } else {
                None
            },
            inputs,
            aggregator,
            ablation,
            outputs,
        }))
    }

    /// Returns the outputs, and each layer's missing information.
    ///
    /// In head mode the latter is computed for the outputs' nodes only, for its loss, and is not added.
    fn forward(&self, reading: &Reading, sample: &Sample, in_tail_mode: bool) -> Result<(Matrix, Vec<Matrix>)> {
        let mut x = self.inputs.nodes(reading, &sample.nodes)?;
        let mut found = Vec::new();
        let outputs = sample.blocks[1].sets.len();
        let is_plain = self.ablation == TailAblation::Plain && self.aggregator != Aggregator::Gat;
        for (depth, (layer, block)) in self.layers.iter().zip(&sample.blocks).enumerate() {
            let count = if in_tail_mode { block.sets.len() } else { outputs };
            let missing = match &layer.missing {
                Some(missing) => Some(
                    missing
                        .forward(&x.slice_rows(0..count)?, &x.blend(&block.mean(&block.from))?.slice_rows(0..count)?)?,
                ),
                None if self.ablation == TailAblation::RandomMissing => {
                    let width = x.cols();
                    let randoms = sample.nodes[..count].iter().map(|&node| Random::new(node.into()));
                    let noise =
                        randoms.flat_map(|mut random| (0..width).map(move |_| random.normal() / (width as f32).sqrt()));
                    Some(reading.pass.constant(noise.collect(), count, width)?)
                }
                None => None,
            };
            x = layer.combine.forward(&x, missing.as_ref().filter(|_| in_tail_mode), block)?;
            found.extend(missing);
            if depth == 0 || self.output.is_some() {
                x = x.activate(if is_plain { Activation::Relu } else { Activation::Elu })?;
                x = if self.output.is_some() { x.unit_rows()? } else { x };
                x = if depth == 0 { x.dropout()? } else { x };
            }
        }
        Ok((self.output.as_ref().map_or(Ok(x.clone()), |output| output.forward(&x))?, found))
    }
}

/// The logit that each row is a real head's.
fn discriminate([hidden, output]: &[Linear; 2], z: &Matrix) -> Result<Matrix> {
    output.forward(&hidden.forward(&z.activate_and_drop(Activation::Elu)?)?.activate(Activation::Elu)?)
}

impl StaticEncoder for TailGnn {
    fn encode(&self, reading: &Reading, nodes: &[NodeId]) -> Result<Matrix> {
        Ok(self.forward(reading, &Sample::fanning(reading.view.links, nodes, 2, 0, &[]), true)?.0)
    }

    fn output(&self) -> Output {
        Output::Final(self.outputs)
    }

    fn learn(&self, step: &mut StaticStep) -> Result<f64> {
        let reading = step.reading(0);
        let links = step.view.links;
        let mut losses = Losses::default();
        let whole = Sample::fanning(links, step.nodes, 2, 0, &[]);
        let (as_heads, missing) = self.forward(&reading, &whole, false)?;
        if self.ablation == TailAblation::Plain {
            step.add_task(&mut losses, &as_heads, 1.0)?;
            return step.descend(&losses);
        }
        let cut = if self.ablation == TailAblation::NoForging { whole } else { forged(links, step.nodes, step.seed) };
        let as_tails = self.forward(&reading, &cut, true)?.0;
        [&as_heads, &as_tails].into_iter().try_for_each(|z| step.add_task(&mut losses, z, 0.5))?;
        missing.iter().try_for_each(|missing| losses.lengths(missing, COMPLETENESS))?;
        if let Some(discriminator) = &self.discriminator {
            let both = [as_heads.to_vec()?, as_tails.to_vec()?].concat();
            for number in 1..=DISCRIMINATOR_STEPS {
                let z = step.reading(number).pass.constant(both.clone(), 2 * as_heads.rows(), self.outputs)?;
                let mut own = Losses::default();
                own.binary(&discriminate(discriminator, &z)?, |row, _| row < as_heads.rows(), 1.0)?;
                step.descend(&own)?;
            }
            losses.binary(
                &reading.pass.with_frozen_weights(|| discriminate(discriminator, &as_tails))?,
                |_, _| false,
                -ADVERSARY,
            )?;
        }
        step.descend(&losses)
    }
}

#[cfg(test)]
mod tests {
    use cross_graph::GraphBuilder;
    use cross_nn::{Device, Pass, Weights};

    use super::*;

    #[test]
    fn what_is_missing_counts_as_one_more_neighbour() -> Result<()> {
        let pass = Pass::inference(&Device::Cpu);
        let sizes = Sizes { inputs: 2, edges: 0, outputs: 2, heads: 1, is_last: false };
        let x = pass.constant(vec![1.0, 2.0, -3.0, 0.5, 7.0, -4.0], 3, 2)?;
        for aggregator in [Aggregator::Gcn, Aggregator::Gat] {
            let layer = Combine::new(&Weights::new(0, &Device::Cpu).scope("layer"), aggregator, sizes)?;
            if let Combine::Mean(_, bias) = &layer {
                bias.edit(|values| values.fill(0.0))?;
            }
            let as_tail =
                layer.forward(&x.slice_rows(0..2)?, Some(&x.slice_rows(2..3)?), &Block::new([1], [1].into()))?;
            let gap = as_tail.subtract(&layer.forward(&x, None, &Block::new([2], [1, 2].into()))?)?;
            assert!(gap.to_vec()?.iter().all(|gap| gap.abs() < 1e-6));
        }
        Ok(())
    }

    #[test]
    fn a_forged_head_has_one_to_five_neighbours() {
        let mut builder = GraphBuilder::default();
        (0..40)
            .flat_map(|a| (0..a).map(move |b| (a, b)))
            .for_each(|(a, b)| builder.event(&a.to_string(), &b.to_string(), 0.into(), ""));
        let links = StaticGraph::of(&builder.build(), false, |_| true);
        let blocks = forged(&links, &Vec::from_iter(links.nodes()), 0).blocks;
        assert_eq!(
            std::collections::BTreeSet::from_iter(blocks[0].sets.iter().map(|set| set.len())),
            [1, 2, 3, 4, 5].into()
        );
        assert_eq!(blocks[0].from, blocks[1].from);
    }
}
