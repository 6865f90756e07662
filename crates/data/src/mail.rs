//! Mail addresses, alone and in lists, in a table's cells and in a message's headers.

use std::borrow::Cow;

use anyhow::Result;
use cross_common::{invalid_argument, quote};
use mail_parser::{Addr, HeaderValue, parsers::MessageStream};

use crate::columns;

/// What stands in a list that names no one, as [`columns::key`] writes it.
const NO_ONE: &str = "undisclosedrecipient unlistedrecipient recipientlist recipientsnotspecified";

/// A sender or a recipient.
#[derive(Debug)]
pub(crate) struct Person {
    /// The address, or the name of one who has none.
    pub id: String,
    /// The name that is shown beside the address.
    pub name: Option<String>,
}

/// One entry between the commas of an address list.
enum Entry {
    Address { address: String, name: Option<String> },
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

/// `None` for what has an `@` and is no address, unless it `is_header`, where even `root` or `ann@localhost` is one.
fn entry(parsed: Addr, is_header: bool) -> Option<Entry> {
    // Outlook puts single quotes or square brackets around an address, and others write one where its name belongs.
    let unwrapped = |text: &str| match text.strip_suffix(['\'', ']']) {
        Some(inner) if is_bare_address(inner.trim_start_matches(['\'', '['])) => {
            inner.trim_start_matches(['\'', '[']).to_owned()
        }
        _ => text.to_owned(),
    };
    let text = parsed.address.as_deref().or(parsed.name.as_deref())?;
    let address = unwrapped(text.strip_prefix("mailto:").unwrap_or(text));
    // A mailbox keeps its quotes only if it needs them, as `"a b"@example.org` does.
    let quoted = address.strip_prefix('"').and_then(|rest| rest.rsplit_once("\"@"));
    let is_quoted = quoted.is_some_and(|(_, host)| is_bare_address(&format!("a@{host}")));
    let unquoted = quoted.map(|(mailbox, host)| format!("{mailbox}@{host}")).filter(|plain| is_bare_address(plain));
    let address = unquoted.unwrap_or(address);
    match is_quoted || is_bare_address(&address) || is_header && parsed.address.is_some() {
        true => Some(Entry::Address { address, name: parsed.address.as_ref().and(parsed.name).map(Cow::into_owned) }),
        false => (is_header || !text.contains('@')).then(|| Entry::Name(text.to_owned())),
    }
}

/// Mends the brackets and quotes that are never closed, and would swallow the addresses after them. A bracket ends with
/// its entry or before an address, and a quote is dropped.
fn balanced(text: &str) -> String {
    let mut open = Vec::new();
    let mut is_escaped = false;
    for (at, byte) in text.bytes().enumerate() {
        match (open.last().map(|&start| text.as_bytes()[start]), byte) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), b'\\') => is_escaped = true,
            (Some(b'"'), b'"') | (Some(b'('), b')') | (Some(b'<'), b'>') => _ = open.pop(),
            (Some(b'"'), _) | (Some(b'('), b'"' | b'<') => {}
            (_, b'"' | b'(' | b'<') => open.push(at),
            _ => {}
        }
    }
    let mut mended = text[..open.first().copied().unwrap_or(text.len())].to_owned();
    for (index, &at) in open.iter().enumerate() {
        let rest = &text[at + 1..open.get(index + 1).copied().unwrap_or(text.len())];
        let (inner, after) = rest.split_at(rest.find([',', ';', '<', '(', '\n']).unwrap_or(rest.len()));
        match text.as_bytes()[at] {
            b'<' => mended.extend(["<", inner, ">", after]),
            b'(' if !inner.contains('@') => mended.extend(["(", inner, ")", after]),
            _ => mended.extend([" ", rest]),
        }
    }
    mended
}

