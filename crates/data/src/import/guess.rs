//! Finds the columns that the user did not name.

use crate::{
    columns::{self, EXACT_TIMES, FAMILIES, LOOSE_TIMES},
    table::Table,
    time,
};

/// The candidate, if there is just one. Among several, the user chooses.
pub(crate) fn only<T>(candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let mut candidates = candidates.into_iter();
    candidates.next().filter(|_| candidates.next().is_none())
}

/// A table without a header whose columns can be told from their values.
#[derive(PartialEq, Eq)]
pub(crate) enum Bare {
    /// Source, destination and time, as SNAP publishes them.
    Edges,
    /// Head, relation, tail and time, as temporal knowledge graphs are published.
    Facts,
}

pub(crate) fn bare(table: &Table) -> Option<Bare> {
    let holds_times = |&column: &usize| table.examples(column).next().is_some_and(time::is_calendar_time);
    if table.has_header || only((0..table.columns.len()).filter(holds_times))? + 1 != table.columns.len() {
        return None;
    }
    let overlap = |a, b| table.examples(a).any(|cell| table.examples(b).any(|other| other == cell));
    let is_relation = || !overlap(1, 0) && !overlap(1, 2) && !table.examples(1).any(time::is_time);
    match table.columns.len() {
        3 => Some(Bare::Edges),
        4 if overlap(0, 2) && is_relation() => Some(Bare::Facts),
        _ => None,
    }
}

/// The source and the destination. Names that belong together win over stray ones: beside `user` and `item`, a column
/// `source` is something else.
pub(crate) fn ends(table: &Table) -> [Option<usize>; 2] {
    if bare(table).is_some() {
        return [Some(0), Some(table.columns.len() - 2)];
    }
    let mut found: Vec<[Vec<usize>; 2]> =
        FAMILIES.iter().map(|family| [table.among(family.sources), table.among(family.destinations)]).collect();
    let is_complete = |ends: &[Vec<usize>; 2]| ends.iter().all(|columns| !columns.is_empty());
    if found.iter().any(is_complete) {
        found.retain(is_complete);
    } else {
        // Without an object beside it, a subject is a text.
        found.iter_mut().for_each(|[sources, _]| sources.retain(|&at| columns::key(&table.columns[at]) != "subject"));
    }
    [0, 1].map(|end| only(found.iter().flat_map(|ends| ends[end].iter().copied())))
}

/// The time's column, or those of its date and its time of day.
pub(crate) fn time(table: &Table) -> Option<Vec<usize>> {
    if bare(table).is_some() {
        return Some(vec![table.columns.len() - 1]);
    }
    let (exact, loose) = (table.among(EXACT_TIMES), table.among(LOOSE_TIMES));
    let is_time_of_day =
        |column| table.examples(column).next().is_some_and(|cell| cell.contains(':') && !time::is_time(cell));
    match (exact.is_empty(), loose.as_slice()) {
        (true, &[date, time] | &[time, date]) if is_time_of_day(time) => Some(vec![date, time]),
        _ => only(if exact.is_empty() { loose } else { exact }.into_iter().map(|column| vec![column])),
    }
}

/// The columns in a list of text names, in the list's order.
pub(crate) fn texts(table: &Table, list: &str, taken: &[usize]) -> Vec<usize> {
    let named = |name| (0..table.columns.len()).filter(move |&column| columns::key(&table.columns[column]) == name);
    list.split_whitespace().flat_map(named).filter(|column| !taken.contains(column)).collect()
}
