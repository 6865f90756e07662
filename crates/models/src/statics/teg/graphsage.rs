//! GraphSAGE: Hamilton et al., *Inductive Representation Learning on Large Graphs* (2017), with the edge in each message.

use cross_nn::{Matrix, Result, Scope, layers::Linear};

use super::{Layer, Neighbourhood, Sizes};

pub struct GraphSage {
    own: Linear,
    partners: Linear,
    /// TEG-DB's two successive maps as one, applied after the mean.
    edge: Option<Linear>,
}

impl Layer for GraphSage {
    fn new(scope: &Scope, sizes: Sizes) -> Result<GraphSage> {
        Ok(GraphSage {
            own: Linear::without_bias(&scope.at("own"), sizes.inputs, sizes.outputs)?,
            partners: Linear::new(&scope.at("partners"), sizes.inputs, sizes.outputs)?,
            edge: sizes.edge_map(scope, sizes.outputs, Linear::without_bias)?,
        })
    }

    fn forward(&self, x: &Matrix, &Neighbourhood { block, edges, .. }: &Neighbourhood) -> Result<Matrix> {
        let plain =
            self.own.forward(&block.own(x)?)?.add(&self.partners.forward(&x.blend(&block.mean(&block.from))?)?)?;
        let Some((map, edges)) = self.edge.as_ref().zip(edges) else { return Ok(plain) };
        plain.add(&map.forward(&edges.pooled(block, true)?)?)
    }
}
