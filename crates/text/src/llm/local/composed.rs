//! Llama's forward pass in candle's own operations, for any device.

use std::ops::Range;

use anyhow::Result;
use candle_core::quantized::QMatMul;
use candle_core::{DType, Device, Module, Tensor};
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

/// A sequence's keys and values, as (layers × 2 × heads, tokens, head size); `None` before its first token.
type Cache = Option<Tensor>;

/// Adjacent spans of one length, whose attention is one batched product.
///
/// Launching a kernel costs a GPU more than one sequence's attention does, so no layer may loop over the sequences.
struct Batch {
    /// The rows of their tokens in the step.
    rows: Range<usize>,
    /// Their caches, padded to the longest, as (layers × 2 × heads, spans, tokens, head size).
    past: Option<Tensor>,
    /// Minus infinity for padding and for a key after its query, as (spans, 1, queries, keys).
    mask: Tensor,
}

/// How many of the first of these caches can be padded to the longest without more than doubling their memory.
fn worth_padding(lengths: impl Iterator<Item = usize>) -> usize {
    let (mut total, mut longest) = (0, 0);
    let fits = |&(length, count): &(usize, usize)| {
        (total, longest) = (total + length, longest.max(length));
        count * longest <= 2 * total
    };
    lengths.zip(1..).take_while(fits).count()
}

impl Composed {
    pub fn load(gguf: &mut Gguf, config: &LlmConfig, device: &Device) -> Result<Self> {
        let weights = Weights::read(gguf, config, device, QMatMul::from_qtensor, |gains| gains.dequantize(device))?;
        Ok(Self { device: device.clone(), config: config.clone(), weights })
    }

    fn batches(&self, mut rest: &[Span<Cache>]) -> Result<Vec<Batch>> {
        let (heads, mut batches) = (self.config.heads, Vec::<Batch>::new());
        let planes = self.config.layers * 2 * heads.keys;
        while let Some(first) = rest.first() {
            let alike = rest.iter().take_while(|span| span.tokens.len() == first.tokens.len());
            let (spans, later) = rest.split_at(worth_padding(alike.map(|span| span.position)));
            rest = later;
            let (tokens, longest) = (spans[0].tokens.len(), spans.iter().map(|span| span.position).max().unwrap_or(0));
            let padded = || {
                let past = Tensor::zeros((planes, spans.len() * longest, heads.size), DType::F32, &self.device)?;
                for (index, span) in spans.iter().enumerate() {
                    span.cache.iter().try_for_each(|cache| past.slice_set(cache, 1, index * longest))?;
                }
                past.reshape((planes, spans.len(), longest, heads.size))
            };
            let mut mask = vec![f32::NEG_INFINITY; spans.len() * tokens * (longest + tokens)];
            for (row, keys) in mask.chunks_mut(longest + tokens).enumerate() {
                keys[..spans[row / tokens].position].fill(0.0);
                keys[longest..=longest + row % tokens].fill(0.0);
            }
            let first_row = batches.last().map_or(0, |last| last.rows.end);
            batches.push(Batch {
                rows: first_row..first_row + spans.len() * tokens,
                past: (longest > 0).then(padded).transpose()?,
                mask: Tensor::from_vec(mask, (spans.len(), 1, tokens, longest + tokens), &self.device)?,
            });
        }
        Ok(batches)
    }

    /// A batch's attention, from the step's queries and its keys above its values, both (heads, tokens, head size), to
    /// (tokens, width).
    fn attend(&self, layer: usize, batch: &Batch, queries: &Tensor, entries: &Tensor) -> Result<Tensor> {
        let (heads, (spans, _, tokens, seen)) = (self.config.heads, batch.mask.dims4()?);
        let own = |all: &Tensor| all.narrow(1, batch.rows.start, batch.rows.len());
        let mut entries = own(entries)?.reshape((2 * heads.keys, spans, tokens, heads.size))?;
        if let Some(past) = &batch.past {
            entries = Tensor::cat(&[&past.narrow(0, layer * 2 * heads.keys, 2 * heads.keys)?, &entries], 2)?;
        }
        let (keys, values) = (entries.narrow(0, 0, heads.keys)?, entries.narrow(0, heads.keys, heads.keys)?);
        // The query heads that share a key head become rows of one product.
        let sharing = heads.queries / heads.keys;
        let queries = own(queries)?.reshape((heads.keys, sharing, spans, tokens * heads.size))?.transpose(1, 2)?;
        let queries = (queries / (heads.size as f64).sqrt())?.reshape((heads.keys, spans, (), heads.size))?;
        let scores = queries.matmul(&keys.t()?)?.reshape((heads.keys, spans, sharing, tokens, seen))?;
        let shares = softmax_last_dim(&scores.broadcast_add(&batch.mask)?)?.reshape((heads.keys, spans, (), seen))?;
        let mixed = shares.matmul(&values)?.reshape((heads.keys, spans, sharing, tokens, heads.size))?;
        Ok(mixed.permute((1, 3, 0, 2, 4))?.reshape((spans * tokens, ()))?)
    }
}

