//! Replies in the cache.

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use sqlx::QueryBuilder;

use super::{Usage, calls::Call};
use crate::Cache;

/// The hash of a writer's identity, its decoding settings and a prompt.
pub(super) type Key = [u8; 32];

const ROWS_PER_QUERY: usize = 500;

#[derive(Clone, Debug)]
pub(super) struct StoredReply {
    pub text: String,
    pub usage: Usage,
}

impl Cache {
    /// Gives each call that lacks a reply the stored one, if there is one.
    pub(super) fn answer(&self, calls: &mut [Call]) -> Result<()> {
        let mut unanswered: Vec<&mut Call> = calls.iter_mut().filter(|call| call.reply.is_none()).collect();
        for calls in unanswered.chunks_mut(ROWS_PER_QUERY) {
            let mut query =
                QueryBuilder::new("SELECT key, text, prompt_tokens, reply_tokens, seconds FROM replies WHERE key IN");
            query.push_tuples(calls.iter(), |mut tuple, call| {
                tuple.push_bind(call.key.to_vec());
            });
            let rows: Vec<(Vec<u8>, String, i64, i64, f64)> =
                self.block_on(query.build_query_as().fetch_all(self.pool())).context("cannot read the cache")?;
            let mut found = FxHashMap::default();
            for (key, text, prompt_tokens, reply_tokens, seconds) in rows {
                let (prompt_tokens, reply_tokens) = (prompt_tokens as usize, reply_tokens as usize);
                found.insert(
                    key,
                    StoredReply { text, usage: Usage { prompt_tokens, reply_tokens, seconds, cost: None } },
                );
            }
            calls.iter_mut().for_each(|call| call.reply = found.remove(&call.key[..]));
        }
        Ok(())
    }

    /// Commits the replies before it returns.
    pub(super) fn keep(&self, writer: &str, replies: &[(Key, StoredReply)]) -> Result<()> {
        for replies in replies.chunks(ROWS_PER_QUERY) {
            let mut query =
                QueryBuilder::new("INSERT INTO replies (key, writer, text, prompt_tokens, reply_tokens, seconds) ");
            query.push_values(replies, |mut row, (key, StoredReply { text, usage })| {
                row.push_bind(&key[..]).push_bind(writer).push_bind(text.as_str());
                row.push_bind(usage.prompt_tokens as i64).push_bind(usage.reply_tokens as i64).push_bind(usage.seconds);
            });
            query.push(" ON CONFLICT (key) DO NOTHING");
            self.block_on(query.build().execute(self.pool())).context("cannot write to the cache")?;
        }
        Ok(())
    }

    /// The mean wall time of a writer's latest calls in this workspace, if there are enough to tell.
    pub(super) fn seconds_per_call(&self, writer: &str) -> Result<Option<f64>> {
        let query = "SELECT avg(seconds) FROM (SELECT seconds FROM replies WHERE writer = ? ORDER BY id DESC LIMIT 500) \
                     HAVING count(*) >= 16";
        Ok(self.block_on(sqlx::query_scalar(query).bind(writer).fetch_optional(self.pool()))?)
    }
}
