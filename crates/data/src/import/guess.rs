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

/// A bare list of timed edges, as SNAP publishes them: two ids and something that can only be a time.
fn is_edge_list(table: &Table) -> bool {
    let holds_times = |column| table.examples(column).next().is_some_and(time::is_calendar_time);
    !table.has_header && table.columns.len() == 3 && !holds_times(0) && !holds_times(1) && holds_times(2)
}

/// The source and the destination. Names that belong together win over stray ones: beside `user` and `item`, a column
/// `source` is something else.
pub(crate) fn ends(table: &Table) -> [Option<usize>; 2] {
    if is_edge_list(table) {
        return [Some(0), Some(1)];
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
    if is_edge_list(table) {
        return Some(vec![2]);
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
