//! role2vec: Ahmed et al., *Learning Role-based Graph Embeddings* (2018).
//!
//! It is DeepWalk over structural types in place of nodes. Many nodes must share a type, or it is DeepWalk itself.

use cross_graph::{NodeId, StaticGraph};
use cross_nn::Result;

use super::{Study, Table, deepwalk::walks, skipgram::skip_gram};
use crate::blocks::Distinct;

const WINDOW: usize = 5;

/// Learns a vector for each type, and gives each node the vector of its type.
pub fn role2vec(study: &mut Study) -> Result<Table> {
    let (count, types) = structural_types(study.view.links);
    let mut walks = walks(study);
    walks.iter_mut().flatten().for_each(|node| *node = types[*node as usize]);
    let vectors = skip_gram(&walks, count, study.config.width, WINDOW, &mut study.random);
    Ok(types.iter().map(|&own| vectors[own as usize].clone()).collect())
}

/// The number of types, and each node's type: its counts of neighbours and of triangles, binned by powers of two.
fn structural_types(links: &StaticGraph) -> (usize, Vec<u32>) {
    let neighbours = neighbours(links);
    let motifs = neighbours.iter().map(Vec::len).zip(triangles(&neighbours));
    let (distinct, types) =
        Distinct::of(motifs.map(|(degree, triangles)| [degree, triangles].map(usize::checked_ilog2)));
    (distinct.len(), types)
}

/// Each node's distinct partners.
fn neighbours(links: &StaticGraph) -> Vec<Vec<NodeId>> {
    let of_node = |node| {
        let mut partners = Vec::from_iter(links.partners(node));
        partners.dedup();
        partners
    };
    links.nodes().map(of_node).collect()
}

/// The number of triangles at each node.
///
/// Edges are followed only towards the end of higher degree. That finds each triangle once, and keeps a hub from
/// costing the square of its degree.
fn triangles(neighbours: &[Vec<NodeId>]) -> Vec<usize> {
    let rank = |node: usize| (neighbours[node].len(), node);
    let upwards = |node: usize| -> Vec<usize> {
        neighbours[node].iter().map(|&other| other as usize).filter(|&other| rank(other) > rank(node)).collect()
    };
    let higher: Vec<_> = (0..neighbours.len()).map(upwards).collect();
    let mut counts = vec![0; neighbours.len()];
    let mut reached_from = vec![usize::MAX; neighbours.len()];
    for (first, seconds) in higher.iter().enumerate() {
        seconds.iter().for_each(|&second| reached_from[second] = first);
        for &second in seconds {
            for &third in higher[second].iter().filter(|&&third| reached_from[third] == first) {
                [first, second, third].into_iter().for_each(|node| counts[node] += 1);
            }
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use cross_graph::{GraphBuilder, Random};

    use super::*;

    fn graph(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> StaticGraph {
        let mut builder = GraphBuilder::default();
        for node in 0..nodes {
            builder.node(&node.to_string(), "");
        }
        for (a, b) in edges {
            builder.event(&a.to_string(), &b.to_string(), 0.into(), "");
        }
        StaticGraph::of(&builder.build(), true, |_| true)
    }

    /// A generated graph with hubs, tails and repeated edges.
    fn skewed(nodes: usize, edges: usize, seed: u64) -> StaticGraph {
        let mut random = Random::new(seed);
        let mut end = || (nodes as f64 * random.unit().powi(3)) as usize;
        graph(nodes, (0..edges).map(|_| (end(), end())))
    }

    #[test]
    fn triangles_are_the_pairs_of_neighbours_that_are_joined() {
        for seed in 0..20 {
            let links = skewed(30, 20 + 10 * seed as usize, seed);
            let pairs = || links.nodes().flat_map(|a| (0..a).map(move |b| (a, b)));
            let at = |node| {
                pairs().filter(|&(a, b)| links.joins(a, b) && links.joins(node, a) && links.joins(node, b)).count()
            };
            assert_eq!(triangles(&neighbours(&links)), Vec::from_iter(links.nodes().map(at)));
        }
    }

    #[test]
    fn a_type_is_a_role_in_any_component() {
        let stars = [(0, 1), (0, 2), (3, 4), (3, 5)];
        let triangle = [(6, 7), (7, 8), (8, 6), (8, 6)];
        let (count, types) = structural_types(&graph(10, stars.into_iter().chain(triangle)));
        assert_eq!((count, types), (4, vec![0, 1, 1, 0, 1, 1, 2, 2, 2, 3]));
    }

    #[test]
    fn a_thousand_nodes_have_a_few_dozen_types() {
        let (count, _) = structural_types(&skewed(1000, 16_000, 0));
        assert!((10..=50).contains(&count), "{count}");
    }
}
