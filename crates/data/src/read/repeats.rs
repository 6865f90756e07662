//! Decides which rows are the same event: those with one key, and equal ones in exports that overlap.

use std::hash::BuildHasher;

use anyhow::Result;
use cross_common::{invalid_argument, quote};
use cross_graph::{Event, EventStrings, NO_TEXT};
use rustc_hash::FxBuildHasher;

use super::request::Request;
use crate::{
    columns,
    keys::Keys,
    table::{Row, Table},
};

/// The most unused columns of a table by which its rows are told from those of others.
const MAX_COMPARED_COLUMNS: usize = 64;
/// What pandas, R and Spark call the column in which they number the rows of one file.
const ROW_NUMBERS: [&str; 7] = ["", "unnamed0", "index", "indexlevel0", "level0", "c0", "rownames"];

/// Where one table's events begin.
struct Part {
    first_event: usize,
    /// The index of the export that it belongs to.
    export: usize,
    /// The table and what its rows are called, as in `mail.csv, line`.
    location: String,
    /// The unused columns that are compared, with their names.
    compared: Vec<(usize, String)>,
    /// A hash of each of those cells, for each event.
    hashes: Vec<u32>,
}

/// The row that each event came from.
#[derive(Default)]
pub(super) struct Origins {
    parts: Vec<Part>,
    rows: Vec<u32>,
    pub keys: Keys,
}

/// A number's last zeros do not count, since formats write it differently.
fn hash(cell: &str) -> u32 {
    let is_padded = cell.ends_with('0') && cell.contains('.') && cell.parse::<f64>().is_ok();
    let hash = FxBuildHasher.hash_one(if is_padded { cell.trim_end_matches('0').trim_end_matches('.') } else { cell });
    ((hash >> 32) ^ hash) as u32
}

fn may_overlap(request: &Request) -> bool {
    request.events.len() > 1 && !request.keep_repeats
}

impl Origins {
    /// Starts on a table that has about this many rows.
    pub fn start(&mut self, request: &Request, table: &Table, export: usize, unused: &[usize], rows: usize) {
        let named = unused.iter().map(|&column| (column, table.columns[column].clone()));
        let compared = named.filter(|(_, name)| !ROW_NUMBERS.contains(&columns::key(name).as_str()));
        let count = if may_overlap(request) && !request.merge_repeats { MAX_COMPARED_COLUMNS } else { 0 };
        self.parts.push(Part {
            first_event: self.rows.len(),
            export,
            location: format!("{}, {}", table.name, table.unit()),
            compared: compared.take(count).collect(),
            hashes: Vec::new(),
        });
        self.rows.reserve(rows);
    }

    /// Takes note of the next event. Its key is empty if it has none.
    #[inline]
    pub fn push(&mut self, row: &Row, key: &str) {
        self.keys.set(self.rows.len(), key);
        self.rows.push(row.number.try_into().unwrap_or(u32::MAX));
        if let Some(Part { compared, hashes, .. }) = self.parts.last_mut() {
            hashes.extend(compared.iter().map(|&(column, _)| hash(row.get(column))));
        }
    }

    /// The index of an event's table, and the number of its row there.
    pub fn row(&self, event: usize) -> (usize, u32) {
        (self.parts.partition_point(|part| part.first_event <= event) - 1, self.rows[event])
    }

    /// An event's table and row, as an error names them.
    pub fn location(&self, event: usize) -> String {
        let (part, row) = self.row(event);
        format!("{} {row}", self.parts[part].location)
    }

    /// Whether each event counts: its row is not among the `bad` ones, and no later row has its key.
    pub fn counting(&self, bad: &[usize], notes: &mut Vec<String>) -> Vec<bool> {
        let mut counts = vec![true; self.rows.len()];
        bad.iter().for_each(|&event| counts[event] = false);
        notes.extend(drop_replaced(&self.keys, &mut counts, |event| self.row(event)));
        counts
    }

