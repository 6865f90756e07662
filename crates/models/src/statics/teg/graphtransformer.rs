//! The graph Transformer of UniMP: Shi et al., *Masked Label Prediction* (2021), with one head.

use cross_nn::{Blend, Matrix, Result, Scope, layers::Linear};

use super::{Layer, Neighbourhood, Sizes};

pub struct GraphTransformer {
    query: Linear,
    /// The key map. It has no bias, which would shift all of a query's scores alike.
    key: Linear,
    value: Linear,
    edge: Option<Linear>,
    skip: Linear,
}

impl Layer for GraphTransformer {
    fn new(scope: &Scope, sizes: Sizes) -> Result<GraphTransformer> {
        let map = |name| Linear::new(&scope.at(name), sizes.inputs, sizes.outputs);
        Ok(GraphTransformer {
            query: map("query")?,
            key: Linear::without_bias(&scope.at("key"), sizes.inputs, sizes.outputs)?,
            value: map("value")?,
            edge: sizes.edge_map(scope, sizes.outputs, Linear::without_bias)?,
            skip: map("skip")?,
        })
    }

    /// The edges' map is folded into the queries, and it and the value map are applied after the weighted sums, so that
    /// they meet only the nodes that the layer embeds.
    fn forward(&self, x: &Matrix, &Neighbourhood { block, edges, .. }: &Neighbourhood) -> Result<Matrix> {
        let own = block.own(x)?;
        let count = block.sets.len();
        let to = &block.to;
        let queries = self.query.forward(&own)?;
        let mut scores = queries.link_dots(to, &self.key.forward(x)?, &block.from, 1)?;
        let edges = self.edge.as_ref().zip(edges.map(|edges| edges.each(block)).transpose()?);
        if let Some((map, edges)) = &edges {
            let weight = x.pass().weight(map.weight());
            let folded = queries.affine(&weight.transpose_blocks(weight.rows())?, None)?;
            scores = scores.add(&folded.link_dots(to, &edges.table, &edges.rows, 1)?)?;
        }
        let scale = (queries.cols() as f32).sqrt().recip();
        let weights = scores
            .blend(&Blend::sums((0..to.len()).map(|link| link..link + 1), |_| scale))?
            .softmax_within(&block.sets)?;
        let has_edges =
            x.pass().constant(block.sets.iter().map(|set| f32::from(!set.is_empty())).collect(), count, 1)?;
        let plain = self
            .skip
            .forward(&own)?
            .add(&self.value.forward_summed(&x.carry(&block.from, &weights, to, count)?, &has_edges)?)?;
        let Some((map, edges)) = edges else { return Ok(plain) };
        plain.add(&map.forward(&edges.table.carry(&edges.rows, &weights, to, count)?)?)
    }
}
