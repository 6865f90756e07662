//! What a table shows about its own columns.

use super::time_columns;
use crate::{
    columns::{
        self, DIRECTIONS, EVENT_TEXTS, EXACT_TIMES, LETTERS, LOOSE_TIMES, MAIL, ONE_KIND, ORDINALS, TWO_KINDS, VALUES,
    },
    mapping::Kinds,
    table::Table,
    time,
};

/// Pairs of columns are compared only in a table of up to this many.
const MAX_COMPARED_COLUMNS: usize = 300;

/// The candidate, if there is just one. Among several, the user chooses.
pub(crate) fn only<T>(candidates: impl IntoIterator<Item = T>) -> Option<T> {
    let mut candidates = candidates.into_iter();
    candidates.next().filter(|_| candidates.next().is_none())
}

/// A table without a header whose columns can be told from their values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bare {
    /// Source, destination and time, as SNAP publishes them.
    Edges,
    /// Head, relation, tail and time, as temporal knowledge graphs are published.
    Facts,
    /// Source, destination and perhaps a weight and a time, below KONECT's first line, which says the kinds of node.
    Konect(Kinds),
}

pub(super) fn bare(table: &Table) -> Option<Bare> {
    let width = table.columns.len();
    let format = table.comment.as_deref().and_then(|line| line.strip_prefix('%')?.split_whitespace().next());
    let holds_times = |&column: &usize| table.examples(column).next().is_some_and(time::is_calendar_time);
    let shared = |a, b| table.examples(a).filter(move |&cell| table.examples(b).any(|other| other == cell));
    let is_relation = || shared(1, 0).chain(shared(1, 2)).next().is_none() && !table.examples(1).any(time::is_time);
    match (format, width) {
        _ if table.has_header => None,
        (Some("bip"), 2..=4) => Some(Bare::Konect(Kinds::Two)),
        (Some("sym" | "asym"), 2..=4) => Some(Bare::Konect(Kinds::One)),
        _ if only((0..width).filter(holds_times))? + 1 != width => None,
        (_, 3) => Some(Bare::Edges),
        (_, 4) if shared(0, 2).next().is_some() && is_relation() => Some(Bare::Facts),
        _ => None,
    }
}

/// The source and the destination, where one of them may be given. The other is then a column that belongs with it.
pub(super) fn ends(table: &Table, given: [Option<usize>; 2]) -> Option<[usize; 2]> {
    let fits = |pair: &[usize; 2]| {
        pair[0] != pair[1] && given.iter().zip(pair).all(|(given, &found)| given.is_none_or(|given| given == found))
    };
    if let Some(bare) = bare(table) {
        return Some([0, if bare == Bare::Facts { 2 } else { 1 }]).filter(fits);
    }
    let product = |sources: Vec<usize>, destinations: Vec<usize>| -> Vec<[usize; 2]> {
        sources
            .iter()
            .flat_map(|&source| destinations.iter().map(move |&destination| [source, destination]))
            .filter(fits)
            .collect()
    };
    let in_family = |family: &columns::Family| product(table.among(family.sources), table.among(family.destinations));
    let all = || Vec::from_iter(0..table.columns.len().min(MAX_COMPARED_COLUMNS));
    let with_word =
        |list| all().into_iter().filter(|&column| columns::has_word(&table.columns[column], list)).collect();
    let by_stem = |family: &columns::Family, is_node: &dyn Fn(&str) -> bool| {
        let mut pairs = product(with_word(family.sources), with_word(family.destinations));
        pairs.retain(|&[source, destination]| {
            let stem = columns::shared_stem(&table.columns[source], &table.columns[destination], family);
            stem.is_some_and(|stem| is_node(&stem))
                && !table.examples(source).any(|cell| time::is_time(cell) && !time::is_number(cell))
        });
        pairs
    };

    let mut pairs: Vec<_> = ONE_KIND.iter().chain([&LETTERS]).flat_map(in_family).collect();
    if pairs.is_empty() {
        let is_measure =
            |stem: &str| [VALUES, LOOSE_TIMES, EXACT_TIMES].iter().any(|list| columns::has_word(stem, list));
        pairs = by_stem(&DIRECTIONS, &|stem| !is_measure(stem));
    }
    pairs.extend(in_family(&TWO_KINDS));
    if pairs.is_empty() {
        let is_half_given = given.iter().any(Option::is_some);
        let is_node = |stem: &str| {
            [TWO_KINDS.sources, TWO_KINDS.destinations, "node person"].iter().any(|list| columns::is_among(stem, list))
        };
        pairs = by_stem(&ORDINALS, &|stem| is_half_given || is_node(stem));
    }
    if pairs.is_empty() {
        // Names that do not belong together are a pair only if no other column could be meant.
        let named = |end: usize, list: fn(&columns::Family) -> &'static str| match given[end] {
            Some(column) => vec![column],
            None => columns::families()
                .flat_map(|family| table.among(list(family)))
                .filter(|&column| !columns::is_among(&table.columns[column], EVENT_TEXTS))
                .collect(),
        };
        let explained = [
            time(table).unwrap_or_default(),
            table.among(EVENT_TEXTS),
            table.among(VALUES),
            table.among(columns::COPIES),
        ]
        .concat();
        pairs = product(named(0, |family| family.sources), named(1, |family| family.destinations));
        pairs.retain(|pair| table.others(&[&explained, pair.as_slice()].concat()).is_empty());
    }
    // The columns that repeat a destination's name are further destinations.
    only(pairs.into_iter().filter(|&[_, to]| given[1].is_some() || table.with_repeats(to)[0] == to))
}

