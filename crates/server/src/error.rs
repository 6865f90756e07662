//! Errors as responses.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use cross_common::Error;
use serde_json::json;

/// Why a request was not answered. It is sent as `{"error": message}`.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub status: StatusCode,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Refusal {
        Refusal { status, message: message.into() }
    }

    /// Events are read as the rows of a table, which the client never saw, and whose options it cannot set.
    pub fn of_events(error: anyhow::Error) -> Refusal {
        let Refusal { status, message } = error.into();
        let reason = message.split_once("\nCorrect the row").map_or(&*message, |(reason, _)| reason);
        let reason = reason.strip_prefix("the table, row ").map_or(reason.to_owned(), |rest| format!("event {rest}"));
        let reason = reason.trim_start_matches("the table: ");
        let is_about_reading = reason.contains(" `") && !reason.contains("`base_url");
        let aside = if is_about_reading { "\nSuch an option is given to `cross data import`." } else { "" };
        Refusal::new(status, format!("{reason}{aside}"))
    }
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Refusal {
        let status = match Error::of(&error) {
            Some(Error::InvalidArgument(_) | Error::InvalidData(_)) => StatusCode::UNPROCESSABLE_ENTITY,
            Some(Error::NotFound(_)) => StatusCode::NOT_FOUND,
            None => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Refusal::new(status, format!("{error:#}"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(json!({ "error": self.message }))).into_response();
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}