impl Forward for Composed {
    type Cache = Cache;
    type Buffers = Vec<f32>;
    const CACHE_BYTES: usize = 4;
    const STEP_TOKENS: usize = 1024;
    const MIN_CACHE_BYTES: usize = 1 << 30;

    fn empty_cache(&self) -> Cache {
        None
    }

    fn prefix(&self, cache: &Cache, tokens: usize) -> Result<Cache> {
        Ok(cache.as_ref().map(|cache| cache.narrow(1, 0, tokens)?.contiguous()).transpose()?)
    }

    fn step<'a>(&self, spans: &mut [Span<Cache>], logits: &'a mut Vec<f32>) -> Result<Vec<&'a [f32]>> {
        let Self { device, config, weights } = self;
        let tokens = Tensor::from_iter(spans.iter().flat_map(|span| span.tokens).copied(), device)?;
        let count = tokens.elem_count();
        let positions = spans.iter().flat_map(|span| span.position..span.position + span.tokens.len());
        let (cos, sin): (Vec<_>, Vec<_>) = positions.flat_map(|at| config.rotation(at)).map(<(f32, f32)>::from).unzip();
        let table = |values| Tensor::from_vec(values, (count, config.heads.size / 2), device);
        let (cos, sin) = (table(cos)?, table(sin)?);
        let (batches, mut written) = (self.batches(spans)?, Vec::new());

        let mut residual = weights.embeddings.embedding(&tokens)?;
        for (index, layer) in weights.layers.iter().enumerate() {
            let normed = rms_norm(&residual, &layer.attention_norm, config.epsilon)?;
            let heads = |matrix: &QMatMul| {
                matrix.forward(&normed)?.reshape((count, (), config.heads.size))?.transpose(0, 1)?.contiguous()
            };
            let rotated = |matrix| rope_i(&heads(matrix)?.unsqueeze(0)?, &cos, &sin)?.squeeze(0);
            let (queries, entries) =
                (rotated(&layer.query)?, Tensor::cat(&[rotated(&layer.key)?, heads(&layer.value)?], 0)?);
            let attended = batches.iter().map(|batch| self.attend(index, batch, &queries, &entries));
            let attended = attended.collect::<Result<Vec<_>>>()?;
            written.push(entries);
            residual = (residual + layer.attention_output.forward(&Tensor::cat(&attended, 0)?)?)?;

            let normed = rms_norm(&residual, &layer.feed_forward_norm, config.epsilon)?;
            let gated = (layer.gate.forward(&normed)?.silu()? * layer.up.forward(&normed)?)?;
            residual = (residual + layer.down.forward(&gated)?)?;
        }

        drop(batches);
        let (written, mut predicting, mut start) = (Tensor::cat(&written, 0)?, Vec::new(), 0);
        for span in spans {
            let own = written.narrow(1, start, span.tokens.len())?.contiguous()?;
            *span.cache = Some(span.cache.take().map_or(Ok(own.clone()), |past| Tensor::cat(&[past, own], 1))?);
            start += span.tokens.len();
            predicting.extend(span.predicts.then_some(start as u32 - 1));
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

#[cfg(test)]
mod tests {
    use super::worth_padding;

    #[test]
    fn one_long_cache_is_not_padded_onto_many_short_ones() {
        let cases: [(&[usize], usize); 4] =
            [(&[0, 0], 2), (&[300, 200, 400], 3), (&[7900, 250, 250, 250], 2), (&[250, 250, 250, 7900], 3)];
        for (lengths, expected) in cases {
            assert_eq!(worth_padding(lengths.iter().copied()), expected, "{lengths:?}");
        }
    }
}
