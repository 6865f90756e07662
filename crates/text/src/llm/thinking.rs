//! A reasoning model's thinking, where it is mixed into the text of a reply.

/// The marks that open and close thinking, in the families that have some.
const TAGS: [(&str, &str); 8] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];

/// How reasoning models start. Many chat templates put the opening mark in the prompt, so that a reply that is cut
/// short shows no mark at all.
const OPENINGS: [&str; 14] = [
    "okay, let",
    "okay, so",
    "okay, i ",
    "okay, the user",
    "alright, ",
    "hmm, ",
    "let me ",
    "first, i ",
    "we need to ",
    "we are given ",
    "the user wants me ",
    "the user is asking me ",
    "thinking process",
    "here's a thinking process",
];

/// What follows the thinking in `text`, trimmed; `None` if the thinking does not end.
pub(crate) fn after_thinking(text: &str) -> Option<&str> {
    let end = TAGS.iter().filter_map(|(_, close)| Some(text.rfind(close)? + close.len())).max();
    let rest = text[end.unwrap_or(0)..].trim();
    (!TAGS.iter().any(|(open, _)| rest.starts_with(open))).then_some(rest)
}

/// Whether `text` holds thinking. One that `was_cut` at the token cap is also judged by how it starts.
pub(crate) fn holds_thinking(text: &str, was_cut: bool) -> bool {
    let text = text.trim();
    let starts_with =
        |opening: &&str| text.get(..opening.len()).is_some_and(|start| start.eq_ignore_ascii_case(opening));
    after_thinking(text) != Some(text) || was_cut && OPENINGS.iter().any(starts_with)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_follows_the_thinking_is_an_answer() {
        assert_eq!(after_thinking("<think>\nWell.\n</think>\n\nAnn bakes."), Some("Ann bakes."));
        assert_eq!(after_thinking("Well.</think>Ann bakes."), Some("Ann bakes."));
        assert_eq!(after_thinking("[THINK]Well.[/THINK]"), Some(""));
        assert_eq!(after_thinking(" <think> Well, the user"), None);
        assert_eq!(after_thinking("Ann asks what <think> means."), Some("Ann asks what <think> means."));
    }

    #[test]
    fn an_opening_counts_only_in_a_reply_that_was_cut() {
        assert!(holds_thinking("Okay, let's see. The user", true));
        assert!(!holds_thinking("Let me Go is the film that Ann reviews.", false));
        assert!(!holds_thinking("The user wants running shoes, and", true));
        assert!(!holds_thinking("日本語の文章です", true));
    }
}
