//! One server, and one attempt at a request to it.

use std::{cell::Cell, fmt, time::Duration};

use anyhow::{Result, anyhow};
use async_openai::{Client, config::OpenAIConfig, error::OpenAIError, middleware::HttpRequestFactory};
use cross_common::ensure_argument;
use reqwest::{Response, StatusCode, Url, header::AUTHORIZATION, redirect, retry};
use serde_json::Value;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{self, Instant},
};

use super::{
    failure::{Failure, Kind, MAX_WAIT},
    settings::base,
};

/// After this many answers in a row, a concurrency that was lowered is doubled again.
const ANSWERS_TO_RECOVER: u32 = 200;

/// The part of the API that is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    Chat,
    Embeddings,
}

pub(super) struct Server {
    pub url: Url,
    client: Client<OpenAIConfig>,
    /// One for each request that may be in flight at the most.
    permits: Semaphore,
    max_concurrency: u32,
    /// The permits that a request takes, which doubles whenever the server turns out to be overloaded.
    weight: Cell<u32>,
    answers_in_a_row: Cell<u32>,
    /// The end of the wait that it last asked for.
    pub resumes_at: Cell<Instant>,
    /// The calls that it has, or that wait for it.
    pub load: Cell<usize>,
    pub failures_in_a_row: Cell<u32>,
    pub is_given_up: Cell<bool>,
}

/// The body of a successful response, or else null, and the failure if there is one.
pub(super) type Exchange = (Value, Option<Failure>);

impl Server {
    pub fn new(url: Url, key: &str, concurrency: usize, offline: bool) -> Result<Server> {
        ensure_argument!(
            cross_http::is_on_this_machine(&url) || !offline,
            "the cache lacks some answers, and `offline` forbids calling {url}"
        );
        // A redirect would take the user's texts to an address that they did not choose.
        let http =
            cross_http::client(&url, |builder| builder.redirect(redirect::Policy::none()).retry(retry::never()))?;
        let config = OpenAIConfig::new().with_api_base(base(url.as_str())).with_api_key(key);
        let has_key = !key.is_empty();
        let client = Client::build(http.clone(), config.with_org_id("").with_project_id(""));
        Ok(Server {
            client: client
                .with_http_service(tower::service_fn(move |request| transport(http.clone(), has_key, request))),
            url,
            permits: Semaphore::new(concurrency),
            max_concurrency: concurrency as u32,
            weight: Cell::new(1),
            answers_in_a_row: Cell::new(0),
            resumes_at: Cell::new(Instant::now()),
            load: Cell::new(0),
            failures_in_a_row: Cell::new(0),
            is_given_up: Cell::new(false),
        })
    }

    /// Waits until the server may be sent another request, which it may for as long as the result is held.
    pub async fn turn(&self) -> SemaphorePermit<'_> {
        loop {
            let weight = self.weight.get();
            let permit = self.permits.acquire_many(weight).await.expect("the semaphore is never closed");
            while self.resumes_at.get() > Instant::now() {
                time::sleep_until(self.resumes_at.get()).await;
            }
            if weight >= self.weight.get() {
                return permit;
            }
        }
    }

    /// Halves the concurrency after a request that held `permit` has timed out, since a server that queues requests
    /// makes each wait for the others. Returns the new concurrency, unless it is at 1 or was lowered meanwhile.
    pub fn slow_down(&self, permit: &SemaphorePermit) -> Option<u32> {
        let weight = self.weight.get();
        (permit.num_permits() == weight as usize && self.max_concurrency / weight > 1).then(|| {
            self.weight.set(2 * weight);
            self.max_concurrency / (2 * weight)
        })
    }

    /// Sends one request, once.
    pub async fn attempt(&self, route: Route, request: &Value, timeout: f64) -> Exchange {
        let outcome = time::timeout(Duration::from_secs_f64(timeout), self.post(route, request)).await;
        let (body, mut failure) = match outcome {
            Ok(Ok(body)) => {
                let failure = Failure::in_success(&body);
                (body, failure)
            }
            Ok(Err(error)) => (Value::Null, Some(failure_of(error))),
            Err(_) => (Value::Null, Some(Failure::new(Kind::TimedOut, format!("no reply within {timeout} s")))),
        };
        self.answers_in_a_row.update(|answers| if failure.is_none() { answers + 1 } else { 0 });
        if self.answers_in_a_row.get() == ANSWERS_TO_RECOVER {
            self.answers_in_a_row.set(0);
            self.weight.update(|weight| (weight / 2).max(1));
        }
        if let Some(failure) = &mut failure {
            failure.server = self.url.to_string();
            if let Some(wait) = failure.wait.filter(|&wait| wait <= MAX_WAIT) {
                self.resumes_at.update(|earlier| earlier.max(Instant::now() + wait));
            }
        }
        (body, failure)
    }

    async fn post(&self, route: Route, request: &Value) -> Result<Value, OpenAIError> {
        match route {
            Route::Chat => self.client.chat().create_byot(request).await,
            Route::Embeddings => self.client.embeddings().create_byot(request).await,
        }
    }
}

/// A response whose status is no success.
#[derive(Debug)]
struct ErrorResponse {
    status: StatusCode,
    wait: Option<Duration>,
    body: String,
}

impl fmt::Display for ErrorResponse {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "HTTP {}", self.status)
    }
}

impl std::error::Error for ErrorResponse {}

/// Stands in for async-openai's transport, which adds retries of its own and drops an error's status and headers.
async fn transport(http: reqwest::Client, has_key: bool, factory: HttpRequestFactory) -> Result<Response, OpenAIError> {
    let mut request = factory.build().await?;
    if !has_key {
        request.headers_mut().remove(AUTHORIZATION);
    }
    let response = http.execute(request).await?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let wait = cross_http::retry_after(response.headers());
    Err(OpenAIError::Boxed(Box::new(ErrorResponse { status, wait, body: response.text().await? })))
}

fn failure_of(error: OpenAIError) -> Failure {
    match error {
        OpenAIError::Reqwest(error) => {
            let kind = if error.is_connect() { Kind::Unreachable } else { Kind::Broken };
            Failure::new(kind, anyhow!(error).root_cause().to_string())
        }
        OpenAIError::JSONDeserialize(_, body) => Failure::new(Kind::Status(StatusCode::OK), body),
        OpenAIError::Boxed(error) => match error.downcast_ref() {
            Some(ErrorResponse { status, wait, body }) => {
                let failure = Failure::of_response(*status, body);
                Failure { wait: wait.filter(|_| failure.may_pass()), ..failure }
            }
            None => Failure::new(Kind::Unusable, error.to_string()),
        },
        error => Failure::new(Kind::Unusable, error.to_string()),
    }
}