/// The entries of a list as a mail's header has it; `None` if any is not [one](entry).
fn parse(list: &str, is_header: bool) -> Option<Vec<Entry>> {
    let mut line = balanced(list).replace(['\r', '\n', '\u{a0}'], " ");
    if line.contains("\"@") {
        // The parser takes a quoted mailbox for a name, except between angle brackets.
        let bracketed = |piece: &str| {
            let word = piece.trim_end_matches([' ', ',', ';']);
            match word.starts_with('"') && word.rsplit('"').next().is_some_and(|host| host.starts_with('@')) {
                true => format!("<{word}>{}", &piece[word.len()..]),
                false => piece.to_owned(),
            }
        };
        line = pieces(&line, &[' ', ',', ';']).map(bracketed).collect();
    }
    if line.contains('(') {
        let is_comment = |part: &str| cut(part, &[' ', ',', ';']).iter().all(|word| word.starts_with('('));
        line = pieces(&line, &[',', ';', ':']).map(|part| if is_comment(part) { "," } else { part }).collect();
    }
    line.push('\n');
    let HeaderValue::Address(parsed) = MessageStream::new(line.as_bytes()).parse_address() else { return None };
    parsed.into_list().into_iter().map(|parsed| entry(parsed, is_header)).collect()
}

/// The address of one person, in any of its spellings, such as `Lee, Ann <ann@example.org>`.
pub(crate) fn address(text: &str) -> Option<Cow<'_, str>> {
    if is_bare_address(text) {
        return Some(text.into());
    }
    let mut entries = text.contains('@').then(|| parse(text, false))??;
    let Entry::Address { address, name } = entries.pop()? else { return None };
    entries.iter().all(|entry| name.is_some() && matches!(entry, Entry::Name(_))).then_some(address.into())
}

/// A text in pieces that each end with one of `marks`, other than those inside quotes or brackets.
fn pieces<'a>(text: &'a str, marks: &[char]) -> impl Iterator<Item = &'a str> {
    let mut closing = None;
    text.split_inclusive(move |letter: char| {
        closing = match (closing, letter) {
            (Some(wanted), _) => Some(wanted).filter(|&wanted| wanted != letter),
            (None, '"') => Some('"'),
            (None, '<') => Some('>'),
            (None, '(') => Some(')'),
            (None, _) => None,
        };
        closing.is_none() && marks.contains(&letter)
    })
}

/// What stands between those of `marks` that are not inside quotes or brackets.
pub(crate) fn cut<'a>(text: &'a str, marks: &[char]) -> Vec<&'a str> {
    pieces(text, marks).map(|part| part.trim_end_matches(marks).trim()).filter(|part| !part.is_empty()).collect()
}

fn is_no_one(text: &str) -> bool {
    let text = text.trim_start_matches(['"', '<', '(', '\'']);
    let key = || columns::key(text);
    text.starts_with(['u', 'U', 'r', 'R']) && NO_ONE.split(' ').any(|start| key().starts_with(start))
}

/// Whether a list of recipients only says that they are hidden, as the empty group `undisclosed-recipients:;` does.
pub(crate) fn names_no_one(list: &str) -> bool {
    !list.contains('@') && (list.ends_with(":;") || is_no_one(list))
}

/// The people in a cell. `None` unless it is a list of addresses.
///
/// `commas_split` says whether every comma outside quotes stands between two people, if the user has said so.
pub(crate) fn recipients(cell: &str, commas_split: Option<bool>) -> Result<Option<Vec<Person>>> {
    if !cell.contains('@') {
        return Ok(None);
    }
    // A header's long line goes on after a line break and a space.
    let unfolded = balanced(cell).replace("\n ", " ").replace("\n\t", " ");
    let mut people = Vec::new();
    let mut has_address = false;
    for part in cut(&unfolded, &[';', '|', '\n']) {
        let words = part.split([',', ' ']).filter(|word| !word.is_empty());
        let entries = if words.clone().all(is_bare_address) {
            Some(words.map(|word| Entry::Address { address: word.to_owned(), name: None }).collect())
        } else if part.contains('@') {
            parse(part, false)
        } else if part.ends_with(':') || part.starts_with('(') && part.ends_with(')') {
            Some(Vec::new())
        } else if commas_split == Some(true) {
            parse(part, false)
        } else {
            Some(vec![Entry::Name(part.to_owned())])
        };
        let Some(entries) = entries else { return Ok(None) };
        has_address |= entries.iter().any(|entry| matches!(entry, Entry::Address { .. }));
        let commas = match commas_split {
            Some(true) => Commas::BetweenPeople,
            Some(false) => Commas::InsideNames,
            None => Commas::Unknown,
        };
        people.extend(people_of(&entries, commas).ok_or_else(|| {
            invalid_argument!(
                "in {} a comma could stand between two people or inside a name: \
                 say what stands between people with `split=','` or `split=';'`",
                quote(cell)
            )
        })?);
    }
    Ok(has_address.then_some(people))
}

