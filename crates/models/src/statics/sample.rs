//! The neighbourhoods that a stack of layers reads.

use std::ops::Range;

use cross_graph::{Edge, NodeId, Random, StaticGraph, mix};
use cross_nn::{Blend, Matrix, Pass, Result, Rows};

use crate::blocks::{Distinct, end_to_end};

/// One layer's links. The nodes that it embeds are the first of those that it reads.
pub struct Block {
    /// Each embedded node's part of the links.
    pub sets: Vec<Range<usize>>,
    /// For each link, the row that it reads and the row that it goes to.
    pub from: Rows,
    pub to: Rows,
    pub edges: Vec<Edge>,
}

pub struct Sample {
    /// What the first layer reads.
    pub nodes: Vec<NodeId>,
    /// The first layer's first.
    pub blocks: Vec<Block>,
}

impl Sample {
    /// `max_neighbours` gives the neighbours that a node draws at a hop, which count from 0 at `targets`.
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
                edges.extend(Random::new(mix(seed, node.into())).some(links.edges(node), max_neighbours(hop, node)));
                sizes.push(edges.len() - start);
            }
            let from = edges.iter().map(|edge| nodes.index(edge.partner)).collect();
            blocks.insert(0, Block { edges, ..Block::new(sizes, from) });
        }
        Sample { nodes: nodes.keys, blocks }
    }

    /// `fan_out` gives each hop's limit, the last for any further hops; 0 is none.
    pub fn fanning(links: &StaticGraph, targets: &[NodeId], hops: usize, seed: u64, fan_out: &[usize]) -> Sample {
        let limit =
            |hop: usize| fan_out.get(hop).or(fan_out.last()).copied().filter(|&max_neighbours| max_neighbours > 0);
        Sample::of(links, targets, hops, seed, |hop, _| limit(hop).unwrap_or(usize::MAX))
    }
}

impl Block {
    /// From each node's number of links, and the links' rows.
    pub fn new(sizes: impl IntoIterator<Item = usize>, from: Rows) -> Block {
        let sets = end_to_end(sizes);
        let to = sets.iter().zip(0..).flat_map(|(set, target)| std::iter::repeat_n(target, set.len())).collect();
        Block { sets, from, to, edges: Vec::new() }
    }

    pub fn own(&self, x: &Matrix) -> Result<Matrix> {
        x.slice_rows(0..self.sets.len())
    }

    /// After each node's links, one more for each of `offsets`, from the row that far below the node's own.
    pub fn with_own_rows(&self, offsets: &[usize]) -> Block {
        let own = |target: usize| offsets.iter().map(move |offset| (offset + target) as u32);
        let from = self
            .sets
            .iter()
            .enumerate()
            .flat_map(|(target, set)| self.from[set.clone()].iter().copied().chain(own(target)));
        Block::new(self.sets.iter().map(|set| set.len() + offsets.len()), from.collect())
    }

    /// Without the links for which `keep` is false.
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

    pub fn sum(&self, rows: &[u32]) -> Blend {
        self.weighing(rows, |_, _| 1.0)
    }

    pub fn mean(&self, rows: &[u32]) -> Blend {
        self.weighing(rows, |target, _| 1.0 / self.sets[target].len() as f32)
    }

    /// One column: each node's number of links.
    pub fn counts(&self, pass: &Pass) -> Result<Matrix> {
        pass.constant(self.sets.iter().map(|set| set.len() as f32).collect(), self.sets.len(), 1)
    }
}
