//! How well the destinations' texts suit the texts of some nodes.

use std::sync::OnceLock;

use cross_graph::{NO_TEXT, NodeId, Past, TextId};
use cross_models::{Facts, Inputs, TextKind};
use cross_nn::simd::{dot_i16, vectorised};

/// Up to this many nodes, the products of their texts are kept, in at most 32 MB.
const KEPT_NODES: usize = 4000;
/// A kept product is in units of this, so that it fits 16 bits.
const UNIT: f32 = 65_536.0;

/// The vectors of the nodes' texts at one time.
#[derive(Clone, Copy)]
pub(crate) struct NodeTexts<'a> {
    pub past: Past<'a>,
    pub inputs: Inputs<'a>,
    pub facts: &'a Facts,
}

/// How the mean text of some nodes differs from that of all.
pub(super) struct Taste {
    /// Those of the nodes that have a text.
    nodes: Vec<NodeId>,
    /// The difference, halved so that products fit 32 bits.
    values: Vec<i16>,
    /// Its product with the mean of all, and what turns a product into a feature.
    offset: f32,
    scale: f32,
}

impl<'a> NodeTexts<'a> {
    #[inline(always)]
    fn vector(&self, node: NodeId) -> Option<&'a [i16]> {
        let text = self.past.node_input(node);
        (text != NO_TEXT).then(|| self.inputs.vectors.vector(TextKind::Node, text))
    }

    /// The taste of some nodes, if any has a text.
    pub(super) fn taste(&self, nodes: impl IntoIterator<Item = NodeId>) -> Option<Taste> {
        let mean = self.facts.mean_node_vector();
        let nodes = Vec::from_iter(nodes.into_iter().filter(|&node| self.past.node_input(node) != NO_TEXT));
        if nodes.is_empty() || mean.is_empty() {
            return None;
        }
        vectorised(
            #[inline(always)]
            || {
                let mut sums = vec![0; mean.len()];
                for vector in nodes.iter().filter_map(|&node| self.vector(node)) {
                    sums.iter_mut().zip(vector).for_each(|(sum, &value)| *sum += i32::from(value));
                }
                let count = nodes.len() as f32;
                let halved = |(&sum, &mean): (&i32, &i16)| (((sum as f32 / count) as i32 - i32::from(mean)) / 2) as i16;
                let values = Vec::from_iter(sums.iter().zip(mean).map(halved));
                let scale = 4.0 / (f32::from(i16::MAX) * (dot_i16(&values, &values) + 1e5).sqrt());
                Some(Taste { nodes, offset: dot_i16(&values, mean), scale, values })
            },
        )
    }

    /// About the cosine between a taste and a node's text, on the scale of the other features; 0 without a text.
    #[inline(always)]
    pub(super) fn cosine(&self, taste: &Taste, node: NodeId) -> f32 {
        taste.scale * self.product(taste, node)
    }

    #[inline(always)]
    fn product(&self, taste: &Taste, node: NodeId) -> f32 {
        self.vector(node).map_or(0.0, |vector| dot_i16(&taste.values, vector) - taste.offset)
    }

    #[inline(always)]
    fn kept_product(&self, taste: &Taste, node: NodeId) -> i16 {
        (self.product(taste, node) / UNIT).round_ties_even() as i16
    }
}

/// For a small graph, the product of each node's own [`Taste`] with every node's text.
///
/// A taste is a mean of a few nodes' own, so its cosines take a few short rows, and not every text's vector.
#[derive(Clone, Default)]
pub(super) struct TextProducts {
    /// By node, the text that the rows were made with. It is empty for a large graph.
    texts: Vec<TextId>,
    /// By node. Each is made on first use.
    rows: Vec<OnceLock<Vec<i16>>>,
}

impl TextProducts {
    pub fn new(past: Past, nodes: usize) -> TextProducts {
        let nodes = if nodes <= KEPT_NODES { nodes } else { 0 };
        let texts = (0..nodes as NodeId).map(|node| past.node_input(node)).collect();
        TextProducts { texts, rows: vec![OnceLock::new(); nodes] }
    }

    /// Catches up with a later time, at which there are this many nodes, and only the `changed` may have another text.
    pub fn update(&mut self, now: NodeTexts, nodes: usize, changed: &[NodeId]) {
        if nodes > KEPT_NODES {
            return *self = TextProducts::default();
        }
        self.texts.resize(nodes, NO_TEXT);
        self.rows.resize(nodes, OnceLock::new());
        let is_new = |&node: &NodeId| now.past.node_input(node) != self.texts[node as usize];
        let changed = Vec::from_iter(changed.iter().copied().filter(is_new));
        for &node in &changed {
            self.texts[node as usize] = now.past.node_input(node);
            self.rows[node as usize].take();
        }
        for (row, owner) in self.rows.iter_mut().zip(0..) {
            let Some(row) = row.get_mut() else { continue };
            row.reserve_exact(nodes - row.len());
            row.resize(nodes, 0);
            let Some(taste) = changed.first().and_then(|_| now.taste([owner])) else { continue };
            changed.iter().for_each(|&node| row[node as usize] = now.kept_product(&taste, node));
        }
    }

    /// Whether the graph is small enough.
    pub fn are_kept(&self) -> bool {
        !self.rows.is_empty()
    }

    /// Turns a zero for each node into its [`NodeTexts::cosine`], to within rounding.
    pub fn add_cosines(&self, now: NodeTexts, taste: &Taste, sums: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                for &node in &taste.nodes {
                    let row = self.rows[node as usize].get_or_init(|| self.row(now, node));
                    sums.iter_mut().zip(row).for_each(|(sum, &product)| *sum += f32::from(product));
                }
                let scale = taste.scale * UNIT / taste.nodes.len() as f32;
                sums.iter_mut().for_each(|sum| *sum *= scale);
            },
        );
    }

    fn row(&self, now: NodeTexts, owner: NodeId) -> Vec<i16> {
        let mut row = vec![0; self.rows.len()];
        if let Some(taste) = now.taste([owner]) {
            vectorised(
                #[inline(always)]
                || {
                    for (product, node) in row.iter_mut().zip(0..) {
                        *product = now.kept_product(&taste, node);
                    }
                },
            );
        }
        row
    }
}
