//! Puts prompts to a language model, and stores each reply as it comes.

use std::{
    ops::ControlFlow,
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use anyhow::{Result, anyhow, bail, ensure};
use cross_common::Progress;

use super::{
    Recipe, Summarizer, Usage, Writer,
    store::{Key, StoredReply},
};
use crate::{
    excerpt::BYTES_PER_TOKEN,
    llm::{LocalModel, RemoteModel, Reply},
};

/// Bounds the memory that rendered prompts take.
const PROMPTS_AT_ONCE: usize = 4096;
/// After this many failures in a row, the rest would fail too, and a server would charge for them.
const MAX_FAILURES_IN_A_ROW: usize = 32;

type OnReply<'a> = dyn FnMut(usize, Result<Reply>) -> ControlFlow<()> + 'a;

/// The local model that was last used, kept in memory for the next call. Clones share it, and it starts empty.
#[derive(Clone, Default)]
pub struct LoadedModel(Arc<Mutex<Option<(String, LocalModel)>>>);

/// One prompt. Its text is rendered again when needed, since all of them together may not fit in memory.
pub(super) struct Call {
    pub key: Key,
    pub prompt_tokens: usize,
    pub reply: Option<StoredReply>,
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
}

/// The indices of the calls without a reply.
pub(super) fn unanswered(calls: &[Call]) -> Vec<usize> {
    (0..calls.len()).filter(|&call| calls[call].reply.is_none()).collect()
}

impl Summarizer<'_> {
    /// Makes the unanswered calls, and returns the first failure.
    pub(super) fn call(
        &self,
        recipe: &Recipe,
        calls: &mut [Call],
        prompt: impl Fn(usize) -> Result<String>,
        progress: &dyn Progress,
    ) -> Result<Option<String>> {
        let (writer, max_tokens) = (&recipe.writer, recipe.max_tokens);
        match writer {
            Writer::Extractive => bail!("extractive summaries need no call"),
            Writer::Given { .. } => bail!("the cache lacks imported summaries: repeat `cross summaries import`"),
            Writer::Local { name, identity, settings, .. } => {
                let mut loaded = self.loaded.0.lock().unwrap_or_else(PoisonError::into_inner);
                loaded.take_if(|(held, _)| held != identity);
                let (_, model) = match &mut *loaded {
                    Some(held) => held,
                    None => {
                        let unchanged = LocalModel::identity(settings, &self.hub)? == *identity;
                        ensure!(unchanged, "the weights of {name} are not those that this work was begun with");
                        loaded
                            .insert((identity.clone(), LocalModel::load(settings, &self.hub, &self.device, progress)?))
                    }
                };
                self.collect(writer, calls, prompt, progress, |prompts, on_reply| {
                    model.generate(prompts, max_tokens, on_reply)
                })
            }
            Writer::Remote { settings, .. } => {
                let model = RemoteModel::new(settings, self.offline)?;
                self.collect(writer, calls, prompt, progress, |prompts, on_reply| {
                    model.generate(prompts, max_tokens, progress, on_reply);
                    Ok(())
                })
            }
        }
    }

    fn collect(
        &self,
        writer: &Writer,
        calls: &mut [Call],
        prompt: impl Fn(usize) -> Result<String>,
        progress: &dyn Progress,
        generate: impl Fn(&[String], &mut OnReply) -> Result<()>,
    ) -> Result<Option<String>> {
        let (identity, missing) = (writer.identity(), unanswered(calls));
        progress.start(&format!("Summarising with {}", writer.name()), missing.len() as u64);
        let (mut failure, mut failures_in_a_row, mut stored) = (None, 0, Ok(()));
        let mut last_reply = Instant::now();
        for indices in missing.chunks(PROMPTS_AT_ONCE) {
            let prompts: Vec<String> = indices.iter().map(|&call| prompt(call)).collect::<Result<_>>()?;
            let mut ended = 0;
            generate(&prompts, &mut |index, reply| {
                match reply.and_then(|reply| accept(reply, last_reply.elapsed().as_secs_f64())) {
                    Ok(reply) => {
                        (last_reply, failures_in_a_row) = (Instant::now(), 0);
                        let call = &mut calls[indices[index]];
                        if let Err(error) = self.cache.keep(&identity, &[(call.key, reply.clone())]) {
                            stored = Err(error);
                        }
                        call.reply = Some(reply);
                    }
                    Err(error) => {
                        failures_in_a_row += 1;
                        failure.get_or_insert_with(|| {
                            progress.note(&format!("A call failed: {error:#}"));
                            format!("{error:#}")
                        });
                    }
                }
                ended += 1;
                progress.advance(1);
                match stored.is_ok() && failures_in_a_row < MAX_FAILURES_IN_A_ROW {
                    true => ControlFlow::Continue(()),
                    false => ControlFlow::Break(()),
                }
            })?;
            if ended < indices.len() || stored.is_err() {
                break;
            }
        }
        stored.map(|()| failure)
    }
}

fn accept(Reply { text, prompt_tokens, reply_tokens }: Reply, seconds: f64) -> Result<StoredReply> {
    let usage = Usage { prompt_tokens, reply_tokens, seconds, cost: None };
    match text.trim() {
        "" => Err(anyhow!("the reply was empty (a model that reasons first needs a larger summaries.max_tokens)")),
        text => Ok(StoredReply { text: text.to_owned(), usage }),
    }
}
