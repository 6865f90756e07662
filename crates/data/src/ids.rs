//! Node ids as users write them.

use std::borrow::Cow;

use anyhow::{Result, bail, ensure};
use cross_common::{nearest, not_found, quote};
use cross_graph::{Graph, NodeId, Time};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use crate::{formula, mail};

/// The longest id, in bytes.
pub const MAX_ID_BYTES: usize = 4096;

/// A float holds every whole number below this one, and not those above it.
pub(crate) const EXACT_FLOATS: i64 = 1 << 53;

/// One end of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum End {
    /// Who acts.
    Source,
    /// Who or what is acted on.
    Destination,
}

impl End {
    pub(crate) const BOTH: [End; 2] = [End::Source, End::Destination];

    /// `source` or `destination`.
    pub fn name(self) -> &'static str {
        match self {
            End::Source => "source",
            End::Destination => "destination",
        }
    }

    /// The opposite end.
    pub fn other(self) -> End {
        if self == End::Source { End::Destination } else { End::Source }
    }

    /// What a node's name starts with in a graph with two kinds of node, whose ids may overlap.
    pub(crate) fn prefix(self) -> &'static str {
        match self {
            End::Source => "user:",
            End::Destination => "item:",
        }
    }
}

/// The id in the name of a node of one of two kinds.
pub(crate) fn without_prefix(name: &str) -> &str {
    End::BOTH.iter().find_map(|end| name.strip_prefix(end.prefix())).unwrap_or(name)
}

/// The id in a node's name, if it has a word for a text encoder to read. `ann@example.org` and `Angela Merkel` have one,
/// and `1042` and `B000CD3QY2` have none.
pub fn readable_id(name: &str) -> Option<&str> {
    let id = without_prefix(name);
    let is_word = |word: &str| word.len() >= 3 && word.chars().all(char::is_alphabetic);
    cross_graph::lexical::Segmenter::Letters.words(id).any(is_word).then_some(id)
}

/// The node that a user means by `id` at this end of an event.
///
/// An unknown id is an [`Error::NotFound`](cross_common::Error::NotFound) that names the nearest known one.
pub fn find_node(graph: &Graph, id: &str, end: End) -> Result<NodeId> {
    lookup(graph, id, end).ok_or_else(|| {
        let names = graph.nodes().parts().0.iter().map(|name| name.strip_prefix(end.prefix()).unwrap_or(name));
        match nearest(id, names) {
            Some(name) => not_found!("there is no node {}; the nearest is {}", quote(id), quote(name)),
            None => not_found!("there is no node {}", quote(id)),
        }
    })
}

/// As [`find_node`], without the search for the nearest id.
pub fn lookup(graph: &Graph, id: &str, end: End) -> Option<NodeId> {
    lookup_as_written(graph, id, end).or_else(|| lookup_as_written(graph, &clean(id.trim()).ok()?, end))
}

/// The node of exactly this id, or of the one that our own CSV files write like this.
pub(crate) fn lookup_as_written(graph: &Graph, id: &str, end: End) -> Option<NodeId> {
    let nodes = graph.nodes();
    let find = |name: &str| nodes.find(name).or_else(|| nodes.find(&[end.prefix(), name].concat()));
    find(id).or_else(|| find(&formula::restore(id)))
}

