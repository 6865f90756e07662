//! Replies outside the cache, so that a run can take its summaries to another machine.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::replies::{Call, Key, StoredReply};
use crate::Usage;

/// One reply, as a run's folder or an export holds it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedReply {
    key: String,
    text: String,
    prompt_tokens: usize,
    reply_tokens: usize,
    seconds: f64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    refused: bool,
}

impl SavedReply {
    /// The key of its row in the cache.
    pub fn key(&self) -> Result<Key> {
        Ok(blake3::Hash::from_hex(&self.key)?.into())
    }

    /// `None` if the call has no reply.
    pub(super) fn of(call: Call) -> Option<SavedReply> {
        let StoredReply { text, usage, is_refusal, variant, .. } = call.reply?;
        let Usage { prompt_tokens, reply_tokens, seconds, .. } = usage;
        let key = blake3::Hash::from(variant.key(call.key)).to_string();
        Some(SavedReply { key, text, prompt_tokens, reply_tokens, seconds, refused: is_refusal })
    }

    /// The row that it came from. Its key is the row's own, whichever variant that was.
    pub(super) fn into_row(self) -> Result<(Key, StoredReply)> {
        let key = self.key()?;
        let SavedReply { text, prompt_tokens, reply_tokens, seconds, refused, .. } = self;
        let usage = Usage { prompt_tokens, reply_tokens, seconds, cost: None };
        Ok((key, StoredReply { text, usage, is_refusal: refused, ..StoredReply::default() }))
    }
}
