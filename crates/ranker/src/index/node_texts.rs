//! How well the destinations' texts suit the texts of some nodes.

use std::sync::OnceLock;

use cross_graph::{NO_TEXT, NodeId, Past, TextId, original};
use cross_models::{Facts, Inputs, TextKind};
use cross_nn::simd::{dot_i16, vectorised};

use crate::Context;

/// Up to this many nodes, the products of their texts are kept, in at most 32 MB.
const KEPT_NODES: usize = 4000;
/// If more nodes than this get a text at once, the rows are made again as they are needed, since queries wait for an update.
const MOST_PATCHED: usize = 64;
/// A kept product is in units of this, so that it fits 16 bits.
const UNIT: f32 = 65_536.0;

/// The vectors of the nodes' texts at one time.
#[derive(Clone, Copy)]
pub(crate) struct NodeTexts<'a> {
    pub(crate) past: Past<'a>,
    pub(crate) inputs: Inputs<'a>,
    pub(crate) facts: &'a Facts,
}

/// How the mean text of some nodes differs from that of all.
pub(crate) struct Profile {
    /// The nodes among them that have a text.
    nodes: Vec<NodeId>,
    /// The difference, halved so that products fit 32 bits.
    values: Vec<i16>,
    /// Its product with the mean of all, and what turns a product into a feature.
    offset: f32,
    scale: f32,
}

impl<'a> NodeTexts<'a> {
    pub fn new(past: Past<'a>, context: Context<'a>) -> NodeTexts<'a> {
        NodeTexts { past, inputs: context.inputs, facts: context.facts }
    }

    #[inline(always)]
    fn vector(&self, node: NodeId) -> Option<&'a [i16]> {
        let text = self.past.node_input(node);
        (text != NO_TEXT).then(|| self.inputs.vectors.vector(TextKind::Node, text))
    }

    /// The profile of some nodes, if any has a text.
    pub(crate) fn profile(&self, nodes: impl IntoIterator<Item = NodeId>) -> Option<Profile> {
        let mean = self.facts.mean_node_vector();
        let mut nodes = Vec::from_iter(nodes.into_iter().filter_map(original));
        nodes.retain(|&node| self.past.node_input(node) != NO_TEXT);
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
                Some(Profile { nodes, offset: dot_i16(&values, mean), scale, values })
            },
        )
    }

    /// About the cosine between a profile and a node's text, on the scale of the other features; 0 without a text.
    #[inline(always)]
    pub(crate) fn cosine(&self, profile: &Profile, node: NodeId) -> f32 {
        profile.scale * self.product(profile, node)
    }

    #[inline(always)]
    fn product(&self, profile: &Profile, node: NodeId) -> f32 {
        self.vector(node).map_or(0.0, |vector| dot_i16(&profile.values, vector) - profile.offset)
    }

    #[inline(always)]
    fn kept_product(&self, profile: &Profile, node: NodeId) -> i16 {
        (self.product(profile, node) / UNIT).round_ties_even() as i16
    }
}

/// For a small graph, the product of each node's own [`Profile`] with every node's text.
///
/// A profile is a mean of a few nodes' own, so its cosines take a few short rows, and not every text's vector.
#[derive(Clone, Default)]
pub(crate) struct TextProducts {
    /// By node, the text that the rows were made with. It is empty for a large graph.
    texts: Vec<TextId>,
    /// A row for each node, which is made on first use.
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
        if changed.len() > MOST_PATCHED {
            self.rows.fill(OnceLock::new());
        }
        for (row, owner) in self.rows.iter_mut().zip(0..) {
            let Some(row) = row.get_mut() else { continue };
            // Doubling would waste up to half of the memory, and an exact fit would move every row for each new node.
            if row.capacity() < nodes {
                row.reserve_exact(nodes + 64 - row.len());
            }
            row.resize(nodes, 0);
            if !changed.is_empty()
                && let Some(profile) = now.profile([owner])
            {
                changed.iter().for_each(|&node| row[node as usize] = now.kept_product(&profile, node));
            }
        }
    }

    /// Whether the graph is small enough.
    pub fn are_kept(&self) -> bool {
        !self.rows.is_empty()
    }

    /// Turns a zero for each node into its [`NodeTexts::cosine`], to within rounding.
    pub fn fill_cosines(&self, now: NodeTexts, profile: &Profile, sums: &mut [f32]) {
        vectorised(
            #[inline(always)]
            || {
                for &node in &profile.nodes {
                    let row = self.rows[node as usize].get_or_init(|| self.row(now, node));
                    sums.iter_mut().zip(row).for_each(|(sum, &product)| *sum += f32::from(product));
                }
                let scale = profile.scale * UNIT / profile.nodes.len() as f32;
                sums.iter_mut().for_each(|sum| *sum *= scale);
            },
        );
    }

    fn row(&self, now: NodeTexts, owner: NodeId) -> Vec<i16> {
        let mut row = vec![0; self.rows.len()];
        if let Some(profile) = now.profile([owner]) {
            vectorised(
                #[inline(always)]
                || {
                    for (product, node) in row.iter_mut().zip(0..) {
                        *product = now.kept_product(&profile, node);
                    }
                },
            );
        }
        row
    }
}

