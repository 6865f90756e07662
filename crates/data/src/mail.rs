//! Mail addresses, alone and in lists.

use std::borrow::Cow;

use anyhow::Result;
use cross_common::{invalid_argument, quote};
use mail_parser::{Addr, HeaderValue, parsers::MessageStream};

/// One entry between the commas of an address list.
enum Entry {
    Address { address: String, has_name: bool },
    Name(String),
}

/// Whether the text is an address and nothing else.
pub(crate) fn is_bare_address(text: &str) -> bool {
    let is_syntax =
        |byte| matches!(byte, 0..=b' ' | b',' | b';' | b':' | b'|' | b'"' | b'<' | b'>' | b'(' | b'[' | b']');
    let Some((mailbox, host)) = text.split_once('@') else { return false };
    let is_host = host.contains('.') && !host.bytes().any(|byte| matches!(byte, b'@' | b'/' | b'\''));
    is_host && !mailbox.is_empty() && !text.bytes().any(is_syntax)
}

fn entry(parsed: Addr) -> Option<Entry> {
    // Outlook puts single quotes or square brackets around an address, and others write one where its name belongs.
    let unwrapped = |text: &str| match text.strip_suffix(['\'', ']']) {
        Some(inner) => inner.trim_start_matches(['\'', '[']).to_owned(),
        None => text.to_owned(),
    };
    let text = parsed.address.as_deref().or(parsed.name.as_deref())?;
    let address = unwrapped(text.strip_prefix("mailto:").unwrap_or(text));
    match is_bare_address(&address) {
        true => Some(Entry::Address { address, has_name: parsed.address.is_some() && parsed.name.is_some() }),
        false => (!text.contains('@')).then(|| Entry::Name(text.to_owned())),
    }
}

/// The entries of a list as a mail's header has it; `None` if anything with an `@` in it is no address.
fn parse(list: &str) -> Option<Vec<Entry>> {
    let line = list.replace(['\r', '\n', '\u{a0}'], " ") + "\n";
    let HeaderValue::Address(parsed) = MessageStream::new(line.as_bytes()).parse_address() else { return None };
    parsed.into_list().into_iter().map(entry).collect()
}

/// The address of one person, in any of its spellings, such as `Lee, Ann <ann@example.org>`.
pub(crate) fn address(text: &str) -> Option<Cow<'_, str>> {
    if is_bare_address(text) {
        return Some(text.into());
    }
    let mut entries = text.contains('@').then(|| parse(text))??;
    let Entry::Address { address, has_name } = entries.pop()? else { return None };
    entries.iter().all(|entry| has_name && matches!(entry, Entry::Name(_))).then_some(address.into())
}

/// Cuts a cell at the semicolons, bars and line breaks that are not inside quotes or brackets.
fn cut(cell: &str) -> Vec<&str> {
    let mut closing = None;
    let is_cut = |letter: char| {
        closing = match (closing, letter) {
            (Some(wanted), _) => Some(wanted).filter(|&wanted| wanted != letter),
            (None, '"') => Some('"'),
            (None, '<') => Some('>'),
            (None, '(') => Some(')'),
            (None, _) => None,
        };
        closing.is_none() && matches!(letter, ';' | '|' | '\n')
    };
    cell.split(is_cut).map(str::trim).filter(|part| !part.is_empty()).collect()
}

/// The people in a cell: each one's address, or the name of one who has none. `None` unless it is a list of addresses.
///
/// `commas_split` says whether every comma outside quotes stands between two people, if the user has said so.
pub(crate) fn recipients(cell: &str, commas_split: Option<bool>) -> Result<Option<Vec<String>>> {
    if !cell.contains('@') {
        return Ok(None);
    }
    // A header's long line goes on after a line break and a space.
    let unfolded = cell.replace("\n ", " ").replace("\n\t", " ");
    let mut people = Vec::new();
    let mut has_address = false;
    for part in cut(&unfolded) {
        let words = part.split([',', ' ']).filter(|word| !word.is_empty());
        let entries = if words.clone().all(is_bare_address) {
            Some(words.map(|word| Entry::Address { address: word.to_owned(), has_name: false }).collect())
        } else if part.contains('@') || part.ends_with(':') || commas_split == Some(true) {
            parse(part)
        } else {
            Some(vec![Entry::Name(part.to_owned())])
        };
        let Some(entries) = entries else { return Ok(None) };
        has_address |= entries.iter().any(|entry| matches!(entry, Entry::Address { .. }));
        people.extend(people_of(&entries, commas_split).ok_or_else(|| {
            invalid_argument!(
                "in {} a comma could stand between two people or inside a name: \
                 say what stands between people with --split ',' or --split ';'",
                quote(cell)
            )
        })?);
    }
    Ok(has_address.then_some(people))
}

/// `None` if a comma can be read in two ways. One word before a name is a surname, as Outlook writes it.
fn people_of(entries: &[Entry], commas_split: Option<bool>) -> Option<Vec<String>> {
    let mut people = Vec::new();
    let mut surname = String::new();
    for (index, entry) in entries.iter().enumerate() {
        let goes_on = matches!(entries.get(index + 1), Some(Entry::Name(_) | Entry::Address { has_name: true, .. }));
        match (entry, commas_split) {
            (Entry::Address { address, .. }, _) => {
                surname.clear();
                people.push(address.clone());
            }
            (Entry::Name(name), Some(true)) => people.push(name.clone()),
            (Entry::Name(name), None) if !surname.is_empty() || goes_on && name.contains(' ') => return None,
            (Entry::Name(name), _) if goes_on => surname += &format!("{name}, "),
            (Entry::Name(name), _) => people.push(std::mem::take(&mut surname) + name),
        }
    }
    Some(people)
}
