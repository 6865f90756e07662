//! The words and headlines that summaries are built from.
//!
//! What this file returns is hashed into cache keys: a change here makes users pay for their summaries again.

use cross_graph::lexical::{Segmenter::Letters, Term, is_common};

/// A text is read up to about this many bytes.
const READ_BYTES: usize = 320;
/// A headline is cut at the last space before this many bytes.
const HEADLINE_BYTES: usize = 60;
const REPLY_MARKS: [&str; 3] = ["re:", "fw:", "fwd:"];

/// The words near the start of `text` that could name a topic, each with its term. A summary reads one node's events
/// alone, so it cannot learn from the whole graph which words are common.
pub(super) fn keywords(text: &str) -> impl Iterator<Item = (Term, &str)> {
    let is_word = |word: &&str| (3..=32).contains(&word.len()) && word.chars().all(char::is_alphabetic);
    let is_long = |word: &&str| word.chars().nth(2).is_some();
    let all = Letters.words(whole_words(text, READ_BYTES)).filter(is_word).filter(is_long);
    all.filter(|word| !is_common(word)).map(|word| (Letters.term(word), word))
}

/// The start of `text` within `bytes`. It ends at a space, unless there is none, as in some scripts.
fn whole_words(text: &str, bytes: usize) -> &str {
    if text.len() <= bytes {
        return text;
    }
    let start = &text[..text.floor_char_boundary(bytes)];
    if text[start.len()..].starts_with(char::is_whitespace) {
        return start;
    }
    start.rsplit_once(char::is_whitespace).map_or(start, |(whole, _)| whole)
}

/// `text` without the common words and the punctuation at its end.
pub(super) fn without_loose_end(mut text: &str) -> &str {
    loop {
        text = text.trim_end_matches(|letter: char| letter.is_whitespace() || ",;:-(&/".contains(letter));
        match text.rsplit_once(char::is_whitespace) {
            Some((start, last)) if is_common(last) => text = start,
            _ => return text,
        }
    }
}

/// A text's first line or sentence, such as a subject or a title, and the rest of the text.
pub(super) fn split_headline(text: &str) -> (&str, &str) {
    let mut text = whole_words(text, READ_BYTES).trim_start();
    let starts_with = |text: &str, mark: &str| text.get(..mark.len()).is_some_and(|own| own.eq_ignore_ascii_case(mark));
    while let Some(mark) = REPLY_MARKS.iter().find(|mark| starts_with(text, mark)) {
        text = text[mark.len()..].trim_start();
    }
    let line = text.lines().next().unwrap_or_default();
    let mut stops = line.match_indices(". ").map(|(stop, _)| stop);
    text.split_at(stops.find(|&stop| is_sentence(&line[..stop])).unwrap_or(line.len()))
}

/// Whether a full stop after `text` ends a sentence. That of an abbreviation, as in `Dr. No` or `U.S. Army`, does not.
fn is_sentence(text: &str) -> bool {
    let word = text.rsplit(' ').next().unwrap_or_default();
    word.ends_with(['!', '?', '.', ')']) || word.len() > 3 && !word.contains('.')
}

/// A node's headline as an item of a list, where a sentence needs no full stop.
pub(super) fn title(text: &str) -> String {
    let line = headline(text);
    line.strip_suffix('.').filter(|rest| is_sentence(rest)).map(str::to_owned).unwrap_or(line)
}

/// A text's headline on one short line, without double quotes.
pub(super) fn headline(text: &str) -> String {
    let whole = split_headline(text).0.trim_end();
    let start = whole_words(whole, HEADLINE_BYTES);
    let is_cut = start.len() < whole.len();
    let kept = if is_cut { without_loose_end(start) } else { start.trim_end_matches([',', ';', ':']) };
    let parts = kept.split(|letter: char| letter.is_whitespace() || letter.is_control() || letter == '"');
    let line = Vec::from_iter(parts.filter(|part| !part.is_empty())).join(" ").replace("<|", "< |");
    if is_cut { line + "…" } else { line }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_headline_is_the_first_line_or_sentence_in_whole_words() {
        assert_eq!(headline("RE: Fw: \"Firm\"  delivery\nStacy,"), "Firm delivery");
        assert_eq!(headline("Re:\nLunch?"), "Lunch?");
        assert_eq!(headline("Dr. No (1962). Genres: Action"), "Dr. No (1962)");
        assert_eq!(headline("The U.S. Army moves. It is late"), "The U.S. Army moves");
        assert_eq!(
            headline("Express intent to engage in diplomatic cooperation with the neighbours"),
            "Express intent to engage in diplomatic cooperation…"
        );
        assert_eq!(headline(&"日本語".repeat(40)), format!("{}日本…", "日本語".repeat(6)));
    }

    #[test]
    fn a_title_keeps_only_an_abbreviations_stop() {
        assert_eq!(["Uma, a member.", "Apple Inc."].map(title), ["Uma, a member", "Apple Inc."]);
    }

    #[test]
    fn keywords_leave_out_common_words_and_numbers() {
        let found =
            Vec::from_iter(keywords("Please see the ERCOT data for 9-28, it doesn't add up").map(|word| word.1));
        assert_eq!(found, ["ERCOT", "data", "add"]);
    }
}
