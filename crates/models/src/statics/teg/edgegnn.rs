//! TEG-DB's EdgeGNN: Σ Lin([hᵢ ‖ hⱼ ‖ e]) over a node's edges, so that a node without any gives zeros.

use cross_nn::{Matrix, Result, Scope, layers::Linear};

use super::{Layer, Neighbourhood, Sizes};

pub struct EdgeGnn(Linear);

impl Layer for EdgeGnn {
    fn new(scope: &Scope, sizes: Sizes) -> Result<EdgeGnn> {
        Linear::new(scope, 2 * sizes.inputs + sizes.edges, sizes.outputs).map(EdgeGnn)
    }

    fn forward(&self, x: &Matrix, &Neighbourhood { block, edges, .. }: &Neighbourhood) -> Result<Matrix> {
        let mut sums = vec![x.blend(&block.sum(&block.to))?, x.blend(&block.sum(&block.from))?];
        sums.extend(edges.map(|edges| edges.pooled(block, false)).transpose()?);
        self.0.forward_summed(&Matrix::join(&sums.iter().collect::<Vec<_>>())?, &block.counts(x.pass())?)
    }
}
