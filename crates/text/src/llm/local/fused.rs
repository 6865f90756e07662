//! Llama's forward pass on the CPU, through the integer kernels of `cross_nn::quantized`.

use anyhow::Result;
use candle_core::Device;
use cross_nn::quantized::{Activations, Kernel, KvCache, QMatrix, Queries, attend};
use rayon::prelude::*;

use super::batching::{Forward, Span};
use super::gguf::{Gguf, LlmConfig};
use super::weights::Weights;

pub struct Fused {
    kernel: Kernel,
    config: LlmConfig,
    weights: Weights<QMatrix, Vec<f32>>,
}

/// Each has a row a token, of all spans in order.
#[derive(Default)]
pub struct Buffers {
    residual: Vec<f32>,
    rotations: Vec<[f32; 2]>,
    /// Queries, keys and values side by side.
    projected: Vec<f32>,
    narrow: Activations,
    wide: Activations,
    logits: Vec<f32>,
}

impl Fused {
    pub fn load(gguf: &mut Gguf, config: &LlmConfig, kernel: Kernel) -> Result<Self> {
        let cpu = &Device::Cpu;
        let weights = Weights::read(
            gguf,
            config,
            cpu,
            |matrix| QMatrix::new(kernel, &matrix),
            |gains| gains.dequantize(cpu)?.to_vec1(),
        )?;
        Ok(Self { kernel, config: config.clone(), weights })
    }

    fn forward(&self, spans: &mut [Span<KvCache>], buffers: &mut Buffers) {
        let Self { kernel, ref weights, config: LlmConfig { width, heads, epsilon, .. } } = *self;
        let Buffers { residual, rotations, projected, narrow, wide, logits } = buffers;
        let stride = (heads.queries + 2 * heads.keys) * heads.size;

        let tokens: Vec<u32> = spans.iter().flat_map(|span| span.tokens).copied().collect();
        residual.resize(tokens.len() * width, 0.0);
        residual.par_chunks_mut(width).zip(tokens).for_each(|(row, token)| weights.embeddings.row(token as usize, row));
        let positions = spans.iter().flat_map(|span| span.position..span.position + span.tokens.len());
        rotations.clear();
        rotations.extend(positions.flat_map(|position| self.config.rotation(position)));

        for (index, layer) in weights.layers.iter().enumerate() {
            narrow.set_normalized(kernel, residual, &layer.attention_norm, epsilon);
            QMatrix::multiply(&[&layer.query, &layer.key, &layer.value], narrow, projected);
            self.rotate_and_store(index, spans, projected, rotations);

            // Past the last layer's keys and values, only the tokens that predict are of any use.
            let is_last = index + 1 == weights.layers.len();
            let (mut queries, mut end) = (Vec::new(), 0);
            for span in &*spans {
                end += span.tokens.len();
                let kept = if is_last { usize::from(span.predicts) } else { span.tokens.len() };
                if is_last && span.predicts {
                    residual.copy_within((end - 1) * width..end * width, queries.len() * width);
                }
                if kept > 0 {
                    let rows = &projected[(end - kept) * stride..end * stride];
                    queries.push(Queries {
                        cache: span.cache,
                        position: span.position + span.tokens.len() - kept,
                        rows,
                        stride,
                    });
                }
            }
            if is_last {
                residual.truncate(queries.len() * width);
            }
            if queries.is_empty() {
                return logits.clear();
            }
            attend(kernel, index, &queries, narrow);
            layer.attention_output.add_product(narrow, residual);

            narrow.set_normalized(kernel, residual, &layer.feed_forward_norm, epsilon);
            QMatrix::swiglu(&layer.gate, &layer.up, narrow, wide);
            layer.down.add_product(wide, residual);
        }
        narrow.set_normalized(kernel, residual, &weights.output_norm, epsilon);
        QMatrix::multiply(&[weights.output()], narrow, logits);
    }

    /// Turns the queries and keys by their positions, and adds the keys and values to the caches.
    fn rotate_and_store(
        &self,
        layer: usize,
        spans: &mut [Span<KvCache>],
        projected: &mut [f32],
        rotations: &[[f32; 2]],
    ) {
        let heads = self.config.heads;
        let (queries, keys) = (heads.queries * heads.size, heads.keys * heads.size);
        let mut rows = projected.chunks_mut(queries + 2 * keys).zip(rotations.chunks(heads.size / 2));
        let rows_by_span: Vec<Vec<_>> =
            spans.iter().map(|span| rows.by_ref().take(span.tokens.len()).collect()).collect();
        spans.par_iter_mut().zip(rows_by_span).for_each(|(span, rows)| {
            for (offset, (row, rotation)) in rows.into_iter().enumerate() {
                let (rotated, values) = row.split_at_mut(queries + keys);
                for head in rotated.chunks_mut(heads.size) {
                    for ([x, y], [cos, sin]) in head.as_chunks_mut().0.iter_mut().zip(rotation) {
                        (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
                    }
                }
                span.cache.store(layer, span.position + offset, &rotated[queries..], values);
            }
        });
    }
}

impl Forward for Fused {
    type Cache = KvCache;
    type Buffers = Buffers;
    const CACHE_BYTES: usize = 2;
    /// Enough rows to hide the reading of the weights, and few enough for the activations to stay in the CPU's cache.
    const STEP_TOKENS: usize = 192;
    const MIN_CACHE_BYTES: usize = 64 << 20;

    fn empty_cache(&self) -> KvCache {
        KvCache::new(self.config.layers, self.config.heads)
    }

    fn prefix(&self, cache: &KvCache, tokens: usize) -> Result<KvCache> {
        Ok(cache.prefix(tokens))
    }

    fn step<'a>(&self, spans: &mut [Span<KvCache>], buffers: &'a mut Buffers) -> Result<Vec<&'a [f32]>> {
        // Inside the pool, the hundreds of parallel loops of a step start without waking a thread.
        rayon::scope(|_| self.forward(spans, buffers));
        Ok(buffers.logits.chunks(self.weights.output().stride()).map(|row| &row[..self.config.vocabulary]).collect())
    }
}
