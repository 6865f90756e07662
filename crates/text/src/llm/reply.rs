//! What a language model answers.

use anyhow::{Result, anyhow};

use super::thinking;
use crate::usage::Usage;

/// The text that a local model wrote for one prompt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    /// The text, with any thinking still in it.
    pub text: String,
    /// The tokens read, those of the chat template included.
    pub prompt_tokens: usize,
    /// The tokens written.
    pub reply_tokens: usize,
}

/// How one prompt ended, with any model.
pub(crate) struct Outcome {
    pub answer: Result<Answer>,
    /// What all its attempts took, whether or not they gave an answer.
    pub usage: Usage,
    /// Whether its failure has stopped the job.
    pub is_fatal: bool,
}

/// What is worth storing of a reply.
pub(crate) enum Answer {
    /// A text without thinking, and whether the model used its own temperature in place of the one asked for.
    Text { text: String, own_temperature: bool },
    /// Why a content filter or the model refused the prompt.
    Refusal(String),
}

impl Outcome {
    /// The outcome of a local model's reply.
    pub fn of(reply: Result<Reply>) -> Outcome {
        let usage = reply.as_ref().map_or(Usage::default(), |&Reply { prompt_tokens, reply_tokens, .. }| Usage {
            prompt_tokens,
            reply_tokens,
            ..Usage::default()
        });
        let answer = reply.and_then(|reply| match thinking::after_thinking(&reply.text) {
            None => Err(anyhow!("the model was still thinking at summaries.max_tokens: raise that, or choose another")),
            Some("") => Err(anyhow!("the reply was empty")),
            Some(text) => Ok(Answer::Text { text: text.to_owned(), own_temperature: false }),
        });
        Outcome { answer, usage, is_fatal: false }
    }
}
