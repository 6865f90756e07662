//! A request that failed, and what its failure means for the others.

use std::time::Duration;

use reqwest::StatusCode;
use serde_json::Value;

/// The longest `Retry-After` that is waited for. A server that asks for more ends the job.
pub(super) const MAX_WAIT: Duration = Duration::from_secs(300);

/// What providers' errors say when they filter a prompt, in lower case.
const FILTER_SIGNS: [&str; 8] = [
    "content_filter",
    "content_policy_violation",
    "invalid_prompt",
    "flagged",
    "request blocked",
    "content exists risk",
    "data_inspection_failed",
    "prohibited_content",
];

#[derive(Debug, Default)]
pub(super) struct Failure {
    pub kind: Kind,
    /// The server's address.
    pub server: String,
    pub message: String,
    /// The request field that the server blames.
    pub field: Option<String>,
    /// The wait that the server asks for.
    pub wait: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    /// No connection could be made.
    Unreachable,
    /// The connection broke.
    Broken,
    TimedOut,
    /// The server answered with an error.
    Status(StatusCode),
    /// A content filter refused this prompt.
    Filtered,
    /// The account has no money left.
    Unpaid,
    /// The answer is not what was asked for.
    #[default]
    Unusable,
    /// The request was not sent, since the job has stopped.
    Stopped,
}

impl Failure {
    pub fn new(kind: Kind, message: impl Into<String>) -> Failure {
        Failure { kind, message: message.into(), ..Failure::default() }
    }

    /// The failure that a successful response holds, if any. OpenRouter reports its providers' errors that way.
    pub fn in_success(body: &Value) -> Option<Failure> {
        error_in(body).map(|_| Failure::of_response(StatusCode::OK, &body.to_string()))
    }

    /// The failure that a response reports, in any provider's form.
    pub fn of_response(status: StatusCode, body: &str) -> Failure {
        let json = serde_json::from_str(body).unwrap_or_default();
        let error = error_in(&json).unwrap_or(&json);
        let code = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
        let inner = code.and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        let status = inner.filter(|_| status.is_success()).unwrap_or(status);
        let mut message = error["message"].as_str().or(error.as_str()).unwrap_or(body).to_owned();
        if let Some(raw) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {raw}");
        }
        let said = format!("{} {} {message}", error["code"], error["type"]).to_lowercase();
        let is_filtered =
            !error["metadata"]["flagged_input"].is_null() || FILTER_SIGNS.iter().any(|sign| said.contains(sign));
        let kind = match status.as_u16() {
            _ if status == StatusCode::PAYMENT_REQUIRED || said.contains("insufficient_quota") => Kind::Unpaid,
            // A firewall's page is no JSON, and is not about the prompt.
            200 | 400 | 403 | 451 if is_filtered && !json.is_null() => Kind::Filtered,
            _ => Kind::Status(status),
        };
        Failure { field: error["param"].as_str().map(str::to_owned), ..Failure::new(kind, message) }
    }

    pub fn status(&self) -> Option<u16> {
        if let Kind::Status(status) = self.kind { Some(status.as_u16()) } else { None }
    }

    /// Whether every other call would meet the same. A 403 may be about one prompt, once another `has_passed`.
    pub fn is_fatal(&self, has_passed: bool) -> bool {
        match self.status() {
            Some(403) => !has_passed,
            Some(300..=399 | 401 | 404 | 405) => true,
            _ => self.kind == Kind::Unpaid || self.wait.is_some_and(|wait| wait > MAX_WAIT),
        }
    }

    /// Whether the same request may succeed later.
    pub fn may_pass(&self) -> bool {
        matches!(self.kind, Kind::Unreachable | Kind::Broken | Kind::TimedOut)
            || matches!(self.status(), Some(408 | 429 | 500..))
    }

    /// Whether the server found fault with the request's form or size.
    pub fn is_rejection(&self) -> bool {
        matches!(self.status(), Some(400 | 413 | 422))
    }

    /// Whether thinking used up the token cap, which OpenAI sometimes reports as an error.
    pub fn is_out_of_tokens(&self) -> bool {
        self.is_rejection() && self.message.contains("output limit was reached")
    }

    /// Whether the message has the request field's name as a word.
    pub fn mentions(&self, field: &str) -> bool {
        self.message
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .any(|word| word.eq_ignore_ascii_case(field))
    }

    /// Whether this is a rejection of the request field.
    pub fn rejects(&self, field: &str) -> bool {
        let blamed = self.field.as_deref().map(|blamed| blamed.split('.').next() == Some(field));
        self.is_rejection() && blamed.unwrap_or_else(|| self.mentions(field))
    }
}

/// Gemini wraps its error in a list, and OpenRouter may put one in a choice.
fn error_in(body: &Value) -> Option<&Value> {
    let pointers = ["/error", "/0/error", "/choices/0/error"];
    pointers.iter().filter_map(|pointer| body.pointer(pointer)).find(|error| !error.is_null())
}
