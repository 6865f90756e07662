//! The loss of a graph autoencoder (Kipf and Welling, 2016).

use cross_graph::{Random, StaticGraph};
use cross_nn::{Losses, Matrix, Result, Rows};

/// The pairs of one step: each edge, and for each a random pair, which stands for the non-edges.
pub(super) struct Reconstruction([Rows; 2]);

impl Reconstruction {
    pub fn draw(links: &StaticGraph, random: &mut Random) -> Reconstruction {
        let edges = links
            .nodes()
            .flat_map(|node| links.partners(node).filter(move |&other| node < other).map(move |other| (node, other)));
        let mut any = || random.below(links.nodes().len()) as u32;
        let (left, right): (Vec<_>, Vec<_>) = edges.flat_map(|edge| [edge, (any(), any())]).unzip();
        Reconstruction([left.into(), right.into()])
    }

    /// Adds the pairs' binary cross-entropy. `codes` has a row for each node.
    pub fn add_to(&self, losses: &mut Losses, codes: &Matrix) -> Result<()> {
        losses.binary(&codes.link_dots(&self.0[0], codes, &self.0[1], 1)?, |pair, _| pair % 2 == 0, 1.0)
    }
}
