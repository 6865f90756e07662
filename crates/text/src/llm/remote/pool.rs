//! The servers of one model, with retries, failover and the cap on money.

use std::{
    cell::{Cell, OnceCell},
    env, ptr,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use cross_common::Progress;
use serde_json::Value;
use tokio::{
    runtime::Runtime,
    time::{self, Instant},
};

use super::{
    failure::{Failure, Kind, MAX_WAIT},
    server::{Route, Server},
    settings::RemoteSettings,
};
use crate::{
    excerpt::{BYTES_PER_TOKEN, excerpt},
    usage::{Meter, Reservation, Usage},
};

const MAX_PAUSE: f64 = 60.0;
/// How much longer the pauses are after a 429. At the defaults they then outlast a quota of one minute.
const BUSY_FACTOR: f64 = 10.0;
/// A wait of this length is announced.
const LONG_WAIT: Duration = Duration::from_secs(5);
const RESERVATION_POLL: Duration = Duration::from_millis(10);
const MESSAGE_TOKENS: usize = 75;

/// What a job is allowed, and where it reports.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    /// Whether only servers on this machine may be called.
    pub offline: bool,
    pub meter: &'a Meter,
    pub progress: &'a dyn Progress,
}

/// A request's body, with bounds on what it can be billed for.
pub(super) struct Request {
    pub body: Value,
    /// The length of the texts that it sends.
    pub bytes: usize,
    /// The most tokens that a server adds around those texts.
    pub overhead: usize,
    pub max_reply_tokens: usize,
}

pub(super) struct Pool<'a> {
    pub settings: &'a RemoteSettings,
    pub progress: &'a dyn Progress,
    pub runtime: Runtime,
    /// Whether a call is known to have succeeded, so that the key and the model's name are right.
    pub has_passed: Cell<bool>,
    route: Route,
    servers: Vec<Server>,
    meter: &'a Meter,
    key: String,
    /// The most prompt tokens that a bill has had beyond its request's bound, as with a server's own system prompt.
    surplus: Cell<usize>,
    /// When a long wait was last asked for, so that the requests in flight do not each announce it.
    announced: Cell<Option<Instant>>,
    /// Why no further request is sent. Those in flight are paid for, so they are awaited.
    stopped: OnceCell<String>,
}

