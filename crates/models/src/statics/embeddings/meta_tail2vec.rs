//! meta-tail2vec: Liu et al., *Towards Locality-Aware Meta-Learning of Tail Node Embeddings on Networks* (2020).
//!
//! A regressor from a node's surroundings to its DeepWalk vector is adapted to each node's neighbours, by first-order MAML.

use std::collections::BTreeSet;

use cross_graph::{NodeId, Random, StaticGraph, TAIL_DEGREE};
use cross_nn::{Adam, Device, Gradients, Losses, Matrix, Pass, Result, Weights, layers::Mlp, simd::add_scaled};

use super::{
    Study, Table, deepwalk,
    refiners::{mean_of, refine},
    standardised,
};

const FAN_OUT: [usize; 2] = [50, 25];
const INNER_STEPS: usize = 5;
/// The rate of adaptation, for standardised vectors. The error is a mean over the columns, so its gradient is small: at
/// the reference's 0.01, five steps change it by under 1%.
const INNER_RATE: f32 = 0.3;
const TASKS: usize = 4;
const MAX_GRADIENT: f32 = 10.0;

/// Pairs of a node's surroundings and the vector that they should give.
pub(super) type Examples<'a> = Vec<(&'a [f32], &'a [f32])>;

pub(super) struct Regressor {
    pub weights: Weights,
    network: Mlp,
}

impl Regressor {
    pub fn new(width: usize, seed: u64, device: &Device) -> Result<Regressor> {
        let weights = Weights::new(seed, device);
        Ok(Regressor { network: Mlp::new(&weights.scope("regressor"), width, 4 * width, width)?, weights })
    }

    fn predict(&self, inputs: &[&[f32]]) -> Result<Matrix> {
        self.network.forward(&Pass::training(self.weights.device(), 0.0, 0).constant(
            inputs.concat(),
            inputs.len(),
            inputs[0].len(),
        )?)
    }

    pub fn error(&self, examples: &Examples) -> Result<Losses> {
        let (inputs, wanted): (Vec<_>, Vec<_>) = examples.iter().copied().unzip();
        let mut losses = Losses::default();
        let found = self.predict(&inputs)?;
        losses.squares(
            &found.subtract(&found.pass().constant(wanted.concat(), found.rows(), found.cols())?)?,
            1.0 / found.cols() as f32,
        )?;
        Ok(losses)
    }

    /// Runs `work` on the weights as a few steps on `support` leave them, and then puts them back.
    pub fn adapted<T>(&self, support: &Examples, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let shared = self.weights.snapshot()?;
        let named = self.weights.named();
        for _ in 0..INNER_STEPS {
            let gradients = self.error(support)?.backward()?.clipped(MAX_GRADIENT);
            for (_, weight) in &named {
                weight.edit(|values| add_scaled(values, -INNER_RATE, gradients.dense(weight).unwrap_or_default()))?;
            }
        }
        let result = work();
        self.weights.restore(&shared)?;
        result
    }
}

/// The mean vector within two hops of `node`, reached through `first`.
fn surroundings(links: &StaticGraph, table: &Table, node: NodeId, first: &[NodeId], random: &mut Random) -> Vec<f32> {
    let second =
        first.iter().flat_map(|&partner| random.some(links.edges(partner), FAN_OUT[1])).map(|edge| edge.partner);
    let mut near: BTreeSet<_> = second.chain(first.iter().copied()).collect();
    near.remove(&node);
    mean_of(table, near.into_iter())
}

/// Trains the regressor on heads that play tails, and replaces each tail's vector by its adapted prediction.
pub fn meta_tail2vec(study: &mut Study) -> Result<Table> {
    let table = standardised(&deepwalk(study)?);
    let links = study.view.links;
    let random = &mut study.random;
    let partners = |node, max_partners, random: &mut Random| {
        random.some(links.edges(node), max_partners).map(|edge| edge.partner).collect::<Vec<_>>()
    };
    let around: Table = links
        .nodes()
        .map(|node| surroundings(links, &table, node, &partners(node, FAN_OUT[0], random), random))
        .collect();
    let support = |nodes: &[NodeId]| {
        nodes.iter().map(|&node| (&around[node as usize][..], &table[node as usize][..])).collect::<Examples>()
    };

    let regressor = Regressor::new(study.config.width, random.bits(), study.device)?;
    let heads = Vec::from_iter(links.nodes().filter(|&node| !links.is_tail(node)));
    let mut adam = Adam::new(&regressor.weights, 0.0)?;
    for _ in (0..study.config.rounds).filter(|_| !heads.is_empty()) {
        let mut gradients = Gradients::default();
        for _ in 0..TASKS {
            let head = *random.pick(&heads);
            let kept = partners(head, TAIL_DEGREE, random);
            let as_tail = surroundings(links, &table, head, &kept, random);
            let query = || regressor.error(&vec![(&as_tail, &table[head as usize])])?.backward();
            gradients.add(regressor.adapted(&support(&kept), query)?.clipped(MAX_GRADIENT));
        }
        adam.step(&gradients, 1e-3)?;
    }
    refine(links, &table, |node| {
        regressor.adapted(&support(&Vec::from_iter(links.partners(node))), || {
            regressor.predict(&[&around[node as usize]])?.to_vec()
        })
    })
}
