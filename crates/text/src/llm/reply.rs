//! What a language model answers.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub text: String,
    pub prompt_tokens: usize,
    pub reply_tokens: usize,
}
