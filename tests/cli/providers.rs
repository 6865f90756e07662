//! A mock of each provider's chat endpoint, which follows its documentation or source, errors included.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::server::Server;

pub const ANSWER: &str = "The member keeps writing notes.";
/// What the mocks with a content filter refuse.
pub const OFFENCE: &str = "note 8";
const ANSWER_TOKENS: u64 = 7;
const PROMPT_TOKENS: u64 = 100;
const THINKING: &str =
    "Okay, let's see. The user wants a summary of this member, so I go through the events one by one.";

/// A provider's status and body for a request's body.
pub type Provider = fn(&Value) -> (u16, Value);

/// A provider on loopback, with the reply tokens that it has billed.
pub fn serve(provider: Provider) -> (Server, Arc<Mutex<u64>>) {
    let billed = Arc::new(Mutex::new(0));
    let meter = billed.clone();
    let server = Server::new(move |_, request| {
        let (status, body) = provider(request);
        *meter.lock().unwrap() += body["usage"]["total_tokens"].as_u64().map_or(0, |total| total - PROMPT_TOKENS);
        ResponseTemplate::new(status).set_body_json(body)
    });
    (server, billed)
}

/// Where a provider puts a model's thinking.
enum Thoughts {
    Field(&'static str),
    /// Counted in `reasoning_tokens`, and not shown.
    Counted,
    /// Counted in the total alone.
    InTotal,
    /// In the content, after this opening.
    Inline(&'static str),
    /// In a list of parts.
    Parts,
}

/// The completion of a model that thinks for `thinking` tokens within the request's cap.
fn complete(request: &Value, thinking: u64, thoughts: Thoughts) -> (u16, Value) {
    let cap =
        request["max_completion_tokens"].as_u64().or(request["max_tokens"].as_u64()).expect("a cap is always sent");
    let visible = cap.saturating_sub(thinking).min(ANSWER_TOKENS);
    let thought = thinking.min(cap);
    let text = Vec::from_iter(ANSWER.split(' ').take(visible as usize)).join(" ");
    let mut message = json!({"role": "assistant", "content": text});
    let written = thought + visible;
    let mut usage =
        json!({"prompt_tokens": PROMPT_TOKENS, "completion_tokens": written, "total_tokens": PROMPT_TOKENS + written});
    match thoughts {
        _ if thinking == 0 => {}
        Thoughts::Field(name) => message[name] = THINKING.into(),
        Thoughts::Counted => usage["completion_tokens_details"] = json!({"reasoning_tokens": thought}),
        Thoughts::InTotal => usage["completion_tokens"] = visible.into(),
        Thoughts::Inline(opening) => {
            let rest = if visible > 0 { format!("\n</think>\n\n{text}") } else { String::new() };
            message["content"] = format!("{opening}{THINKING} {THINKING}{rest}").into();
        }
        Thoughts::Parts => {
            let reasoning = json!({"type": "reasoning", "summary": [{"type": "summary_text", "text": THINKING}]});
            message["content"] = json!([reasoning, {"type": "text", "text": text}]);
        }
    }
    let finish = if visible < ANSWER_TOKENS { "length" } else { "stop" };
    (200, json!({"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}))
}

fn openai_error(message: &str, param: Option<&str>, code: Option<&str>) -> (u16, Value) {
    (400, json!({"error": {"message": message, "type": "invalid_request_error", "param": param, "code": code}}))
}

/// The error for the first field that is neither usual nor `known`.
fn unknown_field(request: &Value, known: &[&str]) -> Option<(u16, Value)> {
    let usual = ["model", "messages", "temperature", "max_tokens", "max_completion_tokens", "top_p", "seed"];
    let field = request.as_object()?.keys().find(|field| !usual.iter().chain(known).any(|known| known == field))?;
    Some(openai_error(&format!("Unrecognized request argument supplied: {field}"), None, None))
}

fn offends(request: &Value) -> bool {
    request["messages"][0]["content"].as_str().unwrap().contains(OFFENCE)
}

fn is_off_in_template(request: &Value) -> bool {
    request["chat_template_kwargs"]["enable_thinking"] == false
}

pub fn gpt_4o(request: &Value) -> (u16, Value) {
    let (status, mut body) = unknown_field(request, &[]).unwrap_or_else(|| complete(request, 0, Thoughts::Counted));
    if status == 200 && offends(request) {
        body["choices"][0]["message"] = json!({"content": null, "refusal": "I can't help with that."});
    }
    (status, body)
}

pub fn gpt_5(request: &Value) -> (u16, Value) {
    if let Some(error) = unknown_field(request, &["reasoning_effort"]) {
        return error;
    }
    if !request["max_tokens"].is_null() {
        let message = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
        return openai_error(message, Some("max_tokens"), Some("unsupported_parameter"));
    }
    if request["temperature"].as_f64().is_some_and(|temperature| temperature != 1.0) {
        let message = "Unsupported value: 'temperature' does not support that with this model. Only the default (1) value is supported.";
        return openai_error(message, Some("temperature"), Some("unsupported_value"));
    }
    match request["reasoning_effort"].as_str() {
        Some("none") => openai_error("Unsupported value: 'none'.", Some("reasoning_effort"), Some("unsupported_value")),
        Some("minimal") => complete(request, 0, Thoughts::Counted),
        Some("high") => complete(request, 3000, Thoughts::Counted),
        _ => complete(request, 320, Thoughts::Counted),
    }
}

pub fn azure(request: &Value) -> (u16, Value) {
    if offends(request) {
        let message =
            "The response was filtered due to the prompt triggering Azure OpenAI's content management policy.";
        return openai_error(message, Some("prompt"), Some("content_filter"));
    }
    gpt_5(request)
}

pub fn claude(request: &Value) -> (u16, Value) {
    match request["temperature"].is_null() {
        true => complete(request, 0, Thoughts::Counted),
        false => openai_error("`temperature` is deprecated for this model.", None, Some("invalid_request_error")),
    }
}

pub fn gemini(request: &Value) -> (u16, Value) {
    if let Some((status, error)) = unknown_field(request, &["reasoning_effort"]) {
        return (
            status,
            json!([{"error": {"code": 400, "message": error["error"]["message"], "status": "INVALID_ARGUMENT"}}]),
        );
    }
    // It leaves a stump of two words under the default cap.
    complete(request, if request["reasoning_effort"] == "none" { 0 } else { 46 }, Thoughts::InTotal)
}

pub fn deepseek(request: &Value) -> (u16, Value) {
    if request["reasoning_effort"] == "none" {
        return openai_error(
            "Failed to deserialize the JSON body into the target type: unknown variant `none`",
            None,
            None,
        );
    }
    complete(
        request,
        if request["thinking"]["type"] == "disabled" { 0 } else { 400 },
        Thoughts::Field("reasoning_content"),
    )
}

pub fn ollama(request: &Value) -> (u16, Value) {
    complete(request, if request["reasoning_effort"] == "none" { 0 } else { 400 }, Thoughts::Field("reasoning"))
}

pub fn llama_server(request: &Value) -> (u16, Value) {
    complete(request, if is_off_in_template(request) { 0 } else { 400 }, Thoughts::Field("reasoning_content"))
}

/// Qwen3 under vLLM without a reasoning parser.
pub fn vllm_qwen(request: &Value) -> (u16, Value) {
    complete(request, if is_off_in_template(request) { 0 } else { 400 }, Thoughts::Inline("<think>\n"))
}

/// DeepSeek-R1 under vLLM without a reasoning parser: it always thinks, and its template holds the opening tag.
pub fn vllm_r1(request: &Value) -> (u16, Value) {
    complete(request, 1500, Thoughts::Inline(""))
}

pub fn databricks(request: &Value) -> (u16, Value) {
    unknown_field(request, &[]).unwrap_or_else(|| complete(request, 200, Thoughts::Parts))
}

/// A moderated model whose thinking cannot be switched off.
pub fn openrouter(request: &Value) -> (u16, Value) {
    if request["reasoning"]["enabled"] == false || request["reasoning_effort"] == "none" {
        let message = "Reasoning is mandatory for this endpoint and cannot be disabled.";
        return (400, json!({"error": {"code": 400, "message": message}}));
    }
    if offends(request) {
        let metadata = json!({"reasons": ["harassment"], "flagged_input": OFFENCE, "provider_name": "Acme"});
        return (403, json!({"error": {"code": 403, "message": "Your input was flagged", "metadata": metadata}}));
    }
    complete(request, 200, Thoughts::Field("reasoning"))
}

/// A model that never stops thinking.
pub fn endless(request: &Value) -> (u16, Value) {
    complete(request, u64::MAX / 2, Thoughts::Field("reasoning"))
}
