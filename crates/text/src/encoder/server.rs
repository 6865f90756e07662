//! Text vectors from an OpenAI-compatible server.

use anyhow::{Result, ensure};
use cross_common::ensure_argument;

use super::{Vectors, settings::EncoderSettings};
use crate::{
    excerpt,
    llm::{Access, RemoteEncoder, RemoteSettings, is_placeholder},
};

/// The word by whose vector a model is known.
const PROBE: &str = "width";

/// How the server that [`EncoderSettings`] name is called.
#[derive(Clone, Debug)]
pub struct EmbeddingServer {
    pub(super) settings: RemoteSettings,
    pub(super) offline: bool,
    /// Whether the model's name tells which model it is. Otherwise the server is asked for its probe at each use.
    pub is_named: bool,
}

impl EmbeddingServer {
    /// The encoder's server, if it has one, with the timeout, retries and cap on money of `llm`. Unless the encoder
    /// names a key of its own, it gets one only if it is `llm`'s server or OpenAI's.
    pub fn new(encoder: &EncoderSettings, llm: &RemoteSettings, offline: bool) -> Result<Option<EmbeddingServer>> {
        if encoder.base_url.is_none() {
            return Ok(None);
        }
        ensure_argument!(
            llm.max_cost.is_none() || encoder.price.is_some(),
            "llm.max_cost covers the encoder's server too, so it needs encoder.price, which is 0 if that is free"
        );
        let mut settings = RemoteSettings {
            base_url: encoder.base_url.clone(),
            model: Some(encoder.model.clone()),
            input_price: encoder.price,
            output_price: encoder.price.map(|_| 0.0),
            ..llm.clone()
        };
        settings.api_key_env = match &encoder.api_key_env {
            Some(variable) => variable.clone(),
            None => llm.key_for(&settings)?.to_owned(),
        };
        settings.check()?;
        Ok(Some(EmbeddingServer { settings, offline, is_named: !is_placeholder(&encoder.model) }))
    }
}

/// A server's encoder, during one job.
pub(super) struct ServedEncoder<'a> {
    model: RemoteEncoder<'a>,
    max_tokens: usize,
    /// Its row for a fixed word, which tells it from other models.
    pub probe: Vec<i16>,
}

impl<'a> ServedEncoder<'a> {
    /// Asks the server for its probe.
    pub fn new(settings: &'a RemoteSettings, max_tokens: usize, access: Access<'a>) -> Result<ServedEncoder<'a>> {
        let model = RemoteEncoder::new(settings, access)?;
        let probe = model.embed_some(&[PROBE])?;
        ensure!(!probe[0].is_empty(), "the server gave an empty vector");
        Ok(ServedEncoder { model, max_tokens, probe: Vectors::stored(&unit_vectors(&probe, probe[0].len())?) })
    }

    /// The unit vectors, end to end, of as many of the first `texts` as one request takes.
    pub fn embed_some(&self, texts: &[&str]) -> Result<Vec<f32>> {
        let starts: Vec<_> = texts.iter().map(|text| excerpt(text, self.max_tokens)).collect();
        // Servers refuse the empty string, which is all that a blank text leaves.
        let starts: Vec<_> = starts.iter().map(|start| if start.is_empty() { "(blank)" } else { start }).collect();
        unit_vectors(&self.model.embed_some(&starts)?, self.probe.len())
    }
}

fn unit_vectors(vectors: &[Vec<f32>], width: usize) -> Result<Vec<f32>> {
    let mut all = Vec::new();
    for vector in vectors {
        let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
        ensure!(
            vector.len() == width && length.is_finite(),
            "the server's vectors are not all of {width} finite numbers"
        );
        all.extend(vector.iter().map(|x| x / length.max(1e-12)));
    }
    Ok(all)
}
