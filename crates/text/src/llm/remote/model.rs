//! A language model behind a server.

use std::{cell::Cell, future, ops::ControlFlow};

use anyhow::{Result, anyhow};
use futures::{StreamExt, stream};
use tokio::sync::Mutex;

use super::{
    completion::Completion,
    dialect::{Dialect, Requests},
    failure::{Failure, Kind},
    pool::{Access, Pool},
    server::Route,
    settings::{RemoteSettings, RequestFields},
};
use crate::{
    excerpt::excerpt,
    llm::reply::{Answer, Outcome},
    usage::Usage,
};

pub(crate) struct RemoteModel<'a> {
    pool: Pool<'a>,
    requests: Requests<'a>,
    max_tokens: usize,
    /// The dialect that calls start with. It changes only to one that has brought an answer.
    dialect: Cell<Dialect>,
    is_proven: Cell<bool>,
    /// Held by the one call that tries other dialects, so that the rest do not each pay for the same lesson.
    probe: Mutex<()>,
}

/// Why an attempt brought no answer.
enum Setback {
    OutOfTokens,
    Failure(Failure),
}

impl<'a> RemoteModel<'a> {
    /// A model that answers in at most `max_tokens`. `thinking_off` is the preset's switch, which may be empty.
    pub fn new(
        settings: &'a RemoteSettings,
        thinking_off: &RequestFields,
        max_tokens: usize,
        dialect: Dialect,
        access: Access<'a>,
    ) -> Result<RemoteModel<'a>> {
        Ok(RemoteModel {
            pool: Pool::new(Route::Chat, settings, access)?,
            requests: Requests::new(settings, thinking_off, max_tokens),
            max_tokens,
            dialect: Cell::new(dialect),
            is_proven: Cell::new(false),
            probe: Mutex::new(()),
        })
    }

    /// The dialect to start a later job with.
    pub fn dialect(&self) -> Dialect {
        self.dialect.get()
    }

    /// Says that an earlier job's calls succeeded, so that a 403 is more likely about one prompt than about the key.
    pub fn assume_access(&self) {
        self.pool.has_passed.set(true);
    }

    /// Reports each call as it ends, by its index in `prompts`. It starts no more once `on_outcome` breaks, or after a
    /// failure that would repeat.
    pub fn generate(&self, prompts: &[String], on_outcome: &mut dyn FnMut(usize, Outcome) -> ControlFlow<()>) {
        let call = |(index, prompt)| async move {
            let mut usage = Usage::default();
            let answer = self.call(prompt, &mut usage).await;
            let is_fatal = answer.as_ref().is_err_and(|error| self.pool.stop_reason() == Some(&error.to_string()));
            (index, Outcome { answer, usage, is_fatal })
        };
        let mut outcomes = stream::iter(prompts.iter().map(String::as_str).enumerate())
            .take_while(|_| future::ready(self.pool.stop_reason().is_none()))
            .map(call)
            .buffer_unordered(self.pool.capacity());
        while let Some((index, outcome)) = self.pool.runtime.block_on(outcomes.next()) {
            let reason = outcome.answer.as_ref().err().map(ToString::to_string);
            if on_outcome(index, outcome).is_break() {
                self.pool.stop(reason.unwrap_or_else(|| "the job was stopped".to_owned()));
            }
        }
    }

    async fn call(&self, prompt: &str, usage: &mut Usage) -> Result<Answer> {
        drop(self.probe.lock().await);
        let mut dialect = self.dialect.get();
        let mut probe = None;
        loop {
            let setback = match self.attempt(dialect, prompt, usage).await {
                Ok(answer) => {
                    if matches!(answer, Answer::Text { .. }) && (probe.is_some() || dialect == self.dialect.get()) {
                        self.adopt(dialect);
                    }
                    return Ok(answer);
                }
                Err(setback) => setback,
            };
            let is_proven = self.is_proven.get() && dialect == self.dialect.get();
            let next = match &setback {
                Setback::OutOfTokens => self.requests.after_thinking(dialect),
                Setback::Failure(failure) => self.requests.after_failure(dialect, failure, is_proven),
            };
            let Some(next) = next else { return Err(self.give_up(dialect, setback)) };
            if probe.is_none() {
                let turn = self.probe.lock().await;
                if self.dialect.get() != dialect {
                    dialect = self.dialect.get();
                    continue;
                }
                probe = Some(turn);
            }
            dialect = next;
        }
    }

    async fn attempt(&self, dialect: Dialect, prompt: &str, usage: &mut Usage) -> Result<Answer, Setback> {
        let unusable = |message: String| Setback::Failure(Failure::new(Kind::Unusable, message));
        let response = match self.pool.send(&self.requests.request(dialect, prompt), usage).await {
            Ok(response) => response,
            Err(Failure { kind: Kind::Filtered, message, .. }) => {
                return Ok(Answer::Refusal(self.pool.quote(&message)));
            }
            Err(failure) => return Err(Setback::Failure(failure)),
        };
        match Completion::read(&response, self.max_tokens) {
            Some(Completion::Text(mut text)) => {
                // With room for thinking, the server no longer caps the answer itself. A token of prose is a little
                // longer than `excerpt` reckons.
                if self.requests.room(dialect) > 0 {
                    text = excerpt(&text, self.max_tokens * 5 / 4);
                }
                Ok(Answer::Text { text, own_temperature: dialect.drops_temperature })
            }
            Some(Completion::Refusal(reason)) => Ok(Answer::Refusal(self.pool.quote(&reason))),
            Some(Completion::OutOfTokens) => Err(Setback::OutOfTokens),
            Some(Completion::Empty) => Err(unusable("the reply was empty".to_owned())),
            None => Err(unusable(format!("the answer holds no whole completion: {response}"))),
        }
    }

    fn adopt(&self, dialect: Dialect) {
        self.is_proven.set(true);
        if let Some(note) = self.requests.describe(self.dialect.replace(dialect), dialect) {
            self.pool.progress.note(&note);
        }
    }

    /// The error of a call that has no dialect left to try. Until some call has an answer, it may end the job.
    fn give_up(&self, dialect: Dialect, setback: Setback) -> anyhow::Error {
        let (error, would_repeat) = match setback {
            Setback::OutOfTokens => {
                let model = self.pool.settings.model.as_deref().unwrap_or_default();
                let room = self.requests.room(dialect);
                let remedy = "switch its thinking off with a field in llm.extra, or choose another model";
                (anyhow!("{model} was still thinking after {room} tokens: {remedy}"), true)
            }
            Setback::Failure(failure) => {
                match (self.pool.explain(&failure), self.requests.rejected_setting(&failure)) {
                    (error, Some(key)) => {
                        (anyhow!("{error} (it rejects your {key}: change that, or leave it out)"), true)
                    }
                    (error, None) if self.requests.room(dialect) > 0 && failure.is_rejection() => (
                        anyhow!(
                            "{error} (the model needs room to think, unless a field in llm.extra switches that off)"
                        ),
                        true,
                    ),
                    (error, None) => (error, false),
                }
            }
        };
        if would_repeat && !self.is_proven.get() {
            self.pool.stop(&error);
        }
        error
    }
}
