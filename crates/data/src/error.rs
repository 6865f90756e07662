//! What the readers' errors have in common.

use std::fmt;

/// The call cannot succeed as it was made: it names no dataset, or the input can be read in several ways and the
/// caller has not said which. Skipping bad rows never skips one of these.
#[derive(Debug)]
pub struct WrongCall(pub(crate) String);

impl fmt::Display for WrongCall {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for WrongCall {}

macro_rules! wrong_call {
    ($($message:tt)*) => { anyhow::Error::new($crate::WrongCall(format!($($message)*))) };
}
pub(crate) use wrong_call;

const SHOWN_CHARACTERS: usize = 60;

/// The start of a user's value, with control characters escaped.
pub(crate) fn quote(text: &str) -> String {
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{:?}", format!("{}…", &text[..end])),
        None => format!("{text:?}"),
    }
}

/// The candidate that takes the fewest edits to reach, whatever the letter case.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let folded = |text: &str| text.chars().take(SHOWN_CHARACTERS).flat_map(char::to_lowercase).collect::<String>();
    let name = folded(name);
    candidates.min_by_key(|candidate| strsim::osa_distance(&name, &folded(candidate)))
}
