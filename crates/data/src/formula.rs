//! Keeps a spreadsheet from running users' text as a formula.

use std::borrow::Cow;

/// Where a spreadsheet may start a cell, if it splits a file otherwise than at commas. Quotes do not stop it then.
const BREAKS: [char; 5] = [';', '\t', '|', '\n', '\r'];

fn is_formula(piece: &str) -> bool {
    let start = piece.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '"');
    start.starts_with(['=', '+', '-', '@']) && !piece.trim_end_matches(BREAKS).trim().parse().is_ok_and(f64::is_finite)
}

/// Puts an apostrophe before each part that could be run, which a spreadsheet then shows as text.
pub(crate) fn defuse(text: &str) -> Cow<'_, str> {
    if !text.split_inclusive(BREAKS).any(is_formula) {
        return text.into();
    }
    text.split_inclusive(BREAKS).flat_map(|piece| [if is_formula(piece) { "'" } else { "" }, piece]).collect()
}

/// Undoes [`defuse`], so that the ids in our own CSV files can be read back.
pub(crate) fn restore(text: &str) -> String {
    let pieces = text.split_inclusive(BREAKS);
    pieces.map(|piece| piece.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(piece)).collect()
}
