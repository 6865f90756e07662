//! Text vectors from an OpenAI-compatible server.

use anyhow::{Result, ensure};
use cross_common::ensure_argument;

use super::{checkpoint::Identity, settings::EncoderSettings};
use crate::{
    excerpt,
    llm::{Access, RemoteEncoder, RemoteSettings},
};

/// How the server that [`EncoderSettings`] name is called.
#[derive(Clone, Debug)]
pub struct EmbeddingServer {
    pub(super) settings: RemoteSettings,
    pub(super) offline: bool,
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
        Ok(Some(EmbeddingServer { settings, offline }))
    }
}

/// A server's encoder, during one job.
pub(super) struct ServedEncoder<'a> {
    model: RemoteEncoder<'a>,
    max_tokens: usize,
    pub identity: Identity,
}

impl<'a> ServedEncoder<'a> {
    /// A server's model goes by its name. Its width, unless that is known, is found with one word.
    pub fn new(
        settings: &'a RemoteSettings,
        name: &str,
        known: Option<Identity>,
        max_tokens: usize,
        access: Access<'a>,
    ) -> Result<ServedEncoder<'a>> {
        let model = RemoteEncoder::new(settings, access)?;
        let identity = match known {
            Some(known) => known,
            None => {
                Identity { digest: blake3::hash(name.as_bytes()).into(), width: model.embed_some(&["width"])?[0].len() }
            }
        };
        ensure!(identity.width > 0, "the server gave an empty vector");
        Ok(ServedEncoder { model, max_tokens, identity })
    }

    /// The unit vectors, end to end, of as many of the first `texts` as one request takes.
    pub fn embed_some(&self, texts: &[&str]) -> Result<Vec<f32>> {
        let starts: Vec<_> = texts.iter().map(|text| excerpt(text, self.max_tokens)).collect();
        // Servers refuse the empty string, which is all that a blank text leaves.
        let starts: Vec<_> = starts.iter().map(|start| if start.is_empty() { "(blank)" } else { start }).collect();
        let width = self.identity.width;
        let mut all = Vec::new();
        for vector in self.model.embed_some(&starts)? {
            let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
            ensure!(
                vector.len() == width && length.is_finite(),
                "the server's vectors are not all of {width} finite numbers"
            );
            all.extend(vector.iter().map(|x| x / length.max(1e-12)));
        }
        Ok(all)
    }
}
