//! GAT: Veličković et al., *Graph Attention Networks* (2018). Edges' features bear on the weights only.

use cross_nn::{Activation, Blend, Init, Matrix, Result, Rows, Scope, Weight, layers::Linear};

use super::{Layer, Neighbourhood, Sizes};
use crate::statics::sample::Block;

pub struct Gat {
    pub map: Linear,
    /// The attention vectors of the sender and of the receiver.
    attention: Weight,
    edge: Option<(Linear, Weight)>,
    bias: Weight,
    heads: usize,
    /// Whether the heads are averaged, as in the last layer. Otherwise they lie side by side.
    averages: bool,
}

/// Each head's dot product of one attention vector with each row of `x`.
fn scores(vectors: &Matrix, vector: u32, x: &Matrix, heads: usize) -> Result<Matrix> {
    let rows: Rows = (0..x.rows() as u32).collect();
    vectors.link_dots(&vec![vector; x.rows()].into(), x, &rows, heads)
}

impl Gat {
    /// Attends over the block's links. `mapped` is [`Gat::map`] of what it reads, and `bonus` is added to the scores.
    pub fn attend(&self, mapped: &Matrix, block: &Block, bonus: Option<Matrix>) -> Result<Matrix> {
        let pass = mapped.pass();
        let count = block.sets.len();
        let side = |vector, x: &Matrix, rows: &Rows| {
            scores(&pass.weight(&self.attention), vector, x, self.heads)?.gather(rows.iter().copied())
        };
        let both = side(0, mapped, &block.from)?.add(&side(1, &block.own(mapped)?, &block.to)?)?;
        let weights = bonus
            .map_or(Ok(both.clone()), |bonus| both.add(&bonus))?
            .activate(Activation::LeakyRelu)?
            .softmax_within(&block.sets)?;
        let mut output = mapped.carry(&block.from, &weights, &block.to, count)?;
        if self.averages && self.heads > 1 {
            let width = self.bias.cols();
            let head = |head: usize| output.slice_cols(head * width..(head + 1) * width);
            let sum = (1..self.heads).try_fold(head(0)?, |sum, next| sum.add(&head(next)?))?;
            output = sum.blend(&Blend::sums((0..count).map(|row| row..row + 1), |_| 1.0 / self.heads as f32))?;
        }
        output.add(&pass.weight(&self.bias).gather(vec![0; count])?)
    }
}

impl Layer for Gat {
    const BETWEEN: Activation = Activation::Elu;

    fn new(scope: &Scope, sizes: Sizes) -> Result<Gat> {
        let width = sizes.outputs * if sizes.is_last { sizes.heads } else { 1 };
        let vectors =
            |name, count| scope.weight(name, (count, width), Init::Uniform((sizes.heads as f32 / width as f32).sqrt()));
        let edge = sizes
            .edge_map(scope, width, Linear::without_bias)?
            .map(|map| Ok::<_, cross_nn::Error>((map, vectors("edge_attention", 1)?)));
        Ok(Gat {
            map: Linear::without_bias(&scope.at("map"), sizes.inputs, width)?,
            attention: vectors("attention", 2)?,
            edge: edge.transpose()?,
            bias: scope.weight("bias", (1, sizes.outputs), Init::Constant(0.0))?,
            heads: sizes.heads,
            averages: sizes.is_last,
        })
    }

    /// A node attends to itself too, by an edge of zeros. The edges' map is folded into their attention vector, so that it
    /// is applied to no edge.
    fn forward(&self, x: &Matrix, around: &Neighbourhood) -> Result<Matrix> {
        let bonus = self.edge.as_ref().zip(around.edges).map(|((map, vector), edges)| {
            let edges = edges.each(around.block)?;
            let folded = scores(&x.pass().weight(vector), 0, &x.pass().weight(map.weight()), self.heads)?;
            let links = around
                .block
                .sets
                .iter()
                .flat_map(|set| edges.rows[set.clone()].iter().copied().map(Some).chain([None]));
            edges.table.affine(&folded, None)?.blend(&Blend::pick(links))
        });
        self.attend(&self.map.forward(x)?, &around.block.with_own_rows(&[0]), bonus.transpose()?)
    }
}
