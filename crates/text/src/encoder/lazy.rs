//! An encoder that stays loaded between calls, for a program that embeds a few texts at a time.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};
use candle_core::Device;
use cross_common::Silent;

use super::{
    Encoder, EncoderSettings, Vectors,
    checkpoint::{Checkpoint, Identity},
};
use crate::Hub;

/// The encoder that made a table of [`Vectors`], for [`VectorStore::rows`](super::VectorStore::rows) to embed further
/// texts with. It is loaded when the cache first lacks a text, and then kept.
pub struct LazyEncoder {
    pub(super) settings: EncoderSettings,
    /// `None` if the table needed no encoder.
    pub(super) identity: Option<Identity>,
    loaded: Mutex<Option<Arc<Encoder>>>,
}

impl LazyEncoder {
    /// The encoder of `vectors`, which were made with `settings`. This reads no file.
    pub fn of(vectors: &Vectors, settings: &EncoderSettings) -> LazyEncoder {
        let digest = vectors.encoder().and_then(|hex| blake3::Hash::from_hex(hex).ok());
        let identity = digest.map(|digest| Identity { digest: digest.into(), width: vectors.width() });
        LazyEncoder { settings: settings.clone(), identity, loaded: Mutex::default() }
    }

    pub(super) fn load(&self, hub: &Hub, device: &Device) -> Result<Arc<Encoder>> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(encoder) = &*loaded {
            return Ok(encoder.clone());
        }
        let model = &self.settings.model;
        let checkpoint = Checkpoint::find(model, hub, &Silent)?;
        ensure!(
            Some(checkpoint.identity()?) == self.identity,
            "the encoder {model} has changed since the other texts were embedded: restore it, or train again"
        );
        Ok(loaded.insert(Arc::new(Encoder::of(&checkpoint, &self.settings, device)?)).clone())
    }
}