    /// Keeps each event as often as the export that has it most often does, and returns a note on the others. Events
    /// with keys all stay, and count as one more export.
    pub fn drop_repeats(
        &self,
        request: &Request,
        events: &[Event],
        rows: &EventStrings,
        is_kept: &mut [bool],
    ) -> Result<Option<String>> {
        if !may_overlap(request) {
            return Ok(None);
        }
        let export = |index: usize| match self.keys.id(index) {
            NO_TEXT => self.parts[self.row(index).0].export as u32,
            _ => u32::MAX,
        };
        let kept = (0..events.len()).filter(|&index| is_kept[index]);
        let mut sorted =
            Vec::from_iter(kept.map(|index| ((events[index], rows.id(index)), export(index), index as u32)));
        sorted.sort_unstable_by_key(|&((event, row), export, index)| {
            (event.time, event.source, event.destination, event.text, event.label, row, export, index)
        });
        let mut dropped = 0;
        for equal in sorted.chunk_by(|a, b| a.0 == b.0).filter(|equal| equal[0].1 != equal[equal.len() - 1].1) {
            let by_export = equal.chunk_by(|a, b| a.1 == b.1);
            let fullest = by_export.clone().max_by_key(|own| own.len()).unwrap_or_default();
            for own in by_export.filter(|own| own[0].1 != fullest[0].1 && own[0].1 != u32::MAX) {
                self.ensure_same([own, fullest].map(|own| own.iter().map(|event| event.2 as usize).collect()))?;
            }
            let keyed = equal.iter().filter(|event| event.1 == u32::MAX).count();
            let staying = fullest[..fullest.len() - keyed].iter();
            equal[..equal.len() - keyed].iter().for_each(|event| is_kept[event.2 as usize] = false);
            staying.for_each(|event| is_kept[event.2 as usize] = true);
            dropped += equal.len() - fullest.len();
        }
        let note = format!("events that are in several files, and count once: {dropped} (`keep_repeats` adds each)");
        Ok((dropped > 0).then_some(note))
    }

    /// The hash of an event's cell in the unused column with this key, if its table has one.
    fn cell(&self, event: usize, key: &str) -> Option<u32> {
        let Part { first_event, compared, hashes, .. } = &self.parts[self.row(event).0];
        let column = compared.iter().position(|(_, name)| columns::key(name) == key)?;
        Some(hashes[(event - first_event) * compared.len() + column])
    }

    /// Asks about the `dropped` events if an unused column tells one of them from all the equal ones that are `kept`.
    fn ensure_same(&self, [dropped, kept]: [Vec<usize>; 2]) -> Result<()> {
        for (_, name) in &self.parts[self.row(dropped[0]).0].compared {
            let key = columns::key(name);
            let Some(mut known) = kept.iter().map(|&event| self.cell(event, &key)).collect::<Option<Vec<_>>>() else {
                continue;
            };
            known.sort_unstable();
            let differs =
                |&&event: &&usize| self.cell(event, &key).is_some_and(|own| known.binary_search(&own).is_err());
            if let Some(&event) = dropped.iter().find(differs) {
                let [one, other] = [event.min(kept[0]), event.max(kept[0])].map(|event| self.location(event));
                return Err(invalid_argument!(
                    "{one} and {other} give equal events, and differ in the column {}. If they are two events, pass \
                     `keep_repeats`; if the files overlap and they are one, pass `merge_repeats`; and if a column \
                     identifies the rows, name it with `key`",
                    quote(name)
                ));
            }
        }
        Ok(())
    }
}

/// Drops the events that are not in the last kept row of their key, and returns a note on them.
pub(super) fn drop_replaced<R: PartialEq>(
    keys: &Keys,
    is_kept: &mut [bool],
    row: impl Fn(usize) -> R,
) -> Option<String> {
    let keyed = Vec::from_iter((0..keys.of.len()).filter(|&event| is_kept[event] && keys.id(event) != NO_TEXT));
    let mut last = vec![0; keys.names.texts().len()];
    keyed.iter().for_each(|&event| last[keys.id(event) as usize] = event);
    let replaced = Vec::from_iter(keyed.into_iter().filter(|&event| row(event) != row(last[keys.id(event) as usize])));
    replaced.iter().for_each(|&event| is_kept[event] = false);
    let key = quote(keys.get(*replaced.first()?));
    Some(format!("events that a later row with their key replaces: {}, such as those of {key}", replaced.len()))
}

/// Leaves only the events that are kept, and their keys and rows. Returns whether any was not.
pub(super) fn retain(events: &mut Vec<Event>, strings: [&mut EventStrings; 2], is_kept: &[bool]) -> bool {
    let drops_any = is_kept.contains(&false);
    if drops_any {
        let kept = (0..events.len()).filter(|&event| is_kept[event]);
        strings.into_iter().for_each(|strings| *strings = strings.select(kept.clone()));
        *events = kept.map(|event| events[event]).collect();
    }
    drops_any
}
