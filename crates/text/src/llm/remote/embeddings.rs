//! A text encoder behind a server.

use std::cell::Cell;

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    failure::{Failure, Kind},
    pool::{Access, Pool, Request},
    server::Route,
    settings::RemoteSettings,
};
use crate::usage::Usage;

/// The most tokens that an encoder puts around a text.
const TOKENS_AROUND_TEXT: usize = 4;

pub(crate) struct RemoteEncoder<'a> {
    pool: Pool<'a>,
    /// The most texts in one request, which falls when the server rejects a batch.
    batch: Cell<usize>,
}

impl<'a> RemoteEncoder<'a> {
    pub fn new(settings: &'a RemoteSettings, access: Access<'a>) -> Result<RemoteEncoder<'a>> {
        Ok(RemoteEncoder { pool: Pool::new(Route::Embeddings, settings, access)?, batch: Cell::new(usize::MAX) })
    }

    /// The vectors of the first of `texts`: of as many as the server takes in one request, and at least of one.
    pub fn embed_some(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        loop {
            let texts = &texts[..texts.len().min(self.batch.get())];
            let request = Request {
                body: json!({"model": self.pool.settings.model, "input": texts}),
                bytes: texts.iter().map(|text| text.len()).sum(),
                overhead: TOKENS_AROUND_TEXT * texts.len(),
                max_reply_tokens: 0,
            };
            let response = self.pool.runtime.block_on(self.pool.send(&request, &mut Usage::default()));
            match response.and_then(|response| vectors(&response, texts.len())) {
                Err(failure) if failure.is_rejection() && texts.len() > 1 => self.batch.set(texts.len() / 2),
                outcome => return outcome.map_err(|failure| self.pool.explain(&failure)),
            }
        }
    }
}

fn vectors(response: &Value, count: usize) -> Result<Vec<Vec<f32>>, Failure> {
    let items = response["data"].as_array().map_or(&[][..], Vec::as_slice);
    let vector = |index: usize| {
        // Gemini leaves out an index of 0.
        let unnumbered = items.get(index).filter(|item| item["index"].is_null());
        let item = items.iter().find(|item| item["index"] == index).or(unnumbered)?;
        serde_json::from_value(item["embedding"].clone()).ok()
    };
    let vectors = (0..count).map(vector).collect::<Option<_>>();
    vectors.ok_or_else(|| Failure::new(Kind::Unusable, format!("the answer lacks a text's vector: {response}")))
}
