//! Several destinations in one cell.

use anyhow::Result;

use crate::{
    error::{quote, wrong_call},
    ids::address,
    table::LIST_SEPARATOR,
};

/// The ids in a cell. Unless `split` says how, only lists that can be nothing else are split: those of JSON and
/// Parquet, those of mail addresses, and names between semicolons in a column of recipients.
pub(super) fn split<'a>(cell: &'a str, split: Option<&str>, of_recipients: bool) -> Result<Vec<&'a str>> {
    let mut ids: Vec<&str> = match split {
        _ if cell.contains(LIST_SEPARATOR) => cell.split(LIST_SEPARATOR).collect(),
        Some("") => vec![cell],
        Some(between) => unbracketed(cell).split(between).map(unquoted).collect(),
        None if !cell.contains([',', ';', '|', '[']) => vec![cell],
        None => match addresses(cell) {
            Some(addresses) => addresses,
            None if cell.starts_with("['") || cell.starts_with("[\"") => {
                unbracketed(cell).split(',').map(unquoted).collect()
            }
            None if cell == "[]" => Vec::new(),
            None if of_recipients && cell.contains(';') => cell.split(';').collect(),
            None => match cell.chars().find(|&mark| matches!(mark, ';' | '|') || of_recipients && mark == ',') {
                None => vec![cell],
                Some(mark) => {
                    return Err(wrong_call!(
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

/// A list as Python prints it, without its brackets.
fn unbracketed(cell: &str) -> &str {
    cell.strip_prefix('[').and_then(|inside| inside.strip_suffix(']')).unwrap_or(cell)
}

fn unquoted(id: &str) -> &str {
    let id = id.trim();
    ['"', '\''].into_iter().find_map(|mark| id.strip_prefix(mark)?.strip_suffix(mark)).unwrap_or(id)
}

/// `None` unless the whole cell is mail addresses, with or without names such as `Lee, Ann <ann@example.org>`.
fn addresses(cell: &str) -> Option<Vec<&str>> {
    let (mut found, mut name_is_open) = (Vec::new(), false);
    for part in unbracketed(cell).split([',', ';', '|']).map(unquoted).filter(|part| !part.is_empty()) {
        match address(part) {
            Some(address) if !name_is_open || part.ends_with('>') => found.push(address),
            None if !name_is_open && !part.contains('@') => {}
            _ => return None,
        }
        name_is_open = !part.contains('@');
    }
    (!name_is_open && !found.is_empty()).then_some(found)
}
