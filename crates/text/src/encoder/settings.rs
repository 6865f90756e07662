//! The `[encoder]` section of a config, and what of it a vector depends on.

use anyhow::Result;
use cross_common::{ensure_argument, ensure_within};
use serde::{Deserialize, Serialize};

use super::checkpoint::{Identity, Pooling};

/// Part of every key and of every table's name, so that a release that stores vectors otherwise never meets these.
const FORMAT: &str = "cross text vectors 1";

/// The `[encoder]` section of the config.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EncoderSettings {
    /// A hub repository or a folder.
    pub model: String,
    /// How many tokens of a text are read, counting the two that mark its ends.
    pub max_tokens: usize,
    /// The arithmetic of the matrix products on a CPU.
    #[serde(default)]
    pub precision: Precision,
    /// The pooling to use in place of the model's own.
    pub pooling: Option<Pooling>,
    /// An OpenAI-compatible server, which then embeds the texts with its `model`.
    pub base_url: Option<String>,
    /// The environment variable that holds that server's key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_key_env: Option<String>,
    /// The embedding server's price for a million tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub price: Option<f64>,
}

/// The arithmetic of an encoder's matrix products. A stored run that names none used floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// 8-bit integers, on a CPU and for a model whose widths are multiples of 128. Otherwise floats stand in.
    Int8,
    /// 32-bit floats.
    #[default]
    F32,
}

impl EncoderSettings {
    /// Refuses values that are out of range. The model has a limit of its own, which is checked when it is loaded.
    pub fn check(&self) -> Result<()> {
        ensure_argument!(
            self.pooling.is_none() || self.base_url.is_none(),
            "a server does its own pooling, so leave encoder.pooling out"
        );
        ensure_argument!(
            self.base_url.is_some() || self.api_key_env.is_none() && self.price.is_none(),
            "encoder.api_key_env and encoder.price describe a server: set encoder.base_url"
        );
        ensure_within("encoder.price", self.price.unwrap_or(0.0), 0.0, 1e9)?;
        ensure_within("encoder.max_tokens", self.max_tokens, 3, 1 << 16)
    }
}

/// A hasher that has taken in all that a vector depends on, but for its text.
pub(super) fn hasher(encoder: Identity, settings: &EncoderSettings) -> blake3::Hasher {
    let mut hasher = blake3::Hasher::new_derive_key(FORMAT);
    hasher.update(&encoder.digest).update(&(settings.max_tokens as u64).to_le_bytes());
    hasher.update(settings.pooling.map(|pooling| pooling as u8).as_slice());
    if settings.precision == Precision::Int8 && settings.base_url.is_none() {
        hasher.update(b"int8 in spans of 128");
    }
    hasher
}
