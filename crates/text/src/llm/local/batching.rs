//! Continuous batching: each step reads some prompt tokens and writes one token of every reply under way.

use std::ops::ControlFlow;

use anyhow::{Context, Result, ensure};
use cross_common::ensure_argument;
use rayon::prelude::*;

use super::{chat::Chat, gguf::LlmConfig};
use crate::llm::Reply;

const MAX_SEQUENCES: usize = 48;
/// The keys and values of all sequences take at most this, unless one alone needs more.
const MAX_CACHE_BYTES: usize = 1 << 30;

/// A forward pass over a ragged batch.
pub trait Forward {
    type Cache;
    /// Memory that one step leaves to the next.
    type Buffers: Default;
    /// The size of one number in a cache.
    const CACHE_BYTES: usize;
    /// The most tokens of one step.
    const STEP_TOKENS: usize;
    /// The room for keys and values that even the smallest model gets.
    const MIN_CACHE_BYTES: usize;

    fn empty_cache(&self) -> Self::Cache;

    /// A cache of the first `tokens` in `cache`.
    fn prefix(&self, cache: &Self::Cache, tokens: usize) -> Result<Self::Cache>;

    /// Adds the spans to their caches, and returns the next token's logits for each that `predicts`.
    fn step<'a>(&self, spans: &mut [Span<Self::Cache>], buffers: &'a mut Self::Buffers) -> Result<Vec<&'a [f32]>>;
}

/// The next tokens of one sequence.
pub struct Span<'a, Cache> {
    pub cache: &'a mut Cache,
    /// The first token's position, which is the number of tokens in the cache.
    pub position: usize,
    pub tokens: &'a [u32],
    pub predicts: bool,
}

struct Sequence<Cache> {
    index: usize,
    /// The prompt, then the reply so far.
    tokens: Vec<u32>,
    prompt_tokens: usize,
    cache: Cache,
    /// How many of `tokens` are in the cache.
    read: usize,
}

impl<Cache> Sequence<Cache> {
    fn unread(&self) -> usize {
        self.tokens.len() - self.read
    }
}

pub struct Job<'a> {
    pub chat: &'a Chat,
    pub config: &'a LlmConfig,
    pub prompts: &'a [String],
    pub max_tokens: usize,
}

impl Job<'_> {
    pub fn run<F: Forward>(
        &self,
        network: &F,
        on_reply: &mut dyn FnMut(usize, Result<Reply>) -> ControlFlow<()>,
    ) -> Result<()> {
        let context = self.config.context;
        ensure_argument!((1..context).contains(&self.max_tokens), "max_tokens must be from 1 to {}", context - 1);
        let capacity = self.cache_tokens::<F>();
        let mut waiting = self.prompts.iter().map(|prompt| self.tokenize(prompt)).enumerate().peekable();
        let mut active: Vec<Sequence<F::Cache>> = Vec::new();
        // Kept for the start that it shares with the next prompt, when no other sequence is under way.
        let mut last = None;
        let mut buffers = F::Buffers::default();
        loop {
            let fits = |active: &[Sequence<F::Cache>], tokens: usize| {
                let held: usize = active.iter().map(|sequence| sequence.prompt_tokens + self.max_tokens).sum();
                let has_room = active.len() < MAX_SEQUENCES && held + tokens + self.max_tokens <= capacity;
                active.is_empty() || has_room && active.iter().map(Sequence::unread).sum::<usize>() < F::STEP_TOKENS
            };
            while let Some((index, tokens)) = waiting.next_if(|(_, t)| fits(&active, t.as_ref().map_or(0, Vec::len))) {
                match tokens {
                    Ok(tokens) => active.push(begin(network, index, tokens, active.iter().chain(&last.take()))?),
                    Err(error) => {
                        if on_reply(index, Err(error)).is_break() {
                            return Ok(());
                        }
                    }
                }
            }
            if active.is_empty() {
                return Ok(());
            }
            for (at, token) in step(network, &mut active, &mut buffers)?.into_iter().rev() {
                let sequence = &mut active[at];
                let written = token.filter(|&token| !self.chat.ends_reply(token));
                sequence.tokens.extend(written);
                if written.is_none() || sequence.tokens.len() - sequence.prompt_tokens == self.max_tokens {
                    let sequence = active.remove(at);
                    let reply = token.context("the model's output is not a number; its file may be damaged");
                    if on_reply(sequence.index, reply.and_then(|_| self.reply(&sequence))).is_break() {
                        return Ok(());
                    }
                    last = active.is_empty().then_some(sequence);
                }
            }
        }
    }

    /// The tokens that all caches may hold together. A small model needs few sequences to be busy, so its caches are
    /// kept in proportion to its weights.
    fn cache_tokens<F: Forward>(&self) -> usize {
        let LlmConfig { layers, width, feed_forward, heads, .. } = *self.config;
        let weights = layers * width * (3 * feed_forward + 2 * (heads.queries + heads.keys) * heads.size);
        weights.clamp(F::MIN_CACHE_BYTES, MAX_CACHE_BYTES) / (layers * 2 * heads.keys * heads.size * F::CACHE_BYTES)
    }

    fn tokenize(&self, prompt: &str) -> Result<Vec<u32>> {
        let room = self.config.context - self.max_tokens;
        let too_long = |length: String| {
            format!("the prompt is too long: it has {length}, and {room} tokens fit beside the reply; shorten it")
        };
        // No real text averages 32 bytes a token, and this saves tokenizing megabytes only to refuse them.
        ensure!(prompt.len() <= 32 * self.config.context, too_long(format!("{} bytes", prompt.len())));
        let tokens = self.chat.encode(prompt)?;
        ensure!(tokens.len() <= room, too_long(format!("{} tokens", tokens.len())));
        ensure!(!tokens.is_empty(), "the prompt is empty");
        Ok(tokens)
    }

    fn reply<Cache>(&self, sequence: &Sequence<Cache>) -> Result<Reply> {
        let (prompt, reply) = sequence.tokens.split_at(sequence.prompt_tokens);
        Ok(Reply { text: self.chat.decode(reply)?, prompt_tokens: prompt.len(), reply_tokens: reply.len() })
    }
}