impl<'a> Pool<'a> {
    pub fn new(route: Route, settings: &'a RemoteSettings, access: Access<'a>) -> Result<Pool<'a>> {
        let key = env::var(&settings.api_key_env).unwrap_or_default().trim().to_owned();
        ensure!(key.bytes().all(|byte| byte.is_ascii_graphic()), "{} holds no valid key", settings.api_key_env);
        let server = |url| Server::new(url, &key, settings.concurrency, access.offline);
        Ok(Pool {
            settings,
            progress: access.progress,
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            has_passed: Cell::new(false),
            route,
            servers: settings.addresses()?.into_iter().map(server).collect::<Result<_>>()?,
            meter: access.meter,
            key,
            surplus: Cell::new(0),
            announced: Cell::new(None),
            stopped: OnceCell::new(),
        })
    }

    /// The most requests that can be in flight.
    pub fn capacity(&self) -> usize {
        self.settings.concurrency * self.servers.len()
    }

    /// Sends no further request. Only the first reason is kept.
    pub fn stop(&self, reason: impl ToString) {
        self.stopped.get_or_init(|| reason.to_string());
    }

    pub fn stop_reason(&self) -> Option<&String> {
        self.stopped.get()
    }

    /// Sends `request` until it succeeds or may not be tried again, and adds each attempt's bill to `billed`.
    pub async fn send(&self, request: &Request, billed: &mut Usage) -> Result<Value, Failure> {
        let mut retries = 0;
        let mut failed = None;
        loop {
            let (server, failure) = match self.attempt(request, failed, billed).await {
                (_, Ok(response)) => return Ok(response),
                (_, Err(failure)) if failure.kind == Kind::Stopped => return Err(failure),
                (server, Err(failure)) => (*failed.insert(server), failure),
            };
            let is_fatal = failure.is_fatal(self.has_passed.get());
            let is_busy = failure.status() == Some(429);
            let is_worn = !is_busy && server.failures_in_a_row.get() > self.settings.retries;
            let is_lost = is_fatal || failure.kind == Kind::Unreachable;
            if (is_lost || is_worn) && self.live().count() > 1 && !server.is_given_up.replace(true) {
                self.progress.note(&format!("Carrying on without a server: {}", self.explain(&failure)));
            }
            if server.is_given_up.get() {
                retries = 0;
            } else if failure.may_pass() && !is_fatal && retries < self.settings.retries && self.stopped.get().is_none()
            {
                // A wait that the server asks for holds back all its requests, in `Server::turn`.
                if failure.wait.is_none() {
                    let factor = if is_busy { BUSY_FACTOR } else { 1.0 };
                    let pause = self.settings.backoff * factor * f64::from(1 << retries);
                    time::sleep(Duration::from_secs_f64(pause.min(MAX_PAUSE))).await;
                }
                retries += 1;
            } else {
                if is_lost {
                    self.stop(self.explain(&failure));
                }
                return Err(failure);
            }
        }
    }

    fn live(&self) -> impl Iterator<Item = &Server> {
        self.servers.iter().filter(|server| !server.is_given_up.get())
    }

    /// One attempt at the least busy server, other than the one that has just `failed` if there is a choice.
    async fn attempt(
        &self,
        request: &Request,
        failed: Option<&Server>,
        billed: &mut Usage,
    ) -> (&Server, Result<Value, Failure>) {
        loop {
            let order = |server: &&Server| {
                let has_failed = failed.is_some_and(|failed| ptr::eq(failed, *server));
                (server.resumes_at.get() > Instant::now(), has_failed, server.load.get())
            };
            let server = self.live().min_by_key(order).expect("the last server is never given up");
            server.load.update(|load| load + 1);
            let outcome = self.attempt_at(server, request, billed).await;
            server.load.update(|load| load - 1);
            if let Some(outcome) = outcome {
                return (server, outcome);
            }
        }
    }

    /// `None` if the server was given up while the request waited for it.
    async fn attempt_at(
        &self,
        server: &Server,
        request: &Request,
        billed: &mut Usage,
    ) -> Option<Result<Value, Failure>> {
        let permit = server.turn().await;
        if server.is_given_up.get() {
            return None;
        }
        let reserved = match self.reserve(request).await {
            Ok(reserved) => reserved,
            Err(failure) => return Some(Err(failure)),
        };
        let (body, failure) = server.attempt(self.route, &request.body, self.settings.timeout).await;
        *billed += self.settle(request, reserved, &body, failure.as_ref());
        let may_pass = failure.as_ref().is_some_and(Failure::may_pass);
        server.failures_in_a_row.update(|failures| if may_pass { failures + 1 } else { 0 });
        let Some(failure) = failure else {
            self.has_passed.set(true);
            return Some(Ok(body));
        };
        if failure.kind == Kind::TimedOut
            && self.route == Route::Chat
            && let Some(concurrency) = server.slow_down(&permit)
        {
            self.progress
                .note(&format!("{} timed out, so it now gets {concurrency} at a time (llm.concurrency).", server.url));
        }
        if let Some(wait) = failure.wait.filter(|wait| (LONG_WAIT..=MAX_WAIT).contains(wait))
            && self.announced.replace(Some(Instant::now())).is_none_or(|last| last.elapsed() >= LONG_WAIT)
        {
            self.progress.note(&format!("{} asks for a wait of {} s.", server.url, wait.as_secs()));
        }
        Some(Err(failure))
    }

    /// Sets aside the most that `request` can cost, counting a token for each byte.
    async fn reserve(&self, request: &Request) -> Result<f64, Failure> {
        loop {
            if let Some(reason) = self.stopped.get() {
                return Err(Failure::new(Kind::Stopped, reason));
            }
            let prompt_tokens = request.bytes + request.overhead + self.surplus.get();
            let amount = self.settings.cost(prompt_tokens, request.max_reply_tokens).unwrap_or(0.0);
            match self.meter.reserve(amount, self.settings.max_cost) {
                Reservation::Granted => return Ok(amount),
                Reservation::Later => time::sleep(RESERVATION_POLL).await,
                Reservation::Denied(spent) => self.stop(format!(
                    "llm.max_cost is {}: {spent:.4} is spent, and the next request could cost {amount:.4}",
                    self.settings.max_cost.unwrap_or_default()
                )),
            }
        }
    }

    /// Books an attempt, and returns its bill. Tokens that the server does not count are estimated.
    fn settle(&self, request: &Request, reserved: f64, body: &Value, failure: Option<&Failure>) -> Usage {
        let count = |field: &str| Some(body["usage"][field].as_u64()? as u32 as usize);
        let is_counted = count("prompt_tokens").is_some();
        if !is_counted && let Some(failure) = failure {
            // A server may well bill a request whose answer was lost.
            let is_lost = matches!(failure.kind, Kind::TimedOut | Kind::Broken) || failure.is_out_of_tokens();
            self.meter.settle(reserved, if is_lost { reserved } else { 0.0 }, None);
            return Usage::default();
        }
        let prompt_tokens = count("prompt_tokens").unwrap_or(request.bytes.div_ceil(BYTES_PER_TOKEN));
        let written = body["choices"][0]["message"]["content"].as_str().unwrap_or_default();
        let visible = count("completion_tokens").unwrap_or(written.len().div_ceil(BYTES_PER_TOKEN));
        // Gemini and Grok count thinking in the total alone.
        let reply_tokens = visible.max(count("total_tokens").unwrap_or(0).saturating_sub(prompt_tokens));
        let cost = self.settings.cost(prompt_tokens, reply_tokens);
        let usage = Usage { prompt_tokens, reply_tokens, seconds: 0.0, cost };
        self.surplus.update(|surplus| surplus.max(prompt_tokens.saturating_sub(request.bytes + request.overhead)));
        self.meter.settle(reserved, cost.filter(|_| is_counted).unwrap_or(reserved), Some(usage));
        usage
    }

    /// The start of a server's words on one line. Some servers quote the key that they refuse.
    pub fn quote(&self, words: &str) -> String {
        let words = if self.key.is_empty() { words.to_owned() } else { words.replace(&self.key, "[key]") };
        excerpt(&words, MESSAGE_TOKENS)
    }

    /// A failure in words, with its remedy.
    pub fn explain(&self, failure: &Failure) -> anyhow::Error {
        let message = self.quote(&failure.message);
        let server = Some(failure.server.as_str()).filter(|url| !url.is_empty());
        let server = server.or(self.settings.base_url.as_deref()).unwrap_or_default();
        let remedy = self.remedy(failure).map(|remedy| format!(" ({remedy})")).unwrap_or_default();
        match failure.kind {
            Kind::Stopped => anyhow!("{}", failure.message),
            Kind::Status(status) => anyhow!("{server} answered HTTP {status}: {message}{remedy}"),
            _ => anyhow!("{server}: {message}{remedy}"),
        }
    }

    fn remedy(&self, failure: &Failure) -> Option<String> {
        let variable = &self.settings.api_key_env;
        let (section, model, address) = match self.route {
            Route::Chat => ("llm", "`llm_model`", "`base_url`"),
            Route::Embeddings => ("encoder", "encoder.model", "encoder.base_url"),
        };
        if let Some(wait) = failure.wait.filter(|&wait| wait > MAX_WAIT) {
            return Some(format!("it asks for a wait of {} minutes, so try again then", wait.as_secs().div_ceil(60)));
        }
        Some(match (failure.kind, failure.status()) {
            (Kind::Unpaid, _) => "the account is out of credit: check its billing".to_owned(),
            (Kind::Unreachable, _) => format!("check {address}, and that the server is running"),
            (Kind::TimedOut, _) => "raise llm.timeout, or lower llm.concurrency".to_owned(),
            (_, Some(403)) if self.has_passed.get() => return None,
            (_, Some(401 | 403)) if variable.is_empty() => {
                format!("no key was sent: name its variable in {section}.api_key_env")
            }
            (_, Some(401 | 403)) if self.key.is_empty() => format!("no key was sent: put it in {variable}"),
            (_, Some(401 | 403)) => format!("check the key in {variable}"),
            (_, Some(200..=399 | 404 | 405)) => format!("check {model}, and {address}, which usually ends in /v1"),
            (_, Some(429)) => "try a lower llm.concurrency".to_owned(),
            _ => return None,
        })
    }
}
