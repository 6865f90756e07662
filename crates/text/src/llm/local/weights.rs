//! A Llama's weights, in whatever form a forward pass wants them.

use anyhow::{Result, bail};
use candle_core::Device;
use candle_core::quantized::QTensor;

use super::gguf::{Gguf, LlmConfig, other_architecture};

pub struct Weights<Matrix, Gains> {
    pub embeddings: Matrix,
    pub layers: Vec<Layer<Matrix, Gains>>,
    pub output_norm: Gains,
    /// `None` where the embeddings serve for the output too.
    output: Option<Matrix>,
}

pub struct Layer<Matrix, Gains> {
    pub attention_norm: Gains,
    pub query: Matrix,
    pub key: Matrix,
    pub value: Matrix,
    pub attention_output: Matrix,
    pub feed_forward_norm: Gains,
    pub gate: Matrix,
    pub up: Matrix,
    pub down: Matrix,
}

impl<Matrix, Gains> Weights<Matrix, Gains> {
    /// Converts each tensor as it is read, so that only one is ever held twice.
    pub fn read(
        gguf: &mut Gguf,
        config: &LlmConfig,
        device: &Device,
        to_matrix: impl Fn(QTensor) -> candle_core::Result<Matrix>,
        to_gains: impl Fn(QTensor) -> candle_core::Result<Gains>,
    ) -> Result<Self> {
        let LlmConfig { width, feed_forward, heads, vocabulary, .. } = *config;
        let (queries, keys) = (heads.queries * heads.size, heads.keys * heads.size);
        let tied = gguf.dims("output.weight").is_none();
        let mut take = |name: &str, dims: &[usize]| gguf.take(&format!("{name}.weight"), dims, device);

        let embeddings = to_matrix(take("token_embd", &[vocabulary, width])?)?;
        let output = if tied { None } else { Some(to_matrix(take("output", &[vocabulary, width])?)?) };
        let output_norm = to_gains(take("output_norm", &[width])?)?;
        let mut layers = Vec::new();
        for index in 0..config.layers {
            let mut take = |name: &str, dims: &[usize]| take(&format!("blk.{index}.{name}"), dims);
            layers.push(Layer {
                attention_norm: to_gains(take("attn_norm", &[width])?)?,
                query: to_matrix(take("attn_q", &[queries, width])?)?,
                key: to_matrix(take("attn_k", &[keys, width])?)?,
                value: to_matrix(take("attn_v", &[keys, width])?)?,
                attention_output: to_matrix(take("attn_output", &[width, queries])?)?,
                feed_forward_norm: to_gains(take("ffn_norm", &[width])?)?,
                gate: to_matrix(take("ffn_gate", &[feed_forward, width])?)?,
                up: to_matrix(take("ffn_up", &[feed_forward, width])?)?,
                down: to_matrix(take("ffn_down", &[width, feed_forward])?)?,
            });
        }
        // To ignore a bias, say, would give fluent nonsense.
        if let Some(name) = gguf.any_unread() {
            bail!(other_architecture(&format!("a Llama with the extra tensor {name}")));
        }
        Ok(Self { embeddings, layers, output_norm, output })
    }

    pub fn output(&self) -> &Matrix {
        self.output.as_ref().unwrap_or(&self.embeddings)
    }
}