/// The people in a message's header. It always has a reading, since the mail went out as it is written.
pub(crate) fn in_header(header: &str) -> Vec<Person> {
    let entries = parse(&unmasked(&balanced(header)), true).unwrap_or_default();
    people_of(&entries, Commas::AsInMail).unwrap_or_default()
}

/// Pipermail writes `ann at example.org (Ann)`, with the word for `at` in the list's language.
fn unmasked(header: &str) -> Cow<'_, str> {
    let is_host = |host: &str| {
        host.rsplit_once('.')
            .is_some_and(|(_, top)| top.bytes().all(|byte| byte.is_ascii_alphabetic()) && top.len() > 1)
    };
    let has_address = header.contains('@');
    let in_entry = |entry: &str| {
        let start = entry.rfind('<').map_or(0, |bracket| bracket + 1);
        let end = entry[start..].find(['>', '(', ',']).map_or(entry.len(), |length| start + length);
        // Without brackets or a comment, the same words may be a name, such as `Sales at Example.com`.
        let is_name =
            |host: &str| start == 0 && !entry.contains('(') && (has_address || host.contains(char::is_uppercase));
        match Vec::from_iter(entry[start..end].split_whitespace())[..] {
            [mailbox, at, host]
                if at.len() <= 4 && is_host(host) && !is_name(host) && !entry[start..end].contains(['@', '"']) =>
            {
                format!("{}{mailbox}@{host} {}", &entry[..start], &entry[end..])
            }
            _ => entry.to_owned(),
        }
    };
    pieces(header, &[',']).map(in_entry).collect()
}

/// What a comma outside quotes does.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Commas {
    BetweenPeople,
    InsideNames,
    /// Between a name without an address and one with, it ends a surname, as Outlook writes it. Otherwise it stands
    /// between people.
    AsInMail,
    /// As in mail, but a name of several words before another name is in doubt.
    Unknown,
}

/// `None` if a comma can be read in two ways.
fn people_of(entries: &[Entry], commas: Commas) -> Option<Vec<Person>> {
    let mut people = Vec::new();
    let mut surname = String::new();
    for (index, entry) in entries.iter().enumerate() {
        let before_address = matches!(entries.get(index + 1), Some(Entry::Address { name: Some(_), .. }));
        let goes_on = before_address || matches!(entries.get(index + 1), Some(Entry::Name(_)));
        match (entry, commas) {
            (Entry::Address { address, name }, _) => {
                let surname = std::mem::take(&mut surname);
                people.push(Person { id: address.clone(), name: name.as_ref().map(|name| surname + name) });
            }
            (Entry::Name(name), Commas::Unknown) if !surname.is_empty() || goes_on && name.contains(' ') => {
                return None;
            }
            (Entry::Name(name), Commas::AsInMail) if before_address => surname = format!("{name}, "),
            (Entry::Name(name), Commas::InsideNames | Commas::Unknown) if goes_on => surname += &format!("{name}, "),
            (Entry::Name(name), _) => people.push(Person { id: std::mem::take(&mut surname) + name, name: None }),
        }
    }
    people.retain(|person| !is_no_one(&person.id));
    Some(people)
}

/// A display name as a node's text, unless it only repeats an address or could not be decoded.
pub(crate) fn shown_name(name: &str) -> Option<String> {
    let words = name.trim().trim_matches(['\'', '"']).split_whitespace().filter(|word| !word.contains('@'));
    let name = Vec::from_iter(words).join(" ");
    (name.contains(char::is_alphabetic) && !name.contains('\u{fffd}') && !name.contains("=?")).then_some(name)
}
