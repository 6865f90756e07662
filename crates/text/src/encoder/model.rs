//! An encoder that is loaded, and embeds texts on this machine.

use anyhow::{Context, Result, ensure};
use candle_core::Device;
use cross_common::{Progress, ensure_argument};
use cross_nn::quantized::{Int8Linear, SPAN};
use rayon::prelude::*;

use super::{
    EncoderSettings, Precision,
    checkpoint::{Checkpoint, Pooling},
    padded::PaddedBert,
    products::FloatDense,
    ragged::RaggedBert,
    tokens::Tokens,
};
use crate::Hub;

/// Tokens in one forward pass on one CPU thread: few enough that its activations stay in the cache.
const CPU_BATCH_TOKENS: usize = 512;
/// Integer weights are a quarter of the size, so reading them again for smaller batches costs little.
const INT8_BATCH_TOKENS: usize = 192;
const GPU_BATCH_TOKENS: usize = 16_384;

/// A loaded model with its tokenizer and pooling.
pub struct Encoder {
    tokens: Tokens,
    network: Network,
    pooling: Pooling,
    width: usize,
}

enum Network {
    Float(RaggedBert<FloatDense>),
    Int8(RaggedBert<Int8Linear>),
    Padded(Box<PaddedBert>),
}

impl Network {
    /// The last layer's states, one row a token.
    fn forward(&self, texts: &[&[u32]]) -> Result<Vec<f32>> {
        match self {
            Network::Float(network) => network.forward(texts),
            Network::Int8(network) => network.forward(texts),
            Network::Padded(network) => network.forward(texts),
        }
    }
}

impl Encoder {
    /// Downloads the encoder if that is still to do, and loads it.
    pub fn load(settings: &EncoderSettings, hub: &Hub, device: &Device, progress: &dyn Progress) -> Result<Encoder> {
        settings.check()?;
        ensure_argument!(
            settings.base_url.is_none(),
            "this needs an encoder on this machine, so leave encoder.base_url out"
        );
        Encoder::of(&Checkpoint::find(&settings.model, hub, progress)?, settings, device)
    }

    pub(super) fn of(checkpoint: &Checkpoint, settings: &EncoderSettings, device: &Device) -> Result<Encoder> {
        let (config, EncoderSettings { model, max_tokens, pooling, .. }) = (&checkpoint.config, settings);
        let positions = config.max_position_embeddings;
        ensure_argument!(
            *max_tokens <= positions,
            "encoder.max_tokens is {max_tokens}, but {model} reads {positions} at most"
        );
        let load = || -> Result<Encoder> {
            let tokens = Tokens::load(&checkpoint.tokenizer, checkpoint.lower_case, *max_tokens)?;
            let weights = checkpoint.weights(device)?;
            let has_spans = [config.hidden_size, config.intermediate_size].iter().all(|size| size.is_multiple_of(SPAN));
            let network = match device {
                Device::Cpu if settings.precision == Precision::Int8 && has_spans => {
                    Network::Int8(RaggedBert::load(&weights, config)?)
                }
                Device::Cpu => Network::Float(RaggedBert::load(&weights, config)?),
                _ => Network::Padded(Box::new(PaddedBert::load(weights, config)?)),
            };
            Ok(Encoder { tokens, network, pooling: pooling.unwrap_or(checkpoint.pooling), width: config.hidden_size })
        };
        load().with_context(|| format!("cannot load the encoder {model}"))
    }

    /// The number of dimensions of a vector.
    pub fn width(&self) -> usize {
        self.width
    }

    /// One unit vector a text, end to end. Uses the threads of the current rayon pool.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<f32>> {
        let ids: Vec<Vec<u32>> = texts.par_iter().map(|text| self.tokens.of(text)).collect::<Result<_>>()?;
        // Longest first: batches need little padding on a GPU, and CPU threads end together.
        let mut order: Vec<usize> = (0..texts.len()).collect();
        order.sort_by_key(|&text| std::cmp::Reverse(ids[text].len()));
        let sorted: Vec<&[u32]> = order.iter().map(|&text| ids[text].as_slice()).collect();