/// Starts a sequence from the longest beginning that one of `others` has read already.
fn begin<'a, F: Forward<Cache: 'a>>(
    network: &F,
    index: usize,
    tokens: Vec<u32>,
    others: impl Iterator<Item = &'a Sequence<F::Cache>>,
) -> Result<Sequence<F::Cache>> {
    // The last token is always read anew, for its logits.
    let reusable = &tokens[..tokens.len() - 1];
    let shared =
        |other: &Sequence<_>| other.tokens[..other.read].iter().zip(reusable).take_while(|(a, b)| a == b).count();
    let (read, cache) = match others.map(|other| (shared(other), other)).max_by_key(|(shared, _)| *shared) {
        Some((read @ 1.., other)) => (read, network.prefix(&other.cache, read)?),
        _ => (0, network.empty_cache()),
    };
    Ok(Sequence { index, prompt_tokens: tokens.len(), tokens, cache, read })
}

/// Runs one step, and returns the index and next token of each sequence that it read to the end.
fn step<F: Forward>(
    network: &F,
    active: &mut [Sequence<F::Cache>],
    buffers: &mut F::Buffers,
) -> Result<Vec<(usize, Option<u32>)>> {
    let (mut spans, mut predicting, mut room) = (Vec::new(), Vec::new(), F::STEP_TOKENS);
    for (at, sequence) in active.iter_mut().enumerate() {
        let (position, count) = (sequence.read, sequence.unread().min(room));
        if count == 0 {
            break;
        }
        room -= count;
        sequence.read += count;
        let predicts = sequence.unread() == 0;
        predicting.extend(predicts.then_some(at));
        spans.push(Span {
            cache: &mut sequence.cache,
            position,
            tokens: &sequence.tokens[position..][..count],
            predicts,
        });
    }
    let tokens: Vec<_> = network.step(&mut spans, buffers)?.into_par_iter().map(likeliest).collect();
    Ok(predicting.into_iter().zip(tokens).collect())
}

/// The first of the largest logits, or `None` if they are not numbers.
pub fn likeliest(logits: &[f32]) -> Option<u32> {
    let (mut token, mut largest) = (None, f32::NEG_INFINITY);
    for (run, logits) in logits.chunks(64).enumerate() {
        // Most runs hold no new record, and this test vectorises.
        if logits.iter().fold(false, |found, &logit| found | (logit > largest)) {
            for (offset, &logit) in logits.iter().enumerate() {
                if logit > largest {
                    (token, largest) = (Some((64 * run + offset) as u32), logit);
                }
            }
        }
    }
    token.filter(|_| largest.is_finite())
}
