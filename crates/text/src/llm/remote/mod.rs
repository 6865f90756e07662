//! A language model behind one or more OpenAI-compatible servers.

mod server;
mod settings;

use std::{
    cell::{Cell, RefCell},
    env, future,
    ops::ControlFlow,
    ptr,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use cross_common::Progress;
use futures::{StreamExt, stream};
use reqwest::StatusCode;
use serde_json::{Value, json};
use tokio::{runtime::Runtime, time};

use self::server::{Failure, Server};
use super::reply::Reply;
use crate::excerpt::{BYTES_PER_TOKEN, excerpt};

pub use self::settings::RemoteSettings;

const LONGEST_PAUSE: f64 = 60.0;

pub(crate) struct RemoteModel<'a> {
    settings: &'a RemoteSettings,
    servers: Vec<Server>,
    /// Why servers were given up, until the user is told.
    losses: RefCell<Vec<anyhow::Error>>,
    runtime: Runtime,
    key: String,
    /// Most servers know only `max_tokens`, and OpenAI's newer models only `max_completion_tokens`.
    cap_field: Cell<&'static str>,
    /// No further call is started. Those in flight are paid for, so they are awaited.
    stopped: Cell<bool>,
}

impl<'a> RemoteModel<'a> {
    pub fn new(settings: &'a RemoteSettings, offline: bool) -> Result<RemoteModel<'a>> {
        let key = env::var(&settings.api_key_env).unwrap_or_default().trim().to_owned();
        ensure!(key.bytes().all(|byte| byte.is_ascii_graphic()), "{} holds no valid key", settings.api_key_env);
        let server = |url| Server::new(url, &key, settings.concurrency, offline);
        Ok(RemoteModel {
            settings,
            servers: settings.addresses()?.into_iter().map(server).collect::<Result<_>>()?,
            losses: RefCell::default(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            key,
            cap_field: Cell::new("max_tokens"),
            stopped: Cell::new(false),
        })
    }

    /// Reports each call as it ends, by its index in `prompts`. It starts no more once `on_reply` breaks or the
    /// server refuses in a way that would repeat.
    pub fn generate(
        &self,
        prompts: &[String],
        max_tokens: usize,
        progress: &dyn Progress,
        on_reply: &mut dyn FnMut(usize, Result<Reply>) -> ControlFlow<()>,
    ) {
        let mut replies = stream::iter(prompts.iter().enumerate())
            .take_while(|_| future::ready(!self.stopped.get()))
            .map(|(index, prompt)| async move { (index, self.call(prompt, max_tokens).await) })
            .buffer_unordered(self.settings.concurrency * self.servers.len());
        while let Some((index, reply)) = self.runtime.block_on(replies.next()) {
            for loss in self.losses.take() {
                progress.note(&format!("Carrying on without a server: {loss}"));
            }
            if on_reply(index, reply).is_break() {
                self.stopped.set(true);
            }
        }
    }

    /// A vector for each text, in their order.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let response = self.runtime.block_on(self.send(|_| json!({"model": self.settings.model, "input": texts})))?;
        let items = response["data"].as_array().map_or(&[][..], Vec::as_slice);
        let vector = |index: usize| {
            let item = items
                .iter()
                .find(|item| item["index"] == index)
                .or(items.get(index).filter(|item| item["index"].is_null()))?;
            serde_json::from_value(item["embedding"].clone()).ok()
        };
        (0..texts.len())
            .map(vector)
            .collect::<Option<_>>()
            .ok_or_else(|| self.unusable(format!("the answer lacks a text's vector: {response}")))
    }

    async fn call(&self, prompt: &str, max_tokens: usize) -> Result<Reply> {
        let request = |cap_field: &str| {
            json!({
                "model": self.settings.model,
                "messages": [{"role": "user", "content": prompt}],
                "temperature": self.settings.temperature,
                cap_field: max_tokens,
            })
        };
        self.reply(&self.send(request).await?, prompt)
    }

    fn live(&self) -> impl Iterator<Item = &Server> {
        self.servers.iter().filter(|server| !server.is_given_up.get())
    }

    /// One attempt at the least busy server, other than the one that has just failed if there is a choice.
    async fn attempt<'s>(&'s self, request: Value, failed: Option<&Server>) -> (&'s Server, Result<Value, Failure>) {
        loop {
            let order = |server: &&Server| (failed.is_some_and(|failed| ptr::eq(failed, *server)), server.load.get());
            let server = self.live().min_by_key(order).expect("the last server is never given up");
            server.load.update(|load| load + 1);
            let _permit = server.permits.acquire().await;
            let outcome = match server.is_given_up.get() {
                true => None,
                false => Some(server.attempt(request.clone(), self.settings.timeout).await),
            };
            server.load.update(|load| load - 1);
            if let Some(outcome) = outcome {
                let may_pass = outcome.as_ref().is_err_and(Failure::may_pass);
                server.failures_in_a_row.update(|failures| if may_pass { failures + 1 } else { 0 });
                return (server, outcome);
            }
        }
    }

