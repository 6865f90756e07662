//! Node ids as users write them.

use std::borrow::Cow;

use anyhow::{Result, bail, ensure};
use cross_common::{nearest, quote};
use cross_graph::{Graph, NodeId};
use unicode_normalization::UnicodeNormalization;

/// The longest id, in bytes.
pub const MAX_ID_BYTES: usize = 4096;

/// What spreadsheets and databases write where a value is missing.
const MISSING: [&str; 10] = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "NaN", "NULL", "N/A", "n/a", "\\N"];

/// One end of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Source,
    Destination,
}

impl End {
    pub fn name(self) -> &'static str {
        match self {
            End::Source => "source",
            End::Destination => "destination",
        }
    }

    /// What a node's name starts with in a graph with two kinds of node, whose ids may overlap.
    pub(crate) fn prefix(self) -> &'static str {
        match self {
            End::Source => "user:",
            End::Destination => "item:",
        }
    }
}

/// The node that a user means by `id` at this end of an event. An unknown id's error names the nearest known one.
pub fn find_node(graph: &Graph, id: &str, end: End) -> Result<NodeId> {
    let nodes = graph.nodes();
    let find = |name: &str| nodes.find(name).or_else(|| nodes.find(&format!("{}{name}", end.prefix())));
    if let Some(node) = find(id) {
        return Ok(node);
    }
    if let Some(node) = find(&clean(id.trim())?) {
        return Ok(node);
    }
    // Our own CSV puts an apostrophe before an id that looks like a formula.
    if let Some(node) = id.strip_prefix('\'').and_then(find) {
        return Ok(node);
    }
    let names = nodes.parts().0.iter().map(|name| name.strip_prefix(end.prefix()).unwrap_or(name));
    match nearest(id, names) {
        Some(name) => bail!("there is no node {}; the nearest is {}", quote(id), quote(name)),
        None => bail!("there is no node {}", quote(id)),
    }
}

/// `12.0` is `12`: a column of whole numbers turns into floats on its way through a data frame.
pub(crate) fn without_zero_decimal(text: &str) -> &str {
    let is_whole = |digits: &&str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    text.strip_suffix(".0").filter(is_whole).unwrap_or(text)
}

/// Gives the spellings of one id the same form.
pub(crate) fn clean(id: &str) -> Result<Cow<'_, str>> {
    ensure!(!id.is_empty(), "an id is empty");
    ensure!(id.len() <= MAX_ID_BYTES, "the id {} is longer than the limit of {MAX_ID_BYTES} bytes", quote(id));
    ensure!(!MISSING.contains(&id), "{} stands for a missing value, not for an id", quote(id));
    Ok(match address(id) {
        Some(address) => address.nfc().flat_map(char::to_lowercase).collect(),
        None if id.is_ascii() => without_zero_decimal(id).into(),
        None => id.nfc().map(|letter| if letter == '\u{a0}' { ' ' } else { letter }).collect(),
    })
}

/// The mail address in `ann@example.org` or `Ann Lee <ann@example.org>`.
pub(crate) fn address(text: &str) -> Option<&str> {
    let bare = text.strip_suffix('>').and_then(|text| text.rsplit_once('<')).map_or(text, |(_, inside)| inside);
    let (mailbox, host) = bare.split_once('@')?;
    let plain = !bare.contains(|letter: char| letter.is_whitespace() || ",;".contains(letter));
    (plain && !mailbox.is_empty() && host.contains('.') && !host.contains(['@', '/'])).then_some(bare)
}
