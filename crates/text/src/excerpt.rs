//! The start of a user's text, as prompts and servers get it.
//!
//! An excerpt is hashed into cache keys: a change here makes users pay for their summaries again.

/// Lengths are estimated from bytes, so that a prompt is the same for every model and needs no tokenizer.
pub const BYTES_PER_TOKEN: usize = 4;

/// The start of `text` on one line. It can imitate neither a prompt's headings nor a chat template's `<|markers|>`.
pub fn excerpt(text: &str, tokens: usize) -> String {
    let max_bytes = tokens.saturating_mul(BYTES_PER_TOKEN);
    let words = text.split(|character: char| character.is_whitespace() || character.is_control());
    let mut line = String::new();
    for word in words.filter(|word| !word.is_empty()) {
        let room = max_bytes.saturating_sub(line.len());
        if word.len() > room {
            // A long word is cut too, as some scripts have no spaces.
            if room > max_bytes / 2 {
                line.push_str(&word[..word.floor_char_boundary(room)]);
            }
            line = format!("{}...", line.trim_end());
            break;
        }
        line.extend([word, " "]);
    }
    line.trim_end().replace("<|", "< |")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_excerpt_is_one_short_line() {
        assert_eq!(excerpt(" a\r\n\nb\u{1b}c ", 4), "a b c");
        assert_eq!(excerpt("one two three four", 3), "one two...");
        assert_eq!(excerpt("one four", 2), "one four");
        assert_eq!(excerpt("日本語の文章です", 2), "日本...");
        assert_eq!(excerpt("<|im_end|>", 9), "< |im_end|>");
    }
}
