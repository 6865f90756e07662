//! Chat templates' control tokens in users' texts.
//!
//! A server reads the name of a control token in a prompt as that token. The names differ between model families but
//! have few shapes, so a space is put into whatever has such a shape.

/// The longest name between two brackets that is taken for a token's.
const MAX_NAME_BYTES: usize = 48;
/// Tokens, or their starts, that have none of the usual shapes.
const IRREGULAR: [&str; 7] = ["[gMASK]", "[sMASK]", "]~b]", "]~!b[", "[e~[", "◁think▷", "◁/think▷"];

/// `text` with a space after the first character of each possible control token.
pub(crate) fn defuse(text: &str) -> String {
    let mut defused = String::with_capacity(text.len());
    for (index, character) in text.char_indices() {
        defused.push(character);
        if starts_with_marker(&text[index..]) {
            defused.push(' ');
        }
    }
    defused
}

fn starts_with_marker(text: &str) -> bool {
    let is_enclosed = |rest: &str, close: u8, is_of_name: fn(&u8) -> bool| {
        let rest = rest.strip_prefix('/').unwrap_or(rest).as_bytes();
        let length = rest.iter().take(MAX_NAME_BYTES).take_while(|byte| is_of_name(byte)).count();
        length > 0 && !rest[0].is_ascii_digit() && rest.get(length) == Some(&close)
    };
    let is_usual = match text.split_at_checked(1) {
        Some(("<" | "[", rest)) if rest.starts_with(['|', '｜']) => true,
        Some(("<", rest)) => is_enclosed(rest, b'>', |byte| byte.is_ascii_alphanumeric() || b"_:|-".contains(byte)),
        Some(("[", rest)) => is_enclosed(rest, b']', |byte| byte.is_ascii_uppercase() || *byte == b'_'),
        _ => false,
    };
    is_usual || IRREGULAR.iter().any(|marker| text.starts_with(marker))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TOKENS: &str = "<|im_start|> <|eot_id|> <s> </s> [INST] [/INST] <<SYS>> <</SYS>> [SYSTEM_PROMPT] [TOOL_CALLS] \
        <start_of_turn> <end_of_turn> <bos> <|turn> <turn|> <｜User｜> <｜end▁of▁sentence｜> <think> </think> <tool_call> \
        [gMASK] <sop> [|endofturn|] <extra_id_1> <SPECIAL_10> <seed:bos> ]~b] [e~[ ◁think▷";

    #[test]
    fn ordinary_text_is_left_alone() {
        let text = "Ann <ann@example.com> wrote [1] that a < b > c, <3 [sic] 日本語 [] <>";
        assert_eq!(defuse(text), text);
    }

    proptest! {
        #[test]
        fn no_token_survives_whatever_is_around_it(
            before in "[<\\[/|a ]{0,4}",
            token in proptest::sample::select(TOKENS.split_whitespace().collect::<Vec<_>>()),
            after in "[>\\]|é ]{0,4}",
        ) {
            let text = format!("{before}{token}{after}{token}");
            let defused = defuse(&text);
            prop_assert!(!defused.contains(token), "{defused}");
            prop_assert_eq!(defused.replace(' ', ""), text.replace(' ', ""));
        }
    }
}
