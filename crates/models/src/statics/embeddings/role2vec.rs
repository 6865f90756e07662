//! role2vec: Ahmed et al., *Learning Role-based Graph Embeddings* (2018).
//!
//! The authors published no code. This is the form of the one in common use, Rozemberczki's: a node's vector predicts the
//! structural types of the nodes that walks meet around it.

use cross_graph::StaticGraph;
use cross_nn::Result;

use super::{Study, Table, deepwalk::walks, skipgram::skip_gram};
use crate::blocks::Distinct;

const WINDOW: usize = 5;
/// Degrees are binned by the powers of this, and those types are refined this many times.
const BASE: f64 = 1.5;
const ROUNDS: usize = 2;

/// Learns a vector for each node.
pub fn role2vec(study: &mut Study) -> Result<Table> {
    let types = structural_types(study.view.links);
    Ok(skip_gram(&walks(study), &types, study.config.width, WINDOW, &mut study.random))
}

/// Each node's type after each round of Weisfeiler-Lehman refinement. No two rounds share a number.
fn structural_types(links: &StaticGraph) -> Vec<Vec<u32>> {
    let binned = |node| ((links.edges(node).len() + 1) as f64).log(BASE) as u32;
    let mut rounds = vec![Distinct::of(links.nodes().map(binned)).1];
    for round in 0..ROUNDS {
        let (own, first) = (&rounds[round], rounds[round].iter().max().map_or(0, |last| last + 1));
        let surroundings = Vec::from_iter(links.nodes().map(|node| {
            let mut around = Vec::from_iter(links.partners(node).map(|other| own[other as usize]));
            around.sort_unstable();
            (own[node as usize], around)
        }));
        rounds.push(Distinct::of(&surroundings).1.into_iter().map(|refined| first + refined).collect());
    }
    rounds
}

#[cfg(test)]
mod tests {
    use cross_graph::GraphBuilder;

    use super::*;

    /// A path of five nodes, and apart from it one of two.
    #[test]
    fn each_round_tells_more_roles_apart() {
        let mut builder = GraphBuilder::default();
        for [a, b] in [["0", "1"], ["1", "2"], ["2", "3"], ["3", "4"], ["5", "6"]] {
            builder.event(a, b, 0.into(), "");
        }
        let types = structural_types(&StaticGraph::of(&builder.build(), true, |_| true));
        assert_eq!(types, [[0, 1, 1, 1, 0, 0, 0], [2, 3, 4, 3, 2, 5, 5], [6, 7, 8, 7, 6, 9, 9]]);
    }
}
