//! A quantized Llama that runs on this machine.
//!
//! [`LocalSettings`] name a model, [`LocalModel`] loads it, and [`LocalModel::generate`] answers many prompts at once,
//! each with a [`Reply`].

mod batching;
mod chat;
mod composed;
mod convert;
mod fused;
mod gguf;
mod settings;
mod shard;
mod source;
#[cfg(test)]
mod tests;
mod vocabulary;
mod weights;

use std::{
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use candle_core::Device;
use cross_common::{Progress, Silent};
use cross_nn::quantized::Kernel;

use self::{
    batching::Job,
    chat::Chat,
    composed::Composed,
    fused::Fused,
    gguf::{Gguf, LlmConfig},
    source::{Files, Source},
};
use crate::{Hub, Reply};

pub use self::settings::LocalSettings;

/// A model of the Llama architecture, with its tokenizer and chat template.
pub struct LocalModel {
    gguf: PathBuf,
    config: LlmConfig,
    chat: Chat,
    network: Network,
}

enum Network {
    Fused(Fused),
    Composed(Composed),
}

impl LocalModel {
    /// A name that changes when the weights do, and is the same on any machine.
    ///
    /// A hub model is named by its commit, with no download of weights. Local files are hashed once, and again when
    /// their size or time changes.
    pub fn identity(settings: &LocalSettings, hub: &Hub) -> Result<String> {
        Source::find(settings, hub, &Silent)?.identity()
    }

    /// Downloads and quantizes the model if that is still to do, and loads it.
    pub fn load(settings: &LocalSettings, hub: &Hub, device: &Device, progress: &dyn Progress) -> Result<Self> {
        let Files { gguf, tokenizer } = Source::find(settings, hub, progress)?.files()?;
        Self::open(&gguf, tokenizer.as_deref(), device).with_context(|| format!("cannot load {}", gguf.display()))
    }

    fn open(path: &Path, tokenizer: Option<&Path>, device: &Device) -> Result<Self> {
        let mut gguf = Gguf::open(path)?;
        let config = LlmConfig::read(&mut gguf)?;
        let chat = Chat::new(&gguf, tokenizer, &config)?;
        let network = match device {
            Device::Cpu => Network::Fused(Fused::load(&mut gguf, &config, Kernel::fastest())?),
            _ => Network::Composed(Composed::load(&mut gguf, &config, device)?),
        };
        Ok(Self { gguf: path.to_owned(), config, chat, network })
    }

    /// The GGUF file that holds the weights, which llama.cpp can load too.
    pub fn gguf(&self) -> &Path {
        &self.gguf
    }

    /// The tokens that the model reads for `prompt`, with the chat template around them.
    pub fn tokenize(&self, prompt: &str) -> Result<Vec<u32>> {
        self.chat.encode(prompt)
    }

    /// Answers each prompt, as one user message, with at most `max_tokens` greedily chosen tokens.
    ///
    /// `on_reply` gets a prompt's index and its reply as soon as that ends, and may stop the rest. A prompt that cannot
    /// be answered gets an error, and the others go on. On the CPU a reply depends on its own prompt alone.
    pub fn generate(
        &self,
        prompts: &[String],
        max_tokens: usize,
        on_reply: &mut dyn FnMut(usize, Result<Reply>) -> ControlFlow<()>,
    ) -> Result<()> {
        let job = Job { chat: &self.chat, config: &self.config, prompts, max_tokens };
        match &self.network {
            Network::Fused(network) => job.run(network, on_reply),
            Network::Composed(network) => job.run(network, on_reply),
        }
    }
}
