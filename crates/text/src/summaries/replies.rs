//! One recipe's replies in the cache.

use std::cmp::Ordering;

use anyhow::{Context, Result};
use cross_common::invalid_data;
use futures::TryStreamExt;
use rustc_hash::FxHashMap;
use sqlx::QueryBuilder;

use super::recipe::{Recipe, Writer};
use crate::{
    Cache, Usage,
    cache::reply_checksum,
    excerpt::BYTES_PER_TOKEN,
    llm::{holds_thinking, is_same_server},
};

/// The hash of a writer's identity, its decoding settings and a prompt.
pub(super) type Key = [u8; 32];

const ROWS_PER_QUERY: usize = 500;
const UNREADABLE: &str = "cannot read the cache";

/// One prompt. Its text is rendered again when needed, since all of them together may not fit in memory.
pub(super) struct Call {
    pub key: Key,
    pub prompt_tokens: usize,
    pub reply: Option<StoredReply>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct StoredReply {
    pub text: String,
    pub usage: Usage,
    /// Whether the prompt was refused, for the reason in `text`.
    pub is_refusal: bool,
    pub variant: Variant,
    /// The address of the server that wrote it, unless that is the recipe's own. It is empty if that is unknown.
    pub other_server: Option<String>,
}

/// Which of a call's keys a reply is stored under. A text is never replaced, so that saved runs keep their summaries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Variant {
    #[default]
    Plain,
    /// A reply that is known to be no thinking, where the plain key may hold some.
    Vetted,
    /// A reply at the model's own temperature, which a call that insists on its temperature must not get.
    OwnTemperature,
}

impl Variant {
    pub fn key(self, key: Key) -> Key {
        match self {
            Variant::Plain => key,
            Variant::Vetted => blake3::keyed_hash(&key, b"without thinking").into(),
            Variant::OwnTemperature => blake3::keyed_hash(&key, b"at the model's own temperature").into(),
        }
    }
}

impl Call {
    /// What makes the call of a prompt under this recipe.
    pub fn maker(recipe: &Recipe) -> impl Fn(&str) -> Call + Sync + use<> {
        let writer = blake3::hash(format!("{} {}", recipe.max_tokens, recipe.writer.identity()).as_bytes());
        move |prompt| {
            let key = blake3::keyed_hash(writer.as_bytes(), prompt.as_bytes()).into();
            Call { key, prompt_tokens: prompt.len().div_ceil(BYTES_PER_TOKEN), reply: None }
        }
    }

    /// The reply's text, unless there is none or the prompt was refused.
    pub fn text(&self) -> Option<&str> {
        self.reply.as_ref().filter(|reply| !reply.is_refusal).map(|reply| reply.text.as_str())
    }
}

/// The indices of the calls without a reply.
pub(super) fn unanswered(calls: &[Call]) -> Vec<usize> {
    (0..calls.len()).filter(|&call| calls[call].reply.is_none()).collect()
}

/// What a writer has answered so far.
pub(super) struct Tally {
    /// Its latest round.
    pub round: u32,
    pub texts: u32,
    pub refusals: u32,
    /// The refusals that the recipe counts as missing.
    pub reopened: u32,
}

/// The part of the cache that a recipe reads and writes.
pub(super) struct Replies<'a> {
    cache: &'a Cache,
    recipe: &'a Recipe,
    identity: String,
}

