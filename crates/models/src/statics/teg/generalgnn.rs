//! GeneralGNN: You et al., *Design Space for Graph Neural Networks* (2020), as PyG's `GeneralConv` sums by default.

use cross_nn::{Matrix, Result, Scope, layers::Linear};

use super::{Layer, Neighbourhood, Sizes};

pub struct GeneralGnn {
    /// The map of a node's own state, which is needed only where the width changes.
    own: Option<Linear>,
    partners: Linear,
    edge: Option<Linear>,
}

impl Layer for GeneralGnn {
    fn new(scope: &Scope, sizes: Sizes) -> Result<GeneralGnn> {
        Ok(GeneralGnn {
            own: (sizes.inputs != sizes.outputs)
                .then(|| Linear::new(&scope.at("own"), sizes.inputs, sizes.outputs))
                .transpose()?,
            partners: Linear::new(&scope.at("partners"), sizes.inputs, sizes.outputs)?,
            edge: sizes.edge_map(scope, sizes.outputs, Linear::new)?,
        })
    }

    fn forward(&self, x: &Matrix, &Neighbourhood { block, edges, .. }: &Neighbourhood) -> Result<Matrix> {
        let own = block.own(x)?;
        let counts = block.counts(x.pass())?;
        let own = self.own.as_ref().map_or(Ok(own.clone()), |map| map.forward(&own))?;
        let plain = own.add(&self.partners.forward_summed(&x.blend(&block.sum(&block.from))?, &counts)?)?;
        let Some((map, edges)) = self.edge.as_ref().zip(edges) else { return Ok(plain) };
        plain.add(&map.forward_summed(&edges.pooled(block, false)?, &counts)?)
    }
}