        let embed = |batch| self.pool(&self.network.forward(batch)?, batch);
        let in_parallel = |tokens| batches(&sorted, tokens).into_par_iter().with_max_len(1).map(embed);
        let batches: Vec<Vec<f32>> = match &self.network {
            Network::Float(_) => in_parallel(CPU_BATCH_TOKENS).collect::<Result<_>>()?,
            Network::Int8(_) => in_parallel(INT8_BATCH_TOKENS).collect::<Result<_>>()?,
            Network::Padded(_) => batches(&sorted, GPU_BATCH_TOKENS).into_iter().map(embed).collect::<Result<_>>()?,
        };
        let mut vectors = vec![0.0; texts.len() * self.width];
        for (text, vector) in order.into_iter().zip(batches.iter().flat_map(|batch| batch.chunks(self.width))) {
            vectors[text * self.width..][..self.width].copy_from_slice(vector);
        }
        Ok(vectors)
    }

    /// The last layer's state of each token, the two that mark the ends included.
    pub fn token_states(&self, text: &str) -> Result<Vec<f32>> {
        self.network.forward(&[&self.tokens.of(text)?])
    }

    /// `states` has one row for each token of `batch`.
    fn pool(&self, mut states: &[f32], batch: &[&[u32]]) -> Result<Vec<f32>> {
        let mut vectors = Vec::with_capacity(batch.len() * self.width);
        for text in batch {
            let (own, rest) = states.split_at(text.len() * self.width);
            states = rest;
            let mut vector = own[..self.width].to_vec();
            for row in own.chunks(self.width).skip(1) {
                match self.pooling {
                    Pooling::First => break,
                    // A sum has the mean's direction.
                    Pooling::Mean => vector.iter_mut().zip(row).for_each(|(sum, x)| *sum += x),
                    Pooling::Max => vector.iter_mut().zip(row).for_each(|(max, x)| *max = max.max(*x)),
                }
            }
            let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
            ensure!(length.is_finite(), "the encoder gave a vector that is not finite; its weights may be damaged");
            vectors.extend(vector.iter().map(|x| x / length.max(1e-12)));
        }
        Ok(vectors)
    }
}

/// Cuts texts, longest first, into runs that hold at most `budget` tokens when padded (or else one text).
fn batches<'a>(mut texts: &'a [&'a [u32]], budget: usize) -> Vec<&'a [&'a [u32]]> {
    let mut batches = Vec::new();
    while let Some(longest) = texts.first() {
        let (batch, rest) = texts.split_at((budget / longest.len()).clamp(1, texts.len()));
        batches.push(batch);
        texts = rest;
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cpu_path_agrees_with_candles_bert() {
        for family in ["bert", "roberta"] {
            let model = format!("{}/tests/fixtures/encoders/{family}", env!("CARGO_MANIFEST_DIR"));
            let checkpoint = Checkpoint::find(&model, &Hub::new(true), &cross_common::Silent).unwrap();
            let settings = EncoderSettings { model, max_tokens: 24, ..Default::default() };
            let mut encoder = Encoder::of(&checkpoint, &settings, &Device::Cpu).unwrap();
            let texts = ["gas", &"the price of power ".repeat(9), "a meeting on friday"];
            let ragged = encoder.embed(&texts).unwrap();

            let device = cross_nn::gpu_or_cpu().unwrap();
            let padded = PaddedBert::load(checkpoint.weights(&device).unwrap(), &checkpoint.config).unwrap();
            encoder.network = Network::Padded(Box::new(padded));
            for (ours, theirs) in ragged.iter().zip(encoder.embed(&texts).unwrap()) {
                assert!((ours - theirs).abs() < 1e-5, "{family}: {ours} and {theirs}");
            }
        }
    }
}
