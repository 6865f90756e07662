//! A language model behind an OpenAI-compatible server.

mod settings;

use std::{cell::Cell, env, future, ops::ControlFlow, time::Duration};

use anyhow::{Result, anyhow, ensure};
use async_openai::{Client, config::OpenAIConfig, error::OpenAIError};
use futures::{StreamExt, stream};
use reqwest::{StatusCode, redirect, retry};
use serde_json::{Value, json};
use tokio::{runtime::Runtime, time};

pub use self::settings::RemoteSettings;
use super::history::{BYTES_PER_TOKEN, excerpt};
use crate::{Reply, ensure_call};

const LONGEST_PAUSE: f64 = 60.0;

tokio::task_local! {
    /// The status of an attempt's last response. async-openai drops it unless the error body is in OpenAI's own form.
    static STATUS: Cell<Option<StatusCode>>;
}

pub(crate) struct RemoteModel<'a> {
    settings: &'a RemoteSettings,
    client: Client<OpenAIConfig>,
    runtime: Runtime,
    key: String,
    /// Most servers know only `max_tokens`, and OpenAI's newer models only `max_completion_tokens`.
    cap_field: Cell<&'static str>,
    /// No further call is started. Those in flight are paid for, so they are awaited.
    stopped: Cell<bool>,
}

struct Failure {
    status: Option<StatusCode>,
    message: String,
    /// No connection could be made.
    unreachable: bool,
}

impl Failure {
    /// Every other call would meet the same.
    fn is_fatal(&self) -> bool {
        self.status.is_some_and(|status| matches!(status.as_u16(), 300..=399 | 401..=405))
            || self.message.contains("insufficient_quota")
    }

    fn may_pass(&self) -> bool {
        !self.is_fatal() && self.status.is_none_or(|status| matches!(status.as_u16(), 408 | 429 | 500..))
    }
}

impl<'a> RemoteModel<'a> {
    pub fn new(settings: &'a RemoteSettings, offline: bool) -> Result<RemoteModel<'a>> {
        let url = settings.address()?;
        let on_this_machine = settings::is_on_this_machine(&url);
        ensure_call!(on_this_machine || !offline, "the cache lacks some answers, and --offline forbids calling {url}");
        let key = env::var(&settings.api_key_env).unwrap_or_default().trim().to_owned();
        ensure!(key.bytes().all(|byte| byte.is_ascii_graphic()), "{} holds no valid key", settings.api_key_env);

        let note_status = retry::for_host(url.host_str().unwrap_or_default().to_owned()).classify_fn(|exchange| {
            STATUS.try_with(|status| status.set(exchange.status())).ok();
            exchange.success()
        });
        // A redirect would take the user's texts to an address that they did not choose.
        let http = reqwest::Client::builder().redirect(redirect::Policy::none()).retry(note_status);
        let http = if on_this_machine { http.no_proxy() } else { http };
        let base = url.as_str().trim_end_matches('/').trim_end_matches("/chat/completions");
        let config = OpenAIConfig::new().with_api_base(base).with_api_key(&key).with_org_id("").with_project_id("");
        Ok(RemoteModel {
            settings,
            client: Client::build(http.build()?, config),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            key,
            cap_field: Cell::new("max_tokens"),
            stopped: Cell::new(false),
        })
    }

    /// Reports each call as it ends, by its place in `prompts`. It starts no more once `on_reply` breaks or the
    /// server refuses in a way that would repeat.
    pub fn generate(
        &self,
        prompts: &[String],
        max_tokens: usize,
        on_reply: &mut dyn FnMut(usize, Result<Reply>) -> ControlFlow<()>,
    ) {
        let mut replies = stream::iter(prompts.iter().enumerate())
            .take_while(|_| future::ready(!self.stopped.get()))
            .map(|(index, prompt)| async move { (index, self.call(prompt, max_tokens).await) })
            .buffer_unordered(self.settings.concurrency);
        while let Some((index, reply)) = self.runtime.block_on(replies.next()) {
            if on_reply(index, reply).is_break() {
                self.stopped.set(true);
            }
        }
    }

    /// A vector for each text, in their order.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let response = self.runtime.block_on(self.send(|_| json!({"model": self.settings.model, "input": texts})))?;
        let items = response["data"].as_array().map_or(&[][..], Vec::as_slice);
        let vector = |place: usize| {
            let item = items
                .iter()
                .find(|item| item["index"] == place)
                .or(items.get(place).filter(|item| item["index"].is_null()))?;
            serde_json::from_value(item["embedding"].clone()).ok()
        };
        (0..texts.len()).map(vector).collect::<Option<_>>().ok_or_else(|| {
            self.explain(&Failure {
                status: None,
                message: format!("the answer lacks a text's vector: {response}"),
                unreachable: false,
            })
        })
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

    /// `request` is given the name of the field that caps a reply.
    async fn send(&self, request: impl Fn(&str) -> Value) -> Result<Value> {
        let mut retries = 0;
        loop {
            let cap_field = self.cap_field.get();
            let failure = match STATUS.scope(Cell::new(None), self.attempt(request(cap_field))).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            if cap_field == "max_tokens" && failure.message.contains("max_completion_tokens") {
                self.cap_field.set("max_completion_tokens");
            } else if failure.may_pass() && retries < self.settings.retries && !self.stopped.get() {
                let slower = if failure.status == Some(StatusCode::TOO_MANY_REQUESTS) { 4.0 } else { 1.0 };
                let pause = self.settings.backoff * slower * f64::from(1 << retries);
                time::sleep(Duration::from_secs_f64(pause.min(LONGEST_PAUSE))).await;
                retries += 1;
            } else {
                self.stopped.set(self.stopped.get() || failure.is_fatal() || failure.unreachable);
                return Err(self.explain(&failure));
            }
        }
    }

    /// The timeout also bounds async-openai's own quick retries, which obey any `Retry-After`.
    async fn attempt(&self, request: Value) -> Result<Value, Failure> {
        let answer = async {
            match request.get("input") {
                Some(_) => self.client.embeddings().create_byot(request).await,
                None => self.client.chat().create_byot(request).await,
            }
        };
        let limit = self.settings.timeout;
        let outcome = time::timeout(Duration::from_secs_f64(limit), answer).await;
        let status = STATUS.with(Cell::get);
        let refusal = status.filter(|status| !status.is_success());
        let (status, message, unreachable) = match outcome {
            Ok(Ok(response)) => return Ok(response),
            Ok(Err(OpenAIError::ApiError(error))) => (status, error.api_error.to_string(), false),
            Ok(Err(OpenAIError::JSONDeserialize(_, body))) => (status, body, false),
            Ok(Err(OpenAIError::Reqwest(error))) => {
                let unreachable = error.is_connect();
                (refusal, anyhow!(error).root_cause().to_string(), unreachable)
            }
            Ok(Err(error)) => (refusal, error.to_string(), false),
            Err(_) => (refusal, format!("no reply within {limit} s (llm.timeout)"), false),
        };
        Err(Failure { status, message, unreachable })
    }

    /// Reads only the fields that it needs, as servers differ in all the others.
    fn reply(&self, response: &Value, prompt: &str) -> Result<Reply> {
        let Some(message) = response.pointer("/choices/0/message") else {
            let message = format!("the answer holds no completion: {response}");
            return Err(self.explain(&Failure { status: None, message, unreachable: false }));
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

    fn explain(&self, Failure { status, message, .. }: &Failure) -> anyhow::Error {
        let server = self.settings.base_url.as_deref().unwrap_or_default();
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
