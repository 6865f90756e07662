//! Llama's forward pass in candle's own operations, for any device.

use anyhow::Result;
use candle_core::quantized::QMatMul;
use candle_core::{Device, Module, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::rope_i;

use super::batching::{Forward, Span};
use super::gguf::{Gguf, LlmConfig};
use super::weights::Weights;

pub struct Composed {
    device: Device,
    config: LlmConfig,
    weights: Weights<QMatMul, Tensor>,
}

/// For each layer that has any, the keys and values as (heads, tokens, head size).
type Cache = Vec<(Tensor, Tensor)>;

impl Composed {
    pub fn load(gguf: &mut Gguf, config: &LlmConfig, device: &Device) -> Result<Self> {
        let weights = Weights::read(gguf, config, device, QMatMul::from_qtensor, |gains| gains.dequantize(device))?;
        Ok(Self { device: device.clone(), config: config.clone(), weights })
    }

    /// Adds to each score: minus infinity where the key comes after the query.
    fn causal_mask(&self, span: &Span<Cache>) -> Result<Tensor> {
        let end = span.position + span.tokens.len();
        let row = |query| (0..end).map(move |key| if key > query { f32::NEG_INFINITY } else { 0.0 });
        Ok(Tensor::from_vec((span.position..end).flat_map(row).collect(), (span.tokens.len(), end), &self.device)?)
    }

    /// One sequence's attention, from its (heads, tokens, head size) inputs to (tokens, width).
    fn attend(
        &self,
        layer: usize,
        cache: &mut Cache,
        [queries, keys, values]: [Tensor; 3],
        mask: &Tensor,
    ) -> Result<Tensor> {
        match cache.get_mut(layer) {
            Some(old) => *old = (Tensor::cat(&[&old.0, &keys], 1)?, Tensor::cat(&[&old.1, &values], 1)?),
            None => cache.push((keys, values)),
        }
        let (keys, values) = (cache[layer].0.contiguous()?, cache[layer].1.contiguous()?);
        let (heads, (tokens, seen)) = (self.config.heads, mask.dims2()?);
        // The query heads that share a key head become rows of one product.
        let scores = queries.reshape((heads.keys, (), heads.size))?.matmul(&keys.t()?)?;
        let scores = (scores / (heads.size as f64).sqrt())?.reshape((heads.queries, tokens, seen))?;
        let shares = softmax_last_dim(&scores.broadcast_add(mask)?)?.reshape((heads.keys, (), seen))?;
        let mixed = shares.matmul(&values)?.reshape((heads.queries, tokens, heads.size))?;
        Ok(mixed.transpose(0, 1)?.reshape((tokens, ()))?)
    }
}

impl Forward for Composed {
    type Cache = Cache;
    type Buffers = Vec<f32>;
    const CACHE_BYTES: usize = 4;

    fn empty_cache(&self) -> Cache {
        Vec::new()
    }

    fn prefix(&self, cache: &Cache, tokens: usize) -> Result<Cache> {
        cache.iter().map(|(keys, values)| Ok((keys.narrow(1, 0, tokens)?, values.narrow(1, 0, tokens)?))).collect()
    }

    fn step<'a>(&self, spans: &mut [Span<Cache>], logits: &'a mut Vec<f32>) -> Result<Vec<&'a [f32]>> {
        let Self { device, config, weights } = self;
        let tokens = Tensor::from_iter(spans.iter().flat_map(|span| span.tokens).copied(), device)?;
        let count = tokens.elem_count();
        let positions = spans.iter().flat_map(|span| span.position..span.position + span.tokens.len());
        let (cos, sin): (Vec<_>, Vec<_>) = positions.flat_map(|at| config.rotation(at)).map(<(f32, f32)>::from).unzip();
        let table = |values| Tensor::from_vec(values, (count, config.heads.size / 2), device);
        let (cos, sin) = (table(cos)?, table(sin)?);
        let masks = spans.iter().map(|span| self.causal_mask(span)).collect::<Result<Vec<_>>>()?;

        let mut residual = weights.embeddings.embedding(&tokens)?;
        for (index, layer) in weights.layers.iter().enumerate() {
            let normed = rms_norm(&residual, &layer.attention_norm, config.epsilon)?;
            let heads = |matrix: &QMatMul| {
                matrix.forward(&normed)?.reshape((count, (), config.heads.size))?.transpose(0, 1)?.contiguous()
            };
            let rotated = |matrix| rope_i(&heads(matrix)?.unsqueeze(0)?, &cos, &sin)?.squeeze(0);
            let (queries, keys, values) = (rotated(&layer.query)?, rotated(&layer.key)?, heads(&layer.value)?);
            let (mut attended, mut start) = (Vec::new(), 0);
            for (span, mask) in spans.iter_mut().zip(&masks) {
                let own = |all: &Tensor| all.narrow(1, start, span.tokens.len())?.contiguous();
                attended.push(self.attend(index, span.cache, [own(&queries)?, own(&keys)?, own(&values)?], mask)?);
                start += span.tokens.len();
            }
            residual = (residual + layer.attention_output.forward(&Tensor::cat(&attended, 0)?)?)?;

            let normed = rms_norm(&residual, &layer.feed_forward_norm, config.epsilon)?;
            let gated = (layer.gate.forward(&normed)?.silu()? * layer.up.forward(&normed)?)?;
            residual = (residual + layer.down.forward(&gated)?)?;
        }

        let (mut predicting, mut end) = (Vec::new(), 0);
        for span in spans {
            end += span.tokens.len() as u32;
            predicting.extend(span.predicts.then_some(end - 1));
        }
        if predicting.is_empty() {
            return Ok(Vec::new());
        }
        let last = residual.index_select(&Tensor::new(predicting, device)?, 0)?;
        let normed = rms_norm(&last, &weights.output_norm, config.epsilon)?;
        *logits = weights.output().forward(&normed)?.flatten_all()?.to_vec1()?;
        Ok(logits.chunks(config.vocabulary).collect())
    }
}