#[cfg(test)]
mod tests {
    use cross_graph::{Graph, GraphBuilder, Random, Time};
    use cross_models::TextVectors;

    use super::*;

    const WIDTH: usize = 40;

    /// Random unit vectors that share a direction, as those of real texts do.
    struct Table(Vec<Vec<i16>>);

    impl Table {
        fn new() -> Table {
            let mut random = Random::new(0);
            let vector = |_| {
                let values = [(); WIDTH].map(|()| random.below(1000) as f32 - 300.0);
                let length = values.iter().map(|value| value * value).sum::<f32>().sqrt();
                values.map(|value| (value / length * f32::from(i16::MAX)) as i16).to_vec()
            };
            Table((0..20).map(vector).collect())
        }
    }

    impl TextVectors for Table {
        fn width(&self) -> usize {
            WIDTH
        }

        fn vector(&self, _: TextKind, text: TextId) -> &[i16] {
            &self.0[text as usize]
        }
    }

    /// Its nodes have these texts, which are numbered in the order of their first use.
    fn graph(texts: &[&str]) -> Graph {
        let mut builder = GraphBuilder::default();
        for (node, text) in texts.iter().enumerate() {
            builder.node(&node.to_string(), text);
        }
        (1..4).for_each(|node| builder.event("0", &node.to_string(), node.into(), ""));
        builder.build()
    }

    fn cosines(products: &TextProducts, now: NodeTexts, of: &[NodeId]) -> Vec<f32> {
        let mut cosines = vec![0.0; products.rows.len()];
        products.fill_cosines(now, &now.profile(of.iter().copied()).unwrap(), &mut cosines);
        cosines
    }

    #[test]
    fn kept_and_direct_cosines_match_those_in_floats() {
        let (graph, table) = (graph(&["a", "b", "c", "d", "", "e"]), Table::new());
        let past = graph.before(Time::MAX);
        let facts = Facts::learn(past, &table, 0);
        let now = NodeTexts { past, inputs: Inputs { vectors: &table, ids: &[], llm: None }, facts: &facts };
        let centred = |node| {
            let pairs = now.vector(node).unwrap_or(facts.mean_node_vector()).iter().zip(facts.mean_node_vector());
            Vec::from_iter(pairs.map(|(&value, &mean)| (f64::from(value) - f64::from(mean)) / f64::from(i16::MAX)))
        };
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let partners = [1, 5, 4, 1];
        let sum = Vec::from_iter((0..WIDTH).map(|place| partners.iter().map(|&node| centred(node)[place]).sum()));
        let profile = now.profile(partners).unwrap();
        for (kept, node) in cosines(&TextProducts::new(past, 6), now, &partners).into_iter().zip(0..) {
            let expected = (4.0 * dot(&sum, &centred(node)) / dot(&sum, &sum).sqrt()) as f32;
            assert!((kept - expected).abs() < 0.005, "{kept} and {expected}");
            assert!((now.cosine(&profile, node) - expected).abs() < 0.005);
        }
    }

    #[test]
    fn updated_products_equal_fresh_ones() {
        let table = Table::new();
        let many = [&["a", "b", "c", "a", "", "", "b"][..], &["c"; MOST_PATCHED + 1]].concat();
        let all = Vec::from_iter(0..many.len() as NodeId);
        let steps: [(&[&str], &[NodeId]); 5] = [
            (&["a", "b", "c", "d", ""], &[]),
            (&["a", "b", "c", "d", "", ""], &[0, 5]),
            (&["a", "b", "c", "d", "e", "", "f"], &[4, 6]),
            (&["a", "b", "c", "a", "", "", "b"], &[1, 3, 4, 6]),
            (&many, &all),
        ];
        let first = graph(steps[0].0);
        let facts = Facts::learn(first.before(Time::MAX), &table, 0);
        let mut products = TextProducts::new(first.before(Time::MAX), 5);
        for (texts, changed) in steps {
            let (graph, inputs) = (graph(texts), Inputs { vectors: &table, ids: &[], llm: None });
            let now = NodeTexts { past: graph.before(Time::MAX), inputs, facts: &facts };
            products.update(now, texts.len(), changed);
            let fresh = TextProducts::new(now.past, texts.len());
            for node in (0..texts.len() as NodeId).filter(|&node| now.vector(node).is_some()) {
                assert_eq!(cosines(&products, now, &[node]), cosines(&fresh, now, &[node]), "{texts:?}");
            }
        }
    }
}
