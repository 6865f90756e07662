//! Text that a terminal shows and does not obey.

/// Whether a character moves the cursor, starts an escape sequence or reorders the text around it.
fn is_command(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with every control character but the line feed spelled out, as in `\u{1b}`.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character != '\n' && is_command(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// `text` made [`printable`], put on one line, and cut to `max_chars` characters with an ellipsis.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let spaced = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut kept: Vec<char> = spaced.take(max_chars.saturating_add(1)).collect();
    if kept.len() > max_chars {
        kept.truncate(max_chars.saturating_sub(1));
        kept.push('…');
    }
    printable(&String::from_iter(kept))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_spelled_out() {
        assert_eq!(printable("a\u{1b}[2J\rb\u{202e}\né"), "a\\u{1b}[2J\\rb\\u{202e}\né");
    }

    #[test]
    fn a_line_is_cut_only_when_too_long() {
        assert_eq!(one_line(" ab\r\n\tcé ", 5), "ab cé");
        assert_eq!(one_line("ab céd", 5), "ab c…");
    }
}
