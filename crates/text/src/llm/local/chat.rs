//! From a user's message to tokens, through the model's own chat template, and from tokens back to text.

use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use minijinja::{Environment, ErrorKind, context};
use rustc_hash::FxHashSet;
use tokenizers::Tokenizer;

use super::gguf::{Gguf, LlmConfig};
use super::vocabulary;

/// Stands for the message while the template's own text is found.
const PROBE: &str = "Sample message";

pub struct Chat {
    template: Template,
    /// Set to read the names of special tokens as ordinary text.
    tokenizer: Tokenizer,
    /// The template up to its last special token before the message, and from its first one after.
    opening: Frame,
    closing: Frame,
    endings: FxHashSet<u32>,
}

struct Frame {
    text: String,
    tokens: Vec<u32>,
}

impl Chat {
    pub fn new(gguf: &Gguf, tokenizer_file: Option<&Path>, config: &LlmConfig) -> Result<Self> {
        let mut tokenizer = match tokenizer_file {
            Some(path) => vocabulary::from_file(path)?,
            None => vocabulary::from_gguf(gguf)?,
        };
        let size = tokenizer.get_vocab(true).into_values().max().map_or(0, |id| id as usize + 1);
        ensure!(size <= config.vocabulary, "its tokenizer has {size} tokens, but its weights {}", config.vocabulary);

        let id = |role: &str| gguf.count(&format!("tokenizer.ggml.{role}_token_id")).map(|id| id as u32);
        let name = |role| id(role).and_then(|id| tokenizer.id_to_token(id)).unwrap_or_default();
        let source = gguf.text("tokenizer.chat_template");
        let source = source.context("it has no chat template; choose an instruction-tuned model")?;
        // transformers adds nothing to what a template writes, so neither does a model that was converted here.
        let adds_start = tokenizer_file.is_none() && vocabulary::adds_start_token(gguf);
        let template = Template::new(source, name("bos"), name("eos"), adds_start)?;

        let added = tokenizer.get_added_tokens_decoder();
        let special: Vec<_> = added.iter().filter(|(_, token)| token.special).collect();
        let sample = template.render(PROBE)?;
        let (before, after) = sample.split_once(PROBE).context("its chat template leaves out the user's message")?;
        let names = || special.iter().map(|(_, token)| token.content.as_str());
        let start = names().filter_map(|name| Some(before.rfind(name)? + name.len())).max().unwrap_or(0);
        let end = names().filter_map(|name| after.find(name)).min().unwrap_or(after.len());
        let frame = |text: &str| anyhow::Ok(Frame { text: text.to_owned(), tokens: encode(&tokenizer, text)? });
        let (opening, closing, whole) = (frame(&before[..start])?, frame(&after[end..])?, frame(&sample)?);

        // No special token belongs in a reply, so any of them ends it.
        let endings = special.iter().map(|(id, _)| **id).chain(id("eos")).chain(id("eot")).collect();
        tokenizer.set_encode_special_tokens(true);
        let chat = Self { template, tokenizer, opening, closing, endings };
        ensure!(
            chat.encode(PROBE)? == whole.tokens,
            "its tokenizer cannot keep a message apart from the chat template; serve it and use `llm=openai`"
        );
        Ok(chat)
    }

    /// Only the template can make special tokens: in `message`, their names are text like any other.
    pub fn encode(&self, message: &str) -> Result<Vec<u32>> {
        let rendered = self.template.render(message)?;
        let middle = rendered.strip_prefix(&self.opening.text).and_then(|rest| rest.strip_suffix(&self.closing.text));
        let middle = middle.context("the model's chat template treats this prompt as more than a message")?;
        Ok([&self.opening.tokens[..], &encode(&self.tokenizer, middle)?, &self.closing.tokens].concat())
    }

    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        let text = self.tokenizer.decode(tokens, true).map_err(Error::from_boxed)?;
        // A reply that is cut off may end inside a character.
        Ok(text.trim_end_matches(char::REPLACEMENT_CHARACTER).trim().to_owned())
    }

    pub fn ends_reply(&self, token: u32) -> bool {
        self.endings.contains(&token)
    }
}

fn encode(tokenizer: &Tokenizer, text: &str) -> Result<Vec<u32>> {
    Ok(tokenizer.encode_fast(text, false).map_err(Error::from_boxed)?.get_ids().to_vec())
}

/// A chat template, run as transformers runs it but without `strftime_now`: the day must not change a summary.
struct Template {
    environment: Environment<'static>,
    /// The start token, if the text must begin with it whatever the template writes.
    start: String,
    /// Whether the model may think before it answers.
    thinks: bool,
}

impl Template {
    fn new(source: &str, bos_token: String, eos_token: String, adds_start: bool) -> Result<Self> {
        let start = if adds_start { bos_token.clone() } else { String::new() };
        let mut environment = Environment::new();
        environment.set_trim_blocks(true);
        environment.set_lstrip_blocks(true);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_global("bos_token", bos_token);
        environment.add_global("eos_token", eos_token);
        environment.add_function("raise_exception", |message: String| {
            Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_template_owned("chat", plain_jinja(source)).context("cannot read its chat template")?;
        Ok(Self { environment, start, thinks: source.contains("<think>") || source.contains("</think>") })
    }

    fn render(&self, message: &str) -> Result<String> {
        let messages = [context! { role => "user", content => message }];
        let variables = context! { messages, add_generation_prompt => true, tools => (), enable_thinking => false };
        let mut text =
            self.environment.get_template("chat")?.render(variables).context("the model's chat template failed")?;
        if !text.starts_with(&self.start) {
            text.insert_str(0, &self.start);
        }
        // A model whose thinking has been closed for it goes straight to its answer.
        if self.thinks && !text.trim_end().ends_with("</think>") {
            text += if text.trim_end().ends_with("<think>") { "\n</think>\n\n" } else { "<think>\n\n</think>\n\n" };
        }
        Ok(text)
    }
}

/// `source` without transformers' `{% generation %}` blocks, which only mark the tokens to train on.
fn plain_jinja(source: &str) -> String {
    let plain = source.split_inclusive("{%").map(|piece| {
        let tag = piece.split_once("%}").map(|(tag, _)| tag.trim_matches(['-', '+', ' ', '\t', '\r', '\n']));
        match tag {
            Some(tag @ "generation") => piece.replacen(tag, "if true", 1),
            Some(tag @ "endgeneration") => piece.replacen(tag, "endif", 1),
            _ => piece.to_owned(),
        }
    });
    plain.collect()
}
