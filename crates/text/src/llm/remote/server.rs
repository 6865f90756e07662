//! One server, and one attempt at a request to it.

use std::{cell::Cell, time::Duration};

use anyhow::{Result, anyhow};
use async_openai::{Client, config::OpenAIConfig, error::OpenAIError};
use cross_common::ensure_argument;
use reqwest::{StatusCode, Url, redirect, retry};
use serde_json::Value;
use tokio::{sync::Semaphore, time};

use super::settings;

tokio::task_local! {
    /// The status of an attempt's last response. async-openai drops it unless the error body is in OpenAI's own form.
    static STATUS: Cell<Option<StatusCode>>;
}

pub(super) struct Server {
    pub url: Url,
    client: Client<OpenAIConfig>,
    /// One for each request in flight.
    pub permits: Semaphore,
    /// The calls that it has, or that wait for it.
    pub load: Cell<usize>,
    pub failures_in_a_row: Cell<u32>,
    pub is_given_up: Cell<bool>,
}

pub(super) struct Failure {
    pub status: Option<StatusCode>,
    pub message: String,
    /// No connection could be made.
    pub unreachable: bool,
}

impl Failure {
    /// Every other call would meet the same.
    pub fn is_fatal(&self) -> bool {
        self.status.is_some_and(|status| matches!(status.as_u16(), 300..=399 | 401..=405))
            || self.message.contains("insufficient_quota")
    }

    pub fn may_pass(&self) -> bool {
        !self.is_fatal() && self.status.is_none_or(|status| matches!(status.as_u16(), 408 | 429 | 500..))
    }
}

impl Server {
    pub fn new(url: Url, key: &str, concurrency: usize, offline: bool) -> Result<Server> {
        let on_this_machine = settings::is_on_this_machine(&url);
        ensure_argument!(
            on_this_machine || !offline,
            "the cache lacks some answers, and --offline forbids calling {url}"
        );
        let note_status = retry::for_host(url.host_str().unwrap_or_default().to_owned()).classify_fn(|exchange| {
            STATUS.try_with(|status| status.set(exchange.status())).ok();
            exchange.success()
        });
        // A redirect would take the user's texts to an address that they did not choose.
        let http = reqwest::Client::builder().redirect(redirect::Policy::none()).retry(note_status);
        let http = if on_this_machine { http.no_proxy() } else { http };
        let base = url.as_str().trim_end_matches('/').trim_end_matches("/chat/completions");
        let config = OpenAIConfig::new().with_api_base(base).with_api_key(key).with_org_id("").with_project_id("");
        Ok(Server {
            client: Client::build(http.build()?, config),
            url,
            permits: Semaphore::new(concurrency),
            load: Cell::new(0),
            failures_in_a_row: Cell::new(0),
            is_given_up: Cell::new(false),
        })
    }

    /// The timeout also bounds async-openai's own quick retries, which obey any `Retry-After`.
    pub async fn attempt(&self, request: Value, limit: f64) -> Result<Value, Failure> {
        let answer = async {
            match request.get("input") {
                Some(_) => self.client.embeddings().create_byot(request).await,
                None => self.client.chat().create_byot(request).await,
            }
        };
        let timed = async { (time::timeout(Duration::from_secs_f64(limit), answer).await, STATUS.with(Cell::get)) };
        let (outcome, status) = STATUS.scope(Cell::new(None), timed).await;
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
}
