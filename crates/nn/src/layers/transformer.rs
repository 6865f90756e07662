//! Transformer blocks over ragged sequences.

use super::{LayerNorm, Linear};
use crate::{
    Activation, Blend, Group, Matrix, Result, Scope,
    simd::{add_scaled, dot, softmax},
};

/// Multi-head attention (Vaswani et al., 2017).
pub struct Attention {
    query: Linear,
    /// The key map. It has no bias, which would shift all of a query's scores alike.
    key: Linear,
    value: Linear,
    output: Linear,
    heads: usize,
}

impl Attention {
    /// Makes the four maps. `heads` must divide `width`.
    pub fn new(scope: &Scope, width: usize, heads: usize) -> Result<Attention> {
        Ok(Attention {
            query: Linear::new(&scope.at("query"), width, width)?,
            key: Linear::without_bias(&scope.at("key"), width, width)?,
            value: Linear::new(&scope.at("value"), width, width)?,
            output: Linear::new(&scope.at("output"), width, width)?,
            heads,
        })
    }

    /// Attends from `queries` to `context` within each group, giving `[queries, width]`.
    pub fn forward(&self, queries: &Matrix, context: &Matrix, groups: &[Group]) -> Result<Matrix> {
        let keys = self.key.forward(context)?;
        let values = self.value.forward(context)?;
        self.output.forward(&self.query.forward(queries)?.attend(&keys, &values, self.heads, groups)?)
    }

    /// The weight on each row of `context`, averaged over the heads and the queries.
    pub fn weights(&self, queries: &Matrix, context: &Matrix) -> Result<Vec<f32>> {
        let scale = ((queries.cols() / self.heads) as f32).sqrt().recip();
        mean_attention(&self.query.forward(queries)?, &self.key.forward(context)?, self.heads, scale)
    }
}

/// The attention weights softmax(scale · q·k), averaged over the heads and the queries.
///
/// They are for people to read, and have no gradient.
pub fn mean_attention(queries: &Matrix, keys: &Matrix, heads: usize, scale: f32) -> Result<Vec<f32>> {
    let width = queries.cols() / heads;
    let key_values = keys.to_vec()?;
    let mut mean = vec![0.0; keys.rows()];
    for (index, query) in queries.to_vec()?.chunks(width).enumerate() {
        let same_head = key_values.chunks(width).skip(index % heads).step_by(heads);
        let mut weights: Vec<f32> = same_head.map(|key| scale * dot(query, key)).collect();
        softmax(&mut weights);
        add_scaled(&mut mean, ((queries.rows() * heads) as f32).recip(), &weights);
    }
    Ok(mean)
}

/// A Transformer's feed-forward network: linear, activation, dropout, linear.
pub struct FeedForward {
    up: Linear,
    down: Linear,
    function: Activation,
}

impl FeedForward {
    /// Makes a network from `width` columns through `hidden` and back.
    pub fn new(scope: &Scope, width: usize, hidden: usize, function: Activation) -> Result<FeedForward> {
        let up = Linear::new(&scope.at("up"), width, hidden)?;
        let down = Linear::new(&scope.at("down"), hidden, width)?;
        Ok(FeedForward { up, down, function })
    }

    /// Maps `[rows, width]` to the same shape.
    pub fn forward(&self, x: &Matrix) -> Result<Matrix> {
        self.down.forward(&self.hidden(x)?)
    }

    fn hidden(&self, x: &Matrix) -> Result<Matrix> {
        self.up.forward(x)?.activate_and_drop(self.function)
    }
}

struct Block {
    attention: Attention,
    attention_norm: LayerNorm,
    feed: FeedForward,
    feed_norm: LayerNorm,
}

impl Block {
    fn new(scope: &Scope, width: usize, heads: usize, hidden: usize, function: Activation) -> Result<Block> {
        Ok(Block {
            attention: Attention::new(&scope.at("attention"), width, heads)?,
            attention_norm: LayerNorm::new(&scope.at("attention_norm"), width)?,
            feed: FeedForward::new(&scope.at("feed"), width, hidden, function)?,
            feed_norm: LayerNorm::new(&scope.at("feed_norm"), width)?,
        })
    }
}

/// A Transformer block that normalises before each branch. Its feed-forward is four times as wide, with GELU.
pub struct PreBlock(Block);

impl PreBlock {
    /// Makes the block. `heads` must divide `width`.
    pub fn new(scope: &Scope, width: usize, heads: usize) -> Result<PreBlock> {
        Block::new(scope, width, heads, 4 * width, Activation::Gelu).map(PreBlock)
    }

    /// Runs the block over `[tokens, width]`, with self-attention within each group.
    ///
    /// With `means`, whose rows' weights sum to 1, it returns those means of the output. They are taken before the last
    /// linear map, which then costs almost nothing; the last dropout falls on the means.
    pub fn forward(&self, x: &Matrix, groups: &[Group], means: Option<&Blend>) -> Result<Matrix> {
        let normed = self.0.attention_norm.forward(x)?;
        let y = x.add_dropped(&self.0.attention.forward(&normed, &normed, groups)?)?;
        let hidden = self.0.feed.hidden(&self.0.feed_norm.forward(&y)?)?;
        let pooled = |x: Matrix| means.map_or(Ok(x.clone()), |means| x.blend(means));
        pooled(y)?.add_dropped(&self.0.feed.down.forward(&pooled(hidden)?)?)
    }

    /// The mean attention weight on each token of `x`, which is one sequence.
    pub fn weights(&self, x: &Matrix) -> Result<Vec<f32>> {
        let normed = self.0.attention_norm.forward(x)?;
        self.0.attention.weights(&normed, &normed)
    }
}

/// A Transformer block that normalises after each residual sum. Its feed-forward has ReLU.
pub struct PostBlock(Block);

impl PostBlock {
    /// Makes the block, with a feed-forward of `hidden` columns. `heads` must divide `width`.
    pub fn new(scope: &Scope, width: usize, heads: usize, hidden: usize) -> Result<PostBlock> {
        Block::new(scope, width, heads, hidden, Activation::Relu).map(PostBlock)
    }

    /// Runs the block over `[tokens, width]`, with self-attention within each group.
    pub fn forward(&self, x: &Matrix, groups: &[Group]) -> Result<Matrix> {
        self.forward_over(x, x, groups)
    }

    /// Runs the block with cross-attention: the rows of `x` attend to those of `context`.
    pub fn forward_over(&self, x: &Matrix, context: &Matrix, groups: &[Group]) -> Result<Matrix> {
        let y = self.0.attention_norm.forward(&x.add_dropped(&self.0.attention.forward(x, context, groups)?)?)?;
        self.0.feed_norm.forward(&y.add_dropped(&self.0.feed.forward(&y)?)?)
    }
}
