//! Replies outside the cache, so that a run can take its summaries to another machine.

use anyhow::Result;
use cross_graph::Graph;
use serde::{Deserialize, Serialize};

use super::{Recipe, Summarizer, Usage, store::StoredReply};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedReply {
    key: String,
    text: String,
    prompt_tokens: usize,
    reply_tokens: usize,
    seconds: f64,
}

impl Summarizer<'_> {
    /// The replies that the cache has to the recipe's prompts on `graph`.
    pub fn export(&self, graph: &Graph, recipe: &Recipe) -> Result<Vec<SavedReply>> {
        let saved = self.plan(graph, recipe)?.calls.into_iter().filter_map(|call| {
            let StoredReply { text, usage: Usage { prompt_tokens, reply_tokens, seconds, .. } } = call.reply?;
            Some(SavedReply {
                key: blake3::Hash::from(call.key).to_string(),
                text,
                prompt_tokens,
                reply_tokens,
                seconds,
            })
        });
        Ok(saved.collect())
    }

    /// Adds those that the cache lacks.
    pub fn import(&self, recipe: &Recipe, replies: Vec<SavedReply>) -> Result<()> {
        let stored = replies.into_iter().map(|SavedReply { key, text, prompt_tokens, reply_tokens, seconds }| {
            let usage = Usage { prompt_tokens, reply_tokens, seconds, cost: None };
            Ok((blake3::Hash::from_hex(key)?.into(), StoredReply { text, usage }))
        });
        self.cache.keep(&recipe.writer.identity(), &stored.collect::<Result<Vec<_>>>()?)
    }
}
