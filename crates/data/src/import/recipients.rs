//! Several destinations in one cell.

use anyhow::Result;
use cross_common::{invalid_argument, quote};

use crate::{ids::address, table::LIST_SEPARATOR};

/// The ids in a cell. Unless `split` says how, only lists that can be nothing else are split: those of JSON,
/// Parquet and Python, those of mail addresses, and names between semicolons in a column of recipients.
pub(super) fn split<'a>(cell: &'a str, split: Option<&str>, of_recipients: bool) -> Result<Vec<&'a str>> {
    let mut ids: Vec<&str> = match split {
        _ if cell.contains(LIST_SEPARATOR) => cell.split(LIST_SEPARATOR).collect(),
        Some("") => vec![cell],
        Some(between) => printed_list(cell).unwrap_or_else(|| cell.split(between).collect()),
        None if !cell.contains([',', ';', '|', '[']) => vec![cell],
        None => match printed_list(cell).or_else(|| addresses(cell)) {
            Some(items) => items,
            None if of_recipients && cell.contains(';') => cell.split(';').collect(),
            None => match cell.chars().find(|&mark| matches!(mark, ';' | '|') || of_recipients && mark == ',') {
                None => vec![cell],
                Some(mark) => {
                    return Err(invalid_argument!(
                        "{} could be one destination or several: say which with --split '{mark}' or --split none",
                        quote(cell)
                    ));
                }
            },
        },
    };
    ids.iter_mut().for_each(|id| *id = id.trim());
    ids.retain(|id| !id.is_empty());
    Ok(ids)
}

/// The items of a list of strings or numbers as Python prints it, which is what pandas writes to a CSV file.
fn printed_list(cell: &str) -> Option<Vec<&str>> {
    let (mut rest, mut items) = (cell.strip_prefix('[')?.strip_suffix(']')?, Vec::new());
    while let Some(first) = rest.chars().next() {
        let (item, after) = match first {
            '"' | '\'' => rest[1..].split_once(first)?,
            _ => rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len())),
        };
        items.push(item);
        rest = if after.is_empty() { after } else { after.strip_prefix(',')?.trim_start() };
    }
    Some(items)
}

/// `None` unless the whole cell is mail addresses, with or without names such as `Lee, Ann <ann@example.org>`.
fn addresses(cell: &str) -> Option<Vec<&str>> {
    let (mut found, mut name_is_open) = (Vec::new(), false);
    for part in cell.split([',', ';', '|']).map(str::trim).filter(|part| !part.is_empty()) {
        match address(part) {
            Some(address) if !name_is_open || part.ends_with('>') => found.push(address),
            None if !name_is_open && !part.contains('@') => {}
            _ => return None,
        }
        name_is_open = !part.contains('@');
    }
    (!name_is_open && !found.is_empty()).then_some(found)
}