/// Whether the cell is what a spreadsheet, a database or a data frame writes where a value is missing.
#[rustfmt::skip]
pub(crate) fn is_missing(cell: &str) -> bool {
    matches!(
        cell,
        "NULL" | "null" | "(null)" | "\\N" | "None" | "undefined" | "NaN" | "nan" | "NaT" | "<NA>" | "NA" | "N/A" | "n/a"
            | "-" | "#N/A" | "#REF!" | "#VALUE!" | "#NAME?" | "#DIV/0!" | "#NUM!" | "#NULL!"
            | "Null" | "<null>" | "<nil>" | "none" | "NONE" | "(none)" | "(blank)"
    )
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `12.0` and `12.000` are `12`: whole numbers gain decimals on their way through a data frame or a database.
pub(crate) fn without_zero_decimal(text: &str) -> &str {
    let whole = text.strip_suffix('0').and_then(|text| text.trim_end_matches('0').strip_suffix('.'));
    whole.filter(|whole| is_digits(whole.strip_prefix('-').unwrap_or(whole))).unwrap_or(text)
}

/// `1e+05` is `100000`, as R writes it. A number whose last digits were lost is refused, since it stands for many ids.
fn without_exponent(id: &str) -> Result<Cow<'_, str>> {
    let Some((digits, exponent)) = id.split_once("e+").or_else(|| id.split_once("E+")) else { return Ok(id.into()) };
    let digits = digits.replacen('.', "", 1);
    let Some(exponent) = exponent.parse::<usize>().ok().filter(|_| is_digits(&digits)) else { return Ok(id.into()) };
    // A spreadsheet writes a capital E, and only the digits that it shows.
    let is_cut = id.contains('E') && digits.len() <= exponent;
    match id.parse::<Time>().ok().map(Time::whole) {
        Some(None) => Ok(id.into()),
        Some(Some(number)) if number < EXACT_FLOATS && !is_cut => Ok(number.to_string().into()),
        _ => bail!("the id {} is a long number that was rounded: export that column again, as text", quote(id)),
    }
}

/// Composes accents and makes no-break spaces plain, so that text that looks the same is the same.
pub(crate) fn normalized(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || !text.contains('\u{a0}') && is_nfc_quick(text.chars()) == IsNormalized::Yes {
        return text.into();
    }
    text.nfc().map(|letter| if letter == '\u{a0}' { ' ' } else { letter }).collect()
}

/// An id in plain lower case and without a full stop at its end, if that changes it.
pub(crate) fn folded(id: &str) -> Option<String> {
    let is_folded = id.is_ascii() && !id.ends_with('.') && !id.bytes().any(|byte| byte.is_ascii_uppercase());
    let folded = || String::from_iter(id.trim_end_matches('.').nfkc().flat_map(char::to_lowercase));
    (!is_folded).then(folded).filter(|folded| folded != id)
}

/// Whether a cell is one id that [`clean`] would leave as it is. Most are, and this takes one look at each byte.
#[inline]
pub(crate) fn is_plain(cell: &str) -> bool {
    const CAPITAL: u8 = 1;
    const AT: u8 = 2;
    const OTHER: u8 = 4;
    const CLASSES: [u8; 256] = {
        let mut classes = [OTHER; 256];
        let mut byte = 0;
        while byte < 128 {
            classes[byte as usize] = match byte {
                b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' | b'.' | b'/' => 0,
                b'A'..=b'Z' => CAPITAL,
                b'@' => AT,
                _ => OTHER,
            };
            byte += 1u8;
        }
        classes
    };
    let found = cell.bytes().fold(0, |found, byte| found | CLASSES[usize::from(byte)]);
    found < CAPITAL | AT
        && (1..=MAX_ID_BYTES).contains(&cell.len())
        && !is_missing(cell)
        && without_zero_decimal(cell).len() == cell.len()
}

/// Gives the spellings of one id the same form.
pub(crate) fn clean(id: &str) -> Result<Cow<'_, str>> {
    if is_plain(id) {
        return Ok(id.into());
    }
    ensure!(!id.is_empty(), "an id is empty");
    ensure!(id.len() <= MAX_ID_BYTES, "the id {} is longer than the limit of {MAX_ID_BYTES} bytes", quote(id));
    // Exchange's own addresses start with `/o=`, and it writes them in any letter case.
    let is_exchanges = id.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("/o="));
    match if is_exchanges { Some(id.into()) } else { mail::address(id) } {
        Some(address) => Ok(normalized(&address).chars().flat_map(char::to_lowercase).collect()),
        None if id.is_ascii() => without_exponent(without_zero_decimal(id)),
        None => Ok(normalized(id)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_id_with_a_word_is_readable() {
        for id in ["ann@example.org", "Angela Merkel", "user_7", "東京"] {
            assert_eq!([readable_id(id), readable_id(&format!("item:{id}"))], [Some(id); 2]);
        }
        for name in ["1042", "user:1042", "u7", "B000CD3QY2", "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"] {
            assert_eq!(readable_id(name), None);
        }
    }
}
