//! Users' names and values in messages.

const SHOWN_CHARACTERS: usize = 60;

/// The start of a user's value, in quotes and with control characters escaped.
pub fn quote(text: &str) -> String {
    let (shown, more) = text.char_indices().nth(SHOWN_CHARACTERS).map_or((text, ""), |(end, _)| (&text[..end], "…"));
    // Unlike `{:?}`, this leaves combining marks alone, such as the vowels of Thai.
    format!("\"{}{more}\"", shown.escape_debug().to_string().replace("\\'", "'"))
}

/// The candidate that takes the fewest edits to reach, whatever the letter case.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let folded = |text: &str| text.chars().take(SHOWN_CHARACTERS).flat_map(char::to_lowercase).collect::<String>();
    let name = folded(name);
    candidates.min_by_key(|candidate| strsim::osa_distance(&name, &folded(candidate)))
}
