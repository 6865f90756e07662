//! Several destinations in one cell.

use std::borrow::Cow;

use anyhow::{Result, bail};
use cross_common::{invalid_argument, quote};

use crate::{
    mail::{self, Person},
    table::LIST_SEPARATOR,
};

/// The ids in a cell. Unless `split` says how, only lists that can be nothing else are split: those of JSON, Arrow and
/// Python, those of mail addresses, and names between semicolons or on lines of their own in a column of recipients.
pub(crate) fn split<'a>(cell: &'a str, split: Option<&str>, are_recipients: bool) -> Result<Vec<Cow<'a, str>>> {
    let items = match split {
        _ if cell.contains(LIST_SEPARATOR) => return list_items(cell, split),
        Some("") => vec![cell],
        _ if are_recipients && mail::names_no_one(cell) => Vec::new(),
        _ => match printed_list(cell) {
            Some(items) => items,
            None => match mail_list(cell, split)? {
                Some(people) => return Ok(people.into_iter().map(|person| Cow::from(person.id)).collect()),
                None => plain_list(cell, split, are_recipients)?,
            },
        },
    };
    Ok(items.into_iter().map(str::trim).filter(|id| !id.is_empty()).map(Cow::from).collect())
}

/// The ids in a list of JSON or Arrow. An item may itself list mail addresses, as a whole `To` header does.
fn list_items<'a>(cell: &'a str, split: Option<&str>) -> Result<Vec<Cow<'a, str>>> {
    let mut ids = Vec::new();
    for item in cell.split(LIST_SEPARATOR).map(str::trim).filter(|item| !item.is_empty()) {
        let people = if item.matches('@').count() > 1 { mail_list(item, split)? } else { None };
        match people {
            Some(people) => ids.extend(people.into_iter().map(|person| Cow::from(person.id))),
            None => ids.push(item.into()),
        }
    }
    Ok(ids)
}

/// The people whose addresses a cell has, with the names that it shows for them.
pub(super) fn people(cell: &str, split: Option<&str>) -> Vec<Person> {
    let (items, commas_split) = match (printed_list(cell), split) {
        _ if cell.contains(LIST_SEPARATOR) => (cell.split(LIST_SEPARATOR).collect(), false),
        (Some(items), _) => (items, false),
        (None, None | Some("" | "," | ";")) => (vec![cell], split == Some(",")),
        (None, Some(between)) => (cell.split(between).collect(), false),
    };
    items.into_iter().filter_map(|item| mail::recipients(item, Some(commas_split)).ok()?).flatten().collect()
}

fn mail_list(cell: &str, split: Option<&str>) -> Result<Option<Vec<Person>>> {
    match split {
        None | Some("," | ";") => mail::recipients(cell, split.map(|between| between == ",")),
        Some(_) => Ok(None),
    }
}

fn plain_list<'a>(cell: &'a str, split: Option<&str>, are_recipients: bool) -> Result<Vec<&'a str>> {
    if let Some(between) = split {
        let inner = inside_brackets(cell).filter(|inner| inner.contains(between) && !inner.contains(['[', '{']));
        return Ok(inner.unwrap_or(cell).split(between).collect());
    }
    if are_recipients && cell.contains([';', '\n']) {
        return Ok(cell.split([';', '\n']).collect());
    }
    let is_list = are_recipients || inside_brackets(cell).is_some();
    if let Some(mark) = cell.chars().find(|&mark| matches!(mark, ';' | '|' | '\n') || is_list && mark == ',') {
        bail!(invalid_argument!(
            "{} could be one destination or several: say which with `split={mark:?}` or `split=none`",
            quote(cell)
        ));
    }
    Ok(vec![cell])
}

fn inside_brackets(cell: &str) -> Option<&str> {
    [('[', ']'), ('{', '}')].into_iter().find_map(|(open, close)| cell.strip_prefix(open)?.strip_suffix(close))
}

/// The items of a list of strings or numbers as Python or NumPy prints it, which is what pandas writes to a CSV file.
fn printed_list(cell: &str) -> Option<Vec<&str>> {
    let mut rest = inside_brackets(cell)?.trim();
    let mut items = Vec::new();
    while let Some(first) = rest.chars().next() {
        let (item, after) = match first {
            '"' | '\'' => rest[1..].split_once(first)?,
            _ => rest.split_at(rest.find([',', ' ', '\n']).unwrap_or(rest.len())),
        };
        let is_item = matches!(first, '"' | '\'') || item.parse::<f64>().is_ok() || matches!(item, "None" | "null");
        rest = after.trim_start_matches([',', ' ', '\n']);
        (is_item && (after.is_empty() || rest.len() < after.len())).then(|| items.push(item))?;
    }
    Some(items)
}