impl<'a> Replies<'a> {
    pub fn new(cache: &'a Cache, recipe: &'a Recipe) -> Replies<'a> {
        Replies { cache, recipe, identity: recipe.writer.identity() }
    }

    /// Gives each call that lacks a reply the stored one, if there is one.
    pub fn answer(&self, calls: &mut [Call]) -> Result<()> {
        let variants: &[Variant] = match &self.recipe.writer {
            Writer::Extractive | Writer::Given { .. } => &[Variant::Plain],
            Writer::Remote { settings, .. } if settings.may_drop_temperature() => {
                &[Variant::Plain, Variant::Vetted, Variant::OwnTemperature]
            }
            _ => &[Variant::Plain, Variant::Vetted],
        };
        for &variant in variants {
            let mut unanswered: Vec<&mut Call> = calls.iter_mut().filter(|call| call.reply.is_none()).collect();
            for calls in unanswered.chunks_mut(ROWS_PER_QUERY) {
                let keys: Vec<Key> = calls.iter().map(|call| variant.key(call.key)).collect();
                let mut found = self.read(&keys, variant)?;
                calls.iter_mut().zip(keys).for_each(|(call, key)| call.reply = found.remove(&key[..]));
            }
        }
        Ok(())
    }

    fn read(&self, keys: &[Key], variant: Variant) -> Result<FxHashMap<Vec<u8>, StoredReply>> {
        type Row = (Vec<u8>, Vec<u8>, i64, i64, f64, bool, Option<String>, i64, u32);
        let mut query = QueryBuilder::new(
            "SELECT key, CAST(text AS BLOB), prompt_tokens, reply_tokens, seconds, refused, server, \
             coalesce(checksum, 0), round FROM replies WHERE key IN",
        );
        query.push_tuples(keys, |mut tuple, key| {
            tuple.push_bind(&key[..]);
        });
        let rows: Vec<Row> =
            self.cache.block_on(query.build_query_as().fetch_all(self.cache.pool())).context(UNREADABLE)?;
        let skips_thinking = self.recipe.skips_thinking && variant == Variant::Plain;
        let mut found = FxHashMap::default();
        for (key, text, prompt_tokens, reply_tokens, seconds, is_refusal, server, checksum, round) in rows {
            let is_whole = checksum == reply_checksum(&key, &text, reply_tokens, is_refusal);
            let Some(text) = String::from_utf8(text).ok().filter(|_| is_whole) else { return Err(self.damaged(&key)) };
            let (text, is_refusal) = match round.cmp(&self.recipe.round) {
                Ordering::Less if is_refusal => continue,
                Ordering::Greater if !is_refusal => ("it was answered only at a later try".to_owned(), true),
                _ => (text, is_refusal),
            };
            let usage = Usage {
                prompt_tokens: prompt_tokens as usize,
                reply_tokens: reply_tokens as usize,
                seconds,
                cost: None,
            };
            let is_other =
                |server: &String| self.recipe.writer.server().is_some_and(|own| !is_same_server(own, server));
            let other_server = Some(server.unwrap_or_default()).filter(is_other);
            if !(skips_thinking && self.may_be_thinking(&text, usage.reply_tokens)) {
                found.insert(key, StoredReply { text, usage, is_refusal, variant, other_server });
            }
        }
        Ok(found)
    }

    /// The error for a row that is not as it was written. The row is deleted, so that the next try does without it.
    fn damaged(&self, key: &[u8]) -> anyhow::Error {
        self.cache.block_on(sqlx::query("DELETE FROM replies WHERE key = ?").bind(key).execute(self.cache.pool())).ok();
        invalid_data!(
            "a summary in the cache is damaged, and has been dropped. Restore cache.sqlite, or repeat the command: a \
             run then gives back its own copy, and any other summary is made again"
        )
    }

    /// Takes out of `rows` those that the cache has.
    pub fn drop_stored(&self, rows: &mut FxHashMap<Key, StoredReply>) -> Result<()> {
        for keys in Vec::from_iter(rows.keys().copied()).chunks(ROWS_PER_QUERY) {
            let stored = self.read(keys, Variant::Vetted)?;
            keys.iter().filter(|key| stored.contains_key(&key[..])).for_each(|key| _ = rows.remove(key));
        }
        Ok(())
    }

    /// Stores replies under their calls' keys, and commits them before it returns. Only an earlier round's refusal is
    /// ever replaced.
    pub fn keep(&self, replies: &[(Key, StoredReply)]) -> Result<()> {
        for replies in replies.chunks(ROWS_PER_QUERY) {
            let mut query = QueryBuilder::new(
                "INSERT INTO replies (key, writer, text, prompt_tokens, reply_tokens, seconds, refused, server, checksum, \
                 round) ",
            );
            query.push_values(replies, |mut row, (key, StoredReply { text, usage, is_refusal, variant, .. })| {
                let key = variant.key(*key);
                row.push_bind(key.to_vec()).push_bind(self.identity.as_str()).push_bind(text.as_str());
                row.push_bind(usage.prompt_tokens as i64).push_bind(usage.reply_tokens as i64).push_bind(usage.seconds);
                row.push_bind(*is_refusal).push_bind(self.recipe.writer.server());
                row.push_bind(reply_checksum(&key, text.as_bytes(), usage.reply_tokens as i64, *is_refusal));
                row.push_bind(if *is_refusal { self.recipe.round } else { 0 });
            });
            query.push(
                " ON CONFLICT (key) DO UPDATE SET (text, prompt_tokens, reply_tokens, seconds, refused, server, checksum, \
                 round) = (excluded.text, excluded.prompt_tokens, excluded.reply_tokens, excluded.seconds, \
                 excluded.refused, excluded.server, excluded.checksum, ",
            );
            query.push_bind(self.recipe.round).push(") WHERE refused AND round < ").push_bind(self.recipe.round);
            self.cache.block_on(query.build().execute(self.cache.pool())).context("cannot write to the cache")?;
        }
        Ok(())
    }

    /// Whether a stored reply holds thinking, as far as its row tells. 0.1.0 stored such replies as summaries.
    pub fn may_be_thinking(&self, text: &str, reply_tokens: usize) -> bool {
        holds_thinking(text, reply_tokens >= self.recipe.max_tokens)
    }

    /// Whether any of the writer's replies [may be thinking](Replies::may_be_thinking).
    pub fn has_thinking(&self) -> Result<bool> {
        let query = sqlx::query_as("SELECT text, reply_tokens FROM replies WHERE writer = ?").bind(&self.identity);
        let is_thinking =
            |(text, tokens): (String, i64)| std::future::ready(self.may_be_thinking(&text, tokens as usize));
        self.cache.block_on(async { query.fetch(self.cache.pool()).try_any(is_thinking).await }).context(UNREADABLE)
    }

    /// Counts all the writer's replies.
    pub fn tally(&self) -> Result<Tally> {
        let query = "SELECT coalesce(max(round), 0), count(*) FILTER (WHERE NOT refused), \
                     count(*) FILTER (WHERE refused), count(*) FILTER (WHERE refused AND round < ?) \
                     FROM replies WHERE writer = ?";
        let query = sqlx::query_as(query).bind(self.recipe.round).bind(&self.identity);
        let (round, texts, refusals, reopened) =
            self.cache.block_on(query.fetch_one(self.cache.pool())).context(UNREADABLE)?;
        Ok(Tally { round, texts, refusals, reopened })
    }

    /// Each identity that starts with the writer's own, with each server that has written under it.
    pub fn servers(&self) -> Result<Vec<(String, Option<String>)>> {
        let query = "SELECT writer, server FROM replies WHERE writer >= ?1 AND writer < ?1 || '~' \
                     GROUP BY writer, server ORDER BY min(id)";
        self.cache.block_on(sqlx::query_as(query).bind(&self.identity).fetch_all(self.cache.pool())).context(UNREADABLE)
    }

    /// The mean wall time of the writer's latest calls in this workspace, if there are enough to tell.
    pub fn seconds_per_call(&self) -> Result<Option<f64>> {
        let query = "SELECT avg(seconds) FROM (SELECT seconds FROM replies WHERE writer = ? ORDER BY id DESC LIMIT 500) \
                     HAVING count(*) >= 16";
        Ok(self.cache.block_on(sqlx::query_scalar(query).bind(&self.identity).fetch_optional(self.cache.pool()))?)
    }
}

/// What the user should know of where the replies to `calls` come from.
pub(super) fn provenance(calls: &[Call], writer: &Writer) -> Vec<String> {
    let replies = || calls.iter().filter_map(|call| call.reply.as_ref());
    let name = writer.name();
    let mut notes = Vec::new();
    if let Some(server) = replies().find_map(|reply| reply.other_server.as_deref()) {
        let server = if server.is_empty() { "a server whose address was not recorded" } else { server };
        notes.push(format!(
            "Cached replies by the model called `{name}` at {server} are used. If that was another model, serve this \
             one under a name of its own."
        ));
    }
    if replies().any(|reply| reply.variant == Variant::OwnTemperature) {
        notes.push(format!("{name} takes no temperature, so it answered at its own."));
    }
    if let Some(refusal) = replies().find(|reply| reply.is_refusal) {
        notes.push(format!(
            "Some prompts were refused, and have no answer; `retry_refused` sends them again. The first: {}",
            refusal.text
        ));
    }
    notes
}