    /// `request` is given the name of the field that caps a reply.
    async fn send(&self, request: impl Fn(&str) -> Value) -> Result<Value> {
        let (mut retries, mut failed) = (0, None);
        loop {
            let cap_field = self.cap_field.get();
            let (server, failure) = match self.attempt(request(cap_field), failed).await {
                (_, Ok(response)) => return Ok(response),
                (server, Err(failure)) => (*failed.insert(server), failure),
            };
            let is_busy = failure.status == Some(StatusCode::TOO_MANY_REQUESTS);
            let is_worn = !is_busy && server.failures_in_a_row.get() > self.settings.retries;
            let is_lost = failure.is_fatal() || failure.unreachable || is_worn;
            if is_lost && self.live().count() > 1 && !server.is_given_up.replace(true) {
                self.losses.borrow_mut().push(self.explain(server.url.as_str(), &failure));
            }
            if cap_field == "max_tokens" && failure.message.contains("max_completion_tokens") {
                self.cap_field.set("max_completion_tokens");
            } else if server.is_given_up.get() && !self.stopped.get() {
                retries = 0;
            } else if failure.may_pass() && retries < self.settings.retries && !self.stopped.get() {
                let pause = self.settings.backoff * if is_busy { 4.0 } else { 1.0 } * f64::from(1 << retries);
                time::sleep(Duration::from_secs_f64(pause.min(LONGEST_PAUSE))).await;
                retries += 1;
            } else {
                self.stopped.set(self.stopped.get() || failure.is_fatal() || failure.unreachable);
                return Err(self.explain(server.url.as_str(), &failure));
            }
        }
    }

    /// For an answer that is not what was asked for.
    fn unusable(&self, message: String) -> anyhow::Error {
        let servers = self.settings.base_url.as_deref().unwrap_or_default();
        self.explain(servers, &Failure { status: None, message, unreachable: false })
    }

    /// Reads only the fields that it needs, as servers differ in all the others.
    fn reply(&self, response: &Value, prompt: &str) -> Result<Reply> {
        let Some(message) = response.pointer("/choices/0/message") else {
            return Err(self.unusable(format!("the answer holds no completion: {response}")));
        };
        let text = message["content"].as_str().unwrap_or_default();
        let tokens = |field: &str, text: &str| {
            response["usage"][field]
                .as_u64()
                .map_or(text.len().div_ceil(BYTES_PER_TOKEN), |count| count as u32 as usize)
        };
        let (prompt_tokens, reply_tokens) = (tokens("prompt_tokens", prompt), tokens("completion_tokens", text));
        Ok(Reply { text: text.to_owned(), prompt_tokens, reply_tokens })
    }

    fn explain(&self, server: &str, Failure { status, message, .. }: &Failure) -> anyhow::Error {
        // Some servers quote the key that they refuse.
        let message =
            excerpt(&if self.key.is_empty() { message.clone() } else { message.replace(&self.key, "[key]") }, 75);
        let Some(status) = status else { return anyhow!("{server}: {message}") };
        let remedy = match status.as_u16() {
            401 | 403 => format!(" (check the key in {})", self.settings.api_key_env),
            200..=399 | 404 | 405 => " (check --llm-model, and --base-url, which usually ends in /v1)".to_owned(),
            429 => " (try a lower llm.concurrency)".to_owned(),
            _ => String::new(),
        };
        anyhow!("{server} answered HTTP {status}: {message}{remedy}")
    }
}
