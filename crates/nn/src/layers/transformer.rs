//! Transformer blocks over ragged sequences.

use super::{LayerNorm, Linear};
use crate::{
    Activation, Blend, Group, Matrix, Result, Scope,
    simd::{add_scaled, dot, softmax},
};

pub struct Attention {
    query: Linear,
    /// A bias on the keys would shift all of a query's scores alike, and so do nothing.
    key: Linear,
    value: Linear,
    output: Linear,
    heads: usize,
}

impl Attention {
    pub fn new(scope: &Scope, width: usize, heads: usize) -> Result<Attention> {
        Ok(Attention {
            query: Linear::new(&scope.at("query"), width, width)?,
            key: Linear::without_bias(&scope.at("key"), width, width)?,
            value: Linear::new(&scope.at("value"), width, width)?,
            output: Linear::new(&scope.at("output"), width, width)?,
            heads,
        })
    }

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

/// softmax(scale · q·k) over the keys, averaged over the heads and the queries. For people to read: it has no gradient.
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

/// Linear, activation, dropout, linear.
pub struct FeedForward {
    up: Linear,
    down: Linear,
    function: Activation,
}

impl FeedForward {
    pub fn new(scope: &Scope, width: usize, hidden: usize, function: Activation) -> Result<FeedForward> {
        let up = Linear::new(&scope.at("up"), width, hidden)?;
        let down = Linear::new(&scope.at("down"), hidden, width)?;
        Ok(FeedForward { up, down, function })
    }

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

/// Normalises before each branch; the feed-forward is four times as wide, with GELU.
pub struct PreBlock(Block);

impl PreBlock {
    pub fn new(scope: &Scope, width: usize, heads: usize) -> Result<PreBlock> {
        Block::new(scope, width, heads, 4 * width, Activation::Gelu).map(PreBlock)
    }

    /// With `means`, whose rows' weights sum to 1, returns those means of the output. They are taken before the last
    /// linear map, which then costs almost nothing; the last dropout falls on the means.
    pub fn forward(&self, x: &Matrix, groups: &[Group], means: Option<&Blend>) -> Result<Matrix> {
        let normed = self.0.attention_norm.forward(x)?;
        let y = x.add_dropped(&self.0.attention.forward(&normed, &normed, groups)?)?;
        let hidden = self.0.feed.hidden(&self.0.feed_norm.forward(&y)?)?;
        let pooled = |x: Matrix| means.map_or(Ok(x.clone()), |means| x.blend(means));
        pooled(y)?.add_dropped(&self.0.feed.down.forward(&pooled(hidden)?)?)
    }

    /// See [`Attention::weights`]; `x` is one sequence.
    pub fn weights(&self, x: &Matrix) -> Result<Vec<f32>> {
        let normed = self.0.attention_norm.forward(x)?;
        self.0.attention.weights(&normed, &normed)
    }
}

/// Normalises after each residual sum; the feed-forward has ReLU.
pub struct PostBlock(Block);

impl PostBlock {
    pub fn new(scope: &Scope, width: usize, heads: usize, hidden: usize) -> Result<PostBlock> {
        Block::new(scope, width, heads, hidden, Activation::Relu).map(PostBlock)
    }

    pub fn forward(&self, x: &Matrix, groups: &[Group]) -> Result<Matrix> {
        self.forward_over(x, x, groups)
    }

    /// The rows of `x` attend to those of `context`.
    pub fn forward_over(&self, x: &Matrix, context: &Matrix, groups: &[Group]) -> Result<Matrix> {
        let y = self.0.attention_norm.forward(&x.add_dropped(&self.0.attention.forward(x, context, groups)?)?)?;
        self.0.feed_norm.forward(&y.add_dropped(&self.0.feed.forward(&y)?)?)
    }
}
