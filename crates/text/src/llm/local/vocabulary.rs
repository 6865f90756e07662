//! Tokenizers, to and from a GGUF's metadata.
//!
//! A GGUF lists tokens and merges, but only names the rule that first splits a text into words. A guess at that rule
//! gives wrong ids with no error, so an unknown name is refused.

use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use candle_core::quantized::gguf_file::Value;
use serde_json::{Value as Json, json};
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{AddedToken, PreTokenizerWrapper, Tokenizer};

use super::gguf::Gguf;

/// llama.cpp's kinds of token.
const NORMAL: i32 = 1;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;
const UNUSED: i32 = 5;

pub const LLAMA3_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

struct Splitting {
    /// The usual name comes first.
    names: &'static [&'static str],
    /// As `tokenizer.json` has it.
    pre_tokenizer: Json,
    /// Whether a word that is a token is taken whole, whatever the merges say.
    whole_words: bool,
}

fn splittings() -> [Splitting; 3] {
    let bytes =
        |words| json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": words});
    let both = |first, second| json!({"type": "Sequence", "pretokenizers": [first, second]});
    let digits = json!({"type": "Digits", "individual_digits": true});
    let words = json!({"type": "Split", "pattern": {"Regex": LLAMA3_WORDS}, "behavior": "Isolated", "invert": false});
    [
        Splitting {
            names: &["llama-bpe", "llama3", "llama-v3"],
            pre_tokenizer: both(words, bytes(false)),
            whole_words: true,
        },
        Splitting { names: &["smollm"], pre_tokenizer: both(digits, bytes(true)), whole_words: false },
        Splitting { names: &["gpt-2"], pre_tokenizer: bytes(true), whole_words: false },
    ]
}

pub fn from_file(path: &Path) -> Result<Tokenizer> {
    let read = || {
        let mut tokenizer = Tokenizer::from_file(path)?;
        tokenizer.with_padding(None).with_truncation(None)?;
        Ok(tokenizer)
    };
    read().map_err(Error::from_boxed).with_context(|| format!("cannot read {}", path.display()))
}

pub fn from_gguf(gguf: &Gguf) -> Result<Tokenizer> {
    let text = |key: &str| gguf.text(&format!("tokenizer.ggml.{key}")).unwrap_or("none");
    let list = |key: &str| {
        let list = gguf.value(&format!("tokenizer.ggml.{key}")).and_then(|value| value.to_vec().ok());
        list.with_context(|| format!("it has no tokenizer.ggml.{key}"))
    };
    let strings = |key| anyhow::Ok(list(key)?.iter().map(Value::to_string).collect::<Result<Vec<_>, _>>()?);
    let tokens = strings("tokens")?;

    let known = splittings().into_iter().find(|known| text("model") == "gpt2" && known.names.contains(&text("pre")));
    let Some(splitting) = known else {
        let path = gguf.path.with_file_name("tokenizer.json");
        let kind = format!("{}, {}", text("model"), text("pre"));
        ensure!(path.exists(), "its kind of tokenizer ({kind}) needs the model's own file at {}", path.display());
        let tokenizer = from_file(&path)?;
        let belongs = |(token, id): (String, u32)| tokens.get(id as usize) == Some(&&token);
        ensure!(tokenizer.get_vocab(false).into_iter().all(belongs), "{} is another model's", path.display());
        return Ok(tokenizer);
    };

    let pair = |merge: &String| merge.split_once(' ').map(|(left, right)| (left.to_owned(), right.to_owned()));
    let merges = strings("merges")?.into_iter().map(pair).collect::<Option<_>>().context("its merges are not pairs")?;
    let ids: Vocab = tokens.iter().map(|&token| token.clone()).zip(0..).collect();
    let model = BPE::builder().vocab_and_merges(ids, merges).ignore_merges(splitting.whole_words).build();
    let mut tokenizer = Tokenizer::new(model.map_err(Error::from_boxed)?);
    let pre_tokenizer: PreTokenizerWrapper = serde_json::from_str(&splitting.pre_tokenizer.to_string())?;
    tokenizer.with_pre_tokenizer(Some(pre_tokenizer)).with_decoder(Some(ByteLevel::default()));
    let added = tokens.iter().zip(list("token_type")?).filter_map(|(&token, kind)| match kind.to_i32() {
        Ok(kind @ (CONTROL | USER_DEFINED)) => Some(AddedToken::from(token, kind == CONTROL).normalized(false)),
        _ => None,
    });
    tokenizer.add_tokens(added).map_err(Error::from_boxed)?;
    Ok(tokenizer)
}

/// Whether llama.cpp starts every prompt with the start token: as the file says, or else as its kind of tokenizer does.
pub fn adds_start_token(gguf: &Gguf) -> bool {
    let [llama3, ..] = splittings();
    let is_usual = gguf.text("tokenizer.ggml.model") == Some("llama")
        || gguf.text("tokenizer.ggml.pre").is_some_and(|name| llama3.names.contains(&name));
    gguf.value("tokenizer.ggml.add_bos_token").and_then(|flag| flag.to_bool().ok()).unwrap_or(is_usual)
}

/// The `tokenizer.ggml.*` entries for a model with `size` embeddings; no vocabulary if its splitting has no name.
pub fn to_gguf(tokenizer: &Tokenizer, size: usize) -> Result<Vec<(&'static str, Value)>> {
    let text = |text: &str| Value::String(text.to_owned());
    let pre_tokenizer = serde_json::to_value(tokenizer.get_pre_tokenizer())?;
    let known = splittings().into_iter().find(|known| known.pre_tokenizer == pre_tokenizer);
    let Some(splitting) = known.filter(|_| tokenizer.get_normalizer().is_none()) else {
        return Ok(vec![("model", text("no_vocab"))]);
    };
    let added = tokenizer.get_added_tokens_decoder();
    let entry = |id: u32| {
        let (token, kind) = match (tokenizer.id_to_token(id), added.get(&id)) {
            (Some(token), Some(added)) => (token, if added.special { CONTROL } else { USER_DEFINED }),
            (Some(token), None) => (token, NORMAL),
            (None, _) => (format!("[PAD{id}]"), UNUSED),
        };
        (Value::String(token), Value::I32(kind))
    };
    let (tokens, kinds) = (0..size as u32).map(entry).unzip();
    let merges: Vec<[String; 2]> =
        serde_json::from_value(serde_json::to_value(tokenizer.get_model())?["merges"].take())?;
    Ok(vec![
        ("model", text("gpt2")),
        ("pre", text(splitting.names[0])),
        ("tokens", Value::Array(tokens)),
        ("token_type", Value::Array(kinds)),
        ("merges", Value::Array(merges.iter().map(|pair| Value::String(pair.join(" "))).collect())),
    ])
}
