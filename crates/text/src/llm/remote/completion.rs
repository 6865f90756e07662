//! What a chat completion holds. Only the fields that are needed are read, as servers differ in all the others.

use serde_json::Value;

use crate::llm::thinking::{after_thinking, holds_thinking};

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Completion {
    /// An answer, without the thinking before it.
    Text(String),
    /// Why a filter or the model refused.
    Refusal(String),
    /// Thinking used up the token cap, and left no answer or only a stump.
    OutOfTokens,
    Empty,
}

impl Completion {
    /// Reads the reply to a request for an answer of up to `max_tokens`. `None` if it holds no whole completion.
    pub fn read(response: &Value, max_tokens: usize) -> Option<Completion> {
        let choice = &response["choices"][0];
        let message = &choice["message"];
        let finish = choice["finish_reason"].as_str().unwrap_or_default().to_lowercase();
        if let Some(refusal) = message["refusal"].as_str().filter(|refusal| !refusal.trim().is_empty()) {
            return Some(Completion::Refusal(refusal.to_owned()));
        }
        if finish.starts_with("content_filter") || finish == "refusal" {
            return Some(Completion::Refusal("the server's content filter stopped the reply".to_owned()));
        }
        let was_cut = matches!(finish.as_str(), "length" | "max_tokens");
        let broke_off = matches!(finish.as_str(), "error" | "abort" | "insufficient_system_resource");
        if broke_off || !message.is_object() && !was_cut {
            return None;
        }

        let content = content(message);
        let Some(text) = after_thinking(&content).filter(|text| !holds_thinking(text, was_cut)) else {
            return Some(Completion::OutOfTokens);
        };
        let count = |pointer| response.pointer(pointer).and_then(Value::as_u64).map(|count| count as usize);
        let written = count("/usage/completion_tokens");
        let counted = written.unwrap_or(0).saturating_add(count("/usage/prompt_tokens").unwrap_or(0));
        let has_thought = text != content.trim()
            || ["reasoning", "reasoning_content"]
                .iter()
                .any(|&field| message[field].as_str().is_some_and(|text| !text.is_empty()))
            || count("/usage/completion_tokens_details/reasoning_tokens").is_some_and(|count| count > 0)
            || count("/usage/total_tokens").is_some_and(|total| total > counted);
        // A token of prose has about four bytes, and none has less than one.
        let min_bytes_per_token = match written {
            _ if has_thought => 3,
            Some(written) if written < max_tokens / 2 => 2,
            _ => 1,
        };
        Some(match text {
            _ if was_cut && text.len() < min_bytes_per_token * max_tokens => Completion::OutOfTokens,
            "" if has_thought => Completion::OutOfTokens,
            "" => Completion::Empty,
            text => Completion::Text(text.to_owned()),
        })
    }
}

/// A message's content, which some servers send as a list of parts, thinking among them.
fn content(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => {
            let texts = parts.iter().filter(|part| part["type"] == "text" || part["type"].is_null());
            texts.filter_map(|part| part["text"].as_str()).collect()
        }
        content => content.as_str().unwrap_or_default().to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(message: Value, finish: &str, written: usize) -> Completion {
        let usage = json!({"prompt_tokens": 50, "completion_tokens": written});
        Completion::read(&json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage}), 8)
            .unwrap()
    }

    #[test]
    fn a_text_that_fills_the_cap_is_kept_and_a_stump_is_not() {
        let text = |text: &str| Completion::Text(text.to_owned());
        assert_eq!(
            read(json!({"content": "Ann has been writing about gas and"}), "length", 8),
            text("Ann has been writing about gas and")
        );
        assert_eq!(read(json!({"content": "2001-05-"}), "length", 8), text("2001-05-"));
        assert_eq!(read(json!({"content": "85"}), "stop", 2), text("85"));
        assert_eq!(read(json!({"content": "Ann has been"}), "length", 3), Completion::OutOfTokens);
        assert_eq!(
            read(json!({"content": "Ann has been", "reasoning": "Well."}), "length", 8),
            Completion::OutOfTokens
        );
        assert_eq!(read(json!({"content": null}), "length", 8), Completion::OutOfTokens);
        assert_eq!(read(json!({"content": " "}), "stop", 1), Completion::Empty);
    }
}
