//! How much one request may ask for.

use std::time::Duration;

use anyhow::Result;
use axum::{
    extract::Request,
    http::{StatusCode, header},
};
use cross_common::ensure_argument;
use futures::StreamExt;
use serde::de::DeserializeOwned;

use crate::error::Refusal;

pub(crate) const BODY_BYTES: usize = 1 << 20;
pub(crate) const TOP: usize = 1000;
pub(crate) const SOURCES: usize = 100;
/// The nodes of a dataset whose forecasts one request may ask for at once.
pub(crate) const FORECASTS: usize = 200_000;
pub(crate) const CANDIDATES: usize = 10_000;
pub(crate) const EVENTS: usize = 10_000;
/// The longest draft, and the longest words of a search.
pub(crate) const TEXT_BYTES: usize = 64 << 10;
/// The destinations that a draft has already.
pub(crate) const CHOSEN: usize = 100;
/// The most conditions of one filter.
pub const CONDITIONS: usize = 32;
/// The time that a client has to send a body.
const BODY_TIME: Duration = Duration::from_secs(10);
/// A body that is too long is still read and thrown away up to this length. Closing a socket with unread bytes resets
/// it, and a client that is still sending would then see no response.
const DISCARDED_BYTES: usize = 64 << 20;

/// Refuses a request in which `what` is above its limit.
pub(crate) fn at_most(what: &str, value: usize, limit: usize) -> Result<()> {
    ensure_argument!(value <= limit, "{what} is {value}, and the limit of one request is {limit}");
    Ok(())
}

/// Reads a request's body, which must be JSON or empty.
pub(crate) async fn read_body(request: Request) -> Result<Vec<u8>, Refusal> {
    let (head, body) = request.into_parts();
    let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let too_long =
        || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a body may have {BODY_BYTES} bytes at most"));
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    let read = async {
        if header(header::CONTENT_LENGTH).parse().is_ok_and(|length: u64| length > BODY_BYTES as u64) {
            return Err(too_long());
        }
        while let Some(chunk) = chunks.next().await {
            bytes.extend(chunk.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "the body is incomplete"))?);
            if bytes.len() > BODY_BYTES {
                return Err(too_long());
            }
        }
        Ok(())
    };
    let late = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time");
    if let Err(refusal) = tokio::time::timeout(BODY_TIME, read).await.map_err(late)? {
        tokio::spawn(tokio::time::timeout(BODY_TIME, async move {
            let mut discarded = 0;
            while let Some(Ok(chunk)) = chunks.next().await.filter(|_| discarded < DISCARDED_BYTES) {
                discarded += chunk.len();
            }
        }));
        return Err(refusal);
    }
    // A form on another site cannot send this type.
    let is_json = |kind: &str| kind.trim().eq_ignore_ascii_case("application/json");
    if !bytes.is_empty() && !header(header::CONTENT_TYPE).split(';').next().is_some_and(is_json) {
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send `Content-Type: application/json`"));
    }
    Ok(bytes)
}

/// An empty body counts as an object without keys.
pub(crate) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    serde_json::from_slice(if body.is_empty() { b"{}" } else { body }).map_err(|error| match error.is_data() {
        true => Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, error.to_string()),
        false => Refusal::new(StatusCode::BAD_REQUEST, format!("the body is not JSON: {error}")),
    })
}
