//! BERT (Devlin et al., 2019) on the fused CPU kernels, over texts laid end to end without padding.

use anyhow::Result;
use candle_core::Device;
use candle_nn::VarBuilder;
use candle_transformers::models::bert::Config;
use cross_nn::{Group, Matrix, Pass, Weight};

use super::products::{Dense, frozen};

pub struct RaggedBert<D> {
    words: Weight,
    /// With the embedding of the first segment, the only one in use, added in.
    positions: Weight,
    norm: Norm,
    layers: Vec<Layer<D>>,
    heads: usize,
}

struct Layer<D> {
    query: D,
    key: D,
    value: D,
    mix: D,
    attention_norm: Norm,
    up: D,
    down: D,
    feed_norm: Norm,
}

struct Norm {
    gain: Weight,
    bias: Weight,
    epsilon: f32,
}

impl<D: Dense> RaggedBert<D> {
    pub fn load(file: &VarBuilder, config: &Config) -> Result<RaggedBert<D>> {
        let (width, hidden) = (config.hidden_size, config.intermediate_size);
        let row = |name: String, length: usize| frozen(file.get(length, &name)?.unsqueeze(0)?);
        let dense = |name: String, inputs: usize, outputs: usize| {
            D::new(file.get((outputs, inputs), &format!("{name}.weight"))?, file.get(outputs, &format!("{name}.bias"))?)
        };
        let norm = |name: String| -> Result<Norm> {
            let [gain, bias] = ["weight", "bias"].map(|part| row(format!("{name}.LayerNorm.{part}"), width));
            Ok(Norm { gain: gain?, bias: bias?, epsilon: config.layer_norm_eps as f32 })
        };
        let layer = |index: usize| -> Result<Layer<D>> {
            let at = |name: &str| format!("encoder.layer.{index}.{name}");
            Ok(Layer {
                query: dense(at("attention.self.query"), width, width)?,
                key: dense(at("attention.self.key"), width, width)?,
                value: dense(at("attention.self.value"), width, width)?,
                mix: dense(at("attention.output.dense"), width, width)?,
                attention_norm: norm(at("attention.output"))?,
                up: dense(at("intermediate.dense"), width, hidden)?,
                down: dense(at("output.dense"), hidden, width)?,
                feed_norm: norm(at("output"))?,
            })
        };
        let table = |name: &str, rows: usize| file.get((rows, width), &format!("embeddings.{name}_embeddings.weight"));
        let segment = table("token_type", config.type_vocab_size)?.get(0)?;
        Ok(RaggedBert {
            words: frozen(table("word", config.vocab_size)?)?,
            positions: frozen(table("position", config.max_position_embeddings)?.broadcast_add(&segment)?)?,
            norm: norm("embeddings".into())?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            heads: config.num_attention_heads,
        })
    }

    /// The last layer's states, one row a token. Runs on the calling thread alone.
    pub fn forward(&self, texts: &[&[u32]]) -> Result<Vec<f32>> {
        let pass = Pass::inference(&Device::Cpu);
        let mut groups = Vec::with_capacity(texts.len());
        let mut positions = Vec::new();
        for text in texts {
            groups.push(Group::within(positions.len()..positions.len() + text.len()));
            positions.extend(0..text.len() as u32);
        }
        let words = pass.table_rows(&self.words, texts.concat())?;
        let mut x = self.norm.of_sum(&words, &pass.table_rows(&self.positions, positions)?)?;
        for layer in &self.layers {
            let input = D::input(&x)?;
            let [queries, keys, values] = [&layer.query, &layer.key, &layer.value].map(|map| map.of(&pass, &input));
            let attended = queries?.attend(&keys?, &values?, self.heads, &groups)?;
            x = layer.attention_norm.of_sum(&x, &layer.mix.of(&pass, &D::input(&attended)?)?)?;
            let hidden = layer.up.gelu_of(&pass, &D::input(&x)?)?;
            x = layer.feed_norm.of_sum(&x, &layer.down.of(&pass, &hidden)?)?;
        }
        Ok(x.to_vec()?)
    }
}

impl Norm {
    fn of_sum(&self, x: &Matrix, branch: &Matrix) -> Result<Matrix> {
        Ok(x.add(branch)?.layer_norm(&x.pass().weight(&self.gain), &x.pass().weight(&self.bias), self.epsilon)?)
    }
}
