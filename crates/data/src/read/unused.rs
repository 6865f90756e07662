//! Tells the user which columns play no part, and which of those look like a type or a feature.

use cross_common::quote;
use rustc_hash::FxHashSet;

use super::numerals::Numeral;
use crate::{columns, ids, table::Table, time};

const MAX_LISTED: usize = 20;
/// Words in the name of a column that says what kind of event a row is.
const TYPES: &str = "type action event relation predicate kind behavior behaviour activity interaction verb";
/// Words in the name of a column that identifies or dates something, or holds the dataset's own split.
const NO_FEATURES: &str = "no nr number index unnamed key uuid url time date timestamp period split";
/// Words in the name of a column of categories.
const CATEGORIES: &str = "category country region city brand genre channel department colour color segment";

/// The note that lists a table's unused columns, if it has any. `likely` are the options that would use some.
pub(super) fn note(table: &Table, unused: &[usize], options: &str, likely: &[String]) -> Option<String> {
    let name = |&column: &usize| {
        Some(table.columns[column].clone()).filter(|name| !name.is_empty()).unwrap_or_else(|| table.name_of(column))
    };
    let mut names = Vec::from_iter(unused.iter().take(MAX_LISTED).map(name));
    names.dedup();
    let hint = format!("; if they were known at the time, try {}", likely.join(" "));
    let hint = if likely.is_empty() { "" } else { &hint };
    (!names.is_empty()).then(|| format!("{}: columns not used: {} (see {options}){hint}", table.name, names.join(", ")))
}

/// The options that would make a type and features of the likely ones among a table of events' unused columns.
pub(super) fn likely_of_events(table: &Table, unused: &[usize], has_type: bool) -> Vec<String> {
    let is_type = |&column: &usize| {
        columns::words(&table.columns[column]).last().is_some_and(|word| columns::is_among(word, TYPES))
    };
    let event_type =
        unused.iter().copied().find(|column| !has_type && is_type(column) && !is_id(&table.columns[*column]));
    let others = Vec::from_iter(unused.iter().copied().filter(|&column| Some(column) != event_type));
    event_type
        .map(|column| option(table, "type", column))
        .into_iter()
        .chain(likely(table, &others, "feature"))
        .collect()
}

/// The option of this keyword for each of these columns that seems to hold amounts or a few categories.
pub(super) fn likely(table: &Table, unused: &[usize], keyword: &str) -> Vec<String> {
    let is_likely = |&&column: &&usize| {
        let name = &table.columns[column];
        let cells = Vec::from_iter(table.examples(column).filter(|cell| !ids::is_missing(cell)));
        let numbers = cells.iter().filter(|cell| Numeral::parse(cell).is_some_and(|number| !number.is_padded)).count();
        let are_few = columns::has_word(name, CATEGORIES) || 2 * FxHashSet::from_iter(&cells).len() <= cells.len();
        let are_names = numbers == 0 && are_few && cells.iter().all(|cell| cell.len() <= 40 && !time::is_time(cell));
        let is_named = !name.is_empty() && !is_id(name) && !columns::has_word(name, NO_FEATURES);
        is_named && !cells.is_empty() && (numbers == cells.len() || are_names)
    };
    unused.iter().take(MAX_LISTED).filter(is_likely).map(|&column| option(table, keyword, column)).collect()
}

fn is_id(name: &str) -> bool {
    columns::key(name) != columns::words(name).concat()
}

fn option(table: &Table, keyword: &str, column: usize) -> String {
    let name = table.name_of(column);
    let is_word = name.chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter));
    format!("`{keyword}={}`", if is_word { name } else { quote(&name) })
}