/// A destination with the columns that repeat its name, and with those of copies if it is a mail's recipient.
pub(super) fn with_copies(table: &Table, destination: usize) -> Vec<usize> {
    let is_recipient = columns::is_among(&table.columns[destination], MAIL.destinations);
    let copies = if is_recipient { table.among(columns::COPIES) } else { Vec::new() };
    [table.with_repeats(destination), copies].concat()
}

/// How many kinds of node these two columns stand for, if the table settles that.
pub(super) fn kinds(table: &Table, ends: [usize; 2]) -> Option<Kinds> {
    match bare(table) {
        Some(Bare::Konect(kinds)) => return Some(kinds),
        // Numbers may be equal by chance, as those of users and items are.
        Some(Bare::Facts) if !table.examples(0).any(time::is_number) => return Some(Kinds::One),
        _ => {}
    }
    let names = ends.map(|column| table.columns[column].as_str());
    let [source, destination] = names;
    let is_direction = |name: &&str| {
        let mut lists =
            ONE_KIND.iter().flat_map(|family| [family.sources, family.destinations]).chain([columns::COPIES, "u v"]);
        // With `ts` beside them, `u` and `i` are those of DyGLib and DTGB, which number all nodes together.
        lists.any(|list| columns::is_among(name, list)) || columns::is_among(name, "i") && !table.among("ts").is_empty()
    };
    let has_one_stem = |family| {
        columns::shared_stem(source, destination, family)
            .or(columns::shared_stem(destination, source, family))
            .is_some()
    };
    let [is_thing, other_is_thing] = names.map(|name| columns::is_among(name, TWO_KINDS.destinations));
    if is_thing != other_is_thing {
        Some(Kinds::Two)
    } else {
        let is_one = table.has_header
            && (names.iter().all(is_direction) || has_one_stem(&DIRECTIONS) || has_one_stem(&ORDINALS));
        is_one.then_some(Kinds::One)
    }
}

/// The columns of the time.
pub(super) fn time(table: &Table) -> Option<Vec<usize>> {
    match bare(table) {
        Some(Bare::Konect(_)) => (table.columns.len() == 4).then(|| vec![3]),
        Some(_) => Some(vec![table.columns.len() - 1]),
        None => time_columns::find(table),
    }
}

/// Whether a column of text may have been written after its event, as a ticket's comments are.
pub(super) fn is_later_remark(table: &Table, column: usize, texts: &[usize]) -> bool {
    let is_remark = |column: usize| columns::is_among(&table.columns[column], columns::REMARKS);
    let comes_first = |other: usize| {
        let name = &table.columns[other];
        texts.contains(&other)
            || columns::has_word(name, columns::ACCOUNTS)
            || columns::has_word(name, columns::CLOSINGS)
    };
    is_remark(column)
        && (table.with_repeats(column).len() > 1
            || (0..table.columns.len()).any(|other| !is_remark(other) && comes_first(other)))
}

/// The columns in a list of text names, in the list's order.
pub(super) fn texts(table: &Table, list: &str, taken: &[usize]) -> Vec<usize> {
    let keys: Vec<String> = table.columns.iter().map(|name| columns::key(name)).collect();
    let named = |name| keys.iter().enumerate().filter(move |(_, key)| *key == name).map(|(column, _)| column);
    list.split_whitespace().flat_map(named).filter(|column| !taken.contains(column)).collect()
}
