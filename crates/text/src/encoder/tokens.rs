//! A text's first tokens, at a cost that does not depend on how long it goes on.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use tokenizers::normalizers::{Lowercase, Sequence};
use tokenizers::{Tokenizer, TruncationParams};

/// Prose has about five bytes a token, so that this many usually fill the cap.
const USUAL_BYTES_PER_TOKEN: usize = 8;
const MAX_BYTES_PER_TOKEN: usize = 256;

/// The part of a text that its vector may depend on.
pub fn readable_part(text: &str, max_tokens: usize) -> &str {
    &text[..text.floor_char_boundary(max_tokens.saturating_mul(MAX_BYTES_PER_TOKEN))]
}

pub struct Tokens {
    tokenizer: Tokenizer,
    max_tokens: usize,
}

impl Tokens {
    pub fn load(path: &Path, lower_case: bool, max_tokens: usize) -> Result<Tokens> {
        let load = || -> tokenizers::Result<Tokenizer> {
            let mut tokenizer = Tokenizer::from_file(path)?;
            // The file may carry a fixed padding and truncation, which sentence-transformers overrides too.
            tokenizer.with_padding(None);
            tokenizer.with_truncation(Some(TruncationParams { max_length: max_tokens, ..Default::default() }))?;
            if lower_case {
                let steps = [Some(Lowercase.into()), tokenizer.get_normalizer().cloned()];
                tokenizer.with_normalizer(Some(Sequence::new(steps.into_iter().flatten().collect())))?;
            }
            Ok(tokenizer)
        };
        Ok(Tokens { tokenizer: load().map_err(|error| anyhow!("{}: {error}", path.display()))?, max_tokens })
    }

    /// Never empty.
    pub fn of(&self, text: &str) -> Result<Vec<u32>> {
        let text = readable_part(text, self.max_tokens);
        let start = &text[..text.floor_char_boundary(self.max_tokens * USUAL_BYTES_PER_TOKEN)];
        // A word's tokens do not depend on the words after it.
        if start.len() < text.len()
            && let Some((whole_words, _)) = start.rsplit_once([' ', '\n'])
        {
            let ids = self.encode(whole_words.trim_end())?;
            if ids.len() == self.max_tokens {
                return Ok(ids);
            }
        }
        self.encode(text)
    }

    fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let encoding = self.tokenizer.encode_fast(text, true).map_err(|error| anyhow!("cannot tokenize: {error}"))?;
        ensure!(!encoding.is_empty(), "the encoder's tokenizer does not mark the ends of a text, as BERT's does");
        Ok(encoding.get_ids().to_vec())
    }
}
