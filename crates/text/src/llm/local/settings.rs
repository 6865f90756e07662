//! The contents of a preset in `configs/llms/`.

use serde::{Deserialize, Serialize};

/// Which local model to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LocalSettings {
    /// A GGUF file, a folder, a hub repository of safetensors (`owner/name`) or a GGUF in one (`owner/name/file.gguf`).
    pub model: String,
    /// The repository's branch, tag or commit.
    pub revision: Option<String>,
    /// Roughly the prompt tokens that one thread reads in a second, for estimates.
    pub prompt_speed: Option<f64>,
    /// Roughly the tokens that one thread writes in a second, for estimates.
    pub reply_speed: Option<f64>,
}

impl LocalSettings {
    /// The settings of this model at its main branch, with no known speeds.
    pub fn new(model: impl Into<String>) -> Self {
        Self { model: model.into(), revision: None, prompt_speed: None, reply_speed: None }
    }

    /// A rough time for this many tokens on the current thread pool, if the speeds are known.
    pub fn seconds(&self, prompt_tokens: u64, reply_tokens: u64) -> Option<f64> {
        let time = |tokens: u64, speed: Option<f64>| Some(tokens as f64 / speed.filter(|speed| *speed > 0.0)?);
        let one_thread = time(prompt_tokens, self.prompt_speed)? + time(reply_tokens, self.reply_speed)?;
        Some(one_thread / rayon::current_num_threads() as f64)
    }
}
