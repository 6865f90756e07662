//! The neighbourhoods that a stack of layers reads.

use std::ops::Range;

use cross_graph::{Edge, NodeId, StaticGraph};
use cross_nn::{Blend, Matrix, Pass, Result, Rows};

use crate::blocks::{Distinct, end_to_end};

/// One layer's links. The nodes that it embeds are the first of those that it reads.
pub struct Block {
    /// Each embedded node's range among the links.
    pub sets: Vec<Range<usize>>,
    /// The row that each link reads.
    pub from: Rows,
    /// The row that each link goes to.
    pub to: Rows,
    /// Each link's edge.
    pub edges: Vec<Edge>,
}

/// The sampled neighbourhoods of some target nodes.
pub struct Sample {
    /// The nodes that the first layer reads, the targets first.
    pub nodes: Vec<NodeId>,
    /// Each layer's links, from the first layer to the last.
    pub blocks: Vec<Block>,
}

impl Sample {
    /// Samples `hops` hops. `max_neighbours` gives a node's limit at a hop, which counts from 0 at `targets`.
    pub fn of(
        links: &StaticGraph,
        targets: &[NodeId],
        hops: usize,
        seed: u64,
        max_neighbours: impl Fn(usize, NodeId) -> usize,
    ) -> Sample {
        let mut nodes = Distinct::default();
        let mut blocks = Vec::new();
        for &node in targets {
            nodes.index(node);
        }
        for hop in 0..hops {
            let mut edges = Vec::<Edge>::new();
            let mut sizes = Vec::new();
            for &node in &nodes.keys {
                let start = edges.len();
                links.sample(node, seed, max_neighbours(hop, node), &mut edges);
                sizes.push(edges.len() - start);
            }
            let from = edges.iter().map(|edge| nodes.index(edge.partner)).collect();
            blocks.insert(0, Block { edges, ..Block::new(sizes, from) });
        }
        Sample { nodes: nodes.keys, blocks }
    }

    /// Samples with a limit for each hop. The last of `fan_out` holds for any further hops, and 0 is no limit.
    pub fn fanning(links: &StaticGraph, targets: &[NodeId], hops: usize, seed: u64, fan_out: &[usize]) -> Sample {
        let limit =
            |hop: usize| fan_out.get(hop).or(fan_out.last()).copied().filter(|&max_neighbours| max_neighbours > 0);
        Sample::of(links, targets, hops, seed, |hop, _| limit(hop).unwrap_or(usize::MAX))
    }
}

impl Block {
    /// Makes a block from each node's number of links, and the rows that the links read.
    pub fn new(sizes: impl IntoIterator<Item = usize>, from: Rows) -> Block {
        let sets = end_to_end(sizes);
        let to = sets.iter().zip(0..).flat_map(|(set, target)| std::iter::repeat_n(target, set.len())).collect();
        Block { sets, from, to, edges: Vec::new() }
    }

    /// The rows of `x` that belong to the embedded nodes.
    pub fn own(&self, x: &Matrix) -> Result<Matrix> {
        x.slice_rows(0..self.sets.len())
    }

    /// A copy in which each node has one more link for each of `offsets`, from the row that far below its own.
    pub fn with_own_rows(&self, offsets: &[usize]) -> Block {
        let own = |target: usize| offsets.iter().map(move |offset| (offset + target) as u32);
        let from = self
            .sets
            .iter()
            .enumerate()
            .flat_map(|(target, set)| self.from[set.clone()].iter().copied().chain(own(target)));
        Block::new(self.sets.iter().map(|set| set.len() + offsets.len()), from.collect())
    }

    /// A copy without the links for which `keep` is false.
    pub fn thinned(&self, keep: impl Fn(&Edge) -> bool) -> Block {
        let kept = |set: &Range<usize>| set.clone().filter(|&link| keep(&self.edges[link]));
        Block::new(
            self.sets.iter().map(|set| kept(set).count()),
            self.sets.iter().flat_map(kept).map(|link| self.from[link]).collect(),
        )
    }

    /// For each node, the sum over its links of the link's row among `rows`, times `weight(node, link)`.
    pub fn weighing(&self, rows: &[u32], weight: impl Fn(usize, usize) -> f32) -> Blend {
        let mut blend = Blend::default();
        for (target, set) in self.sets.iter().enumerate() {
            blend.push(set.clone().map(|link| (rows[link], weight(target, link))));
        }
        blend
    }

    /// For each node, the sum of its links' rows.
    pub fn sum(&self, rows: &[u32]) -> Blend {
        self.weighing(rows, |_, _| 1.0)
    }

    /// For each node, the mean of its links' rows.
    pub fn mean(&self, rows: &[u32]) -> Blend {
        self.weighing(rows, |target, _| 1.0 / self.sets[target].len() as f32)
    }

    /// One column: each node's number of links.
    pub fn counts(&self, pass: &Pass) -> Result<Matrix> {
        pass.constant(self.sets.iter().map(|set| set.len() as f32).collect(), self.sets.len(), 1)
    }
}
