//! Opens the tables of events and finds their columns.
//!
//! The files of one export may differ: JSON has a key only where some row uses it, and columns come and go over the
//! years. So a file that lacks a column of the others is read last, as if that column were empty.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use cross_common::{Error, invalid_argument};

use super::{event_columns::EventColumns, exported, guess, nodes::NodeColumns, request::Request};
use crate::{
    columns::{self, EVENT_TEXTS},
    mapping::Mapping,
    table::{Source, Table},
    time,
};

/// A table of events that is ready to be read.
pub(super) struct EventTable<'a> {
    pub table: Table<'static>,
    pub columns: EventColumns,
    pub source: &'a Source<'a>,
    /// The index of the export that it belongs to.
    pub export: usize,
}

/// What the tables so far have shown.
struct Siblings<'a> {
    request: &'a Request<'a>,
    /// The columns that were used.
    mapping: Mapping,
    /// The keys of all columns' names, and of those in the tables that were read by themselves.
    seen: BTreeSet<String>,
    read: BTreeSet<String>,
}

/// Hands each table to `read`, and returns notes on those that lack rows or columns. Those that a dataset was
/// exported to have a reader of their own, and go to `exports`.
pub(super) fn for_each<'a>(
    request: &'a Request<'a>,
    exports: &mut Vec<Table<'static>>,
    mut read: impl FnMut(EventTable<'a>) -> Result<()>,
) -> Result<Vec<String>> {
    let remembered = request.remembered().map(Mapping::event_names).unwrap_or_default();
    let known = BTreeSet::from_iter(remembered.iter().map(|name| columns::key(name)));
    let mut siblings = Siblings { request, mapping: Mapping::default(), seen: known.clone(), read: known };
    let mut waiting = Vec::new();
    let mut empty = Vec::new();
    for (export, source) in request.events.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |one| (at, one)))
    {
        let table = request.open(source, &|_| false)?;
        if table.is_empty() {
            empty.push(table.name);
            continue;
        }
        if exported::is_export(&table) {
            exports.push(table);
            continue;
        }
        siblings.seen.extend(table.columns.iter().map(|name| columns::key(name)));
        match siblings.columns_of(&table) {
            Ok(columns) => {
                siblings.read.extend(table.columns.iter().map(|name| columns::key(name)));
                columns.record(&table, &mut siblings.mapping);
                read(EventTable { table, columns, source, export })?;
            }
            // A pipe cannot be opened again.
            Err(question) if Error::is_invalid_argument(&question) && table.has_header && source.is_file() => {
                waiting.push((export, source, question));
            }
            Err(error) => return Err(error),
        }
    }
    let mut lacking = Vec::new();
    for (export, source, question) in waiting {
        let (table, columns) = siblings.complete(request.open(source, &|_| false)?, question)?;
        lacking.push(table.name.clone());
        read(EventTable { table, columns, source, export })?;
    }
    let kinds =
        [(empty, "files without rows"), (lacking, "files that lack a column of the others, which counts as empty")];
    let note = |(names, what): (Vec<String>, _)| Some(format!("{what}: {}, such as {}", names.len(), names.first()?));
    Ok(kinds.into_iter().filter_map(note).collect())
}

impl Siblings<'_> {
    /// The columns of a table that is judged by itself.
    fn columns_of(&self, table: &Table) -> Result<EventColumns> {
        let request = self.request;
        let columns = EventColumns::find(table, request, request.remembered()).map_err(|error| {
            let is_of_nodes =
                guess::time(table).is_none() && NodeColumns::find(table, request, &request.mapping, &|_| false).is_ok();
            match is_of_nodes {
                true => invalid_argument!("{error:#}\nIf it is a table of nodes, give it as `nodes={}`", table.name),
                false => error,
            }
        })?;
        columns.ensure_nothing_is_lost(table, request)?;
        self.ensure_times_agree(table, &columns)?;
        Ok(columns)
    }

    fn ensure_times_agree(&self, table: &Table, columns: &EventColumns) -> Result<()> {
        let onto = self.request.onto;
        let before = self.mapping.source.is_some().then_some(self.mapping.timeless);
        let whose = if onto.is_some() { "the dataset's events" } else { "those of the files before it" };
        match (columns.time.is_empty(), onto.map(|known| known.outline().is_timeless()).or(before)) {
            (true, Some(false)) => {
                bail!(invalid_argument!("{}: its events would have no times, and {whose} have", table.name))
            }
            (false, Some(true)) => bail!(invalid_argument!(
                "{}: its events have times, and {whose} have none; pass `no_time` to leave the times out",
                table.name
            )),
            _ => Ok(()),
        }
    }

    /// The table with the columns that it lacks. The `question` stands if one of them may only have been renamed.
    fn complete(&self, table: Table<'static>, question: anyhow::Error) -> Result<(Table<'static>, EventColumns)> {
        let request = self.request;
        let others = if self.mapping.source.is_some() { Some(&self.mapping) } else { request.remembered() };
        let others = Mapping { text: None, label: None, unaided: Vec::new(), ..others.cloned().unwrap_or_default() };
        let names = [request.mapping.event_names(), others.event_names()].concat();
        let is_related = request.has_several_tables() || names.iter().any(|name| table.column(name).is_ok());
        let has_ends = guess::ends(&table, [None; 2]).is_some();
        let has_new = |list: Vec<usize>| list.iter().any(|&at| !self.read.contains(&columns::key(&table.columns[at])));
        let (has_new_text, has_new_column) = (has_new(table.among(EVENT_TEXTS)), has_new(table.others(&[])));

        let own = table.columns.len();
        let is_elsewhere = |name: &String| !time::is_number(name) && self.seen.contains(&columns::key(name));
        let table = table.with_empty_columns(names.into_iter().filter(is_elsewhere));
        let found = EventColumns::find(&table, request, Some(&others)).ok();
        let Some(columns) = found.filter(|columns| self.ensure_times_agree(&table, columns).is_ok()) else {
            return Err(question);
        };
        let are_lacking = |columns: &[usize]| !columns.is_empty() && columns.iter().all(|&column| column >= own);
        let lacks_ends = are_lacking(&[columns.source]) || are_lacking(&columns.destinations);
        let lacks_events = lacks_ends || are_lacking(&columns.time.all());
        let may_be_renamed = match lacks_events {
            true => lacks_ends && has_ends || has_new_column && !table.has_optional_keys(),
            false => {
                let mut named = columns.key.iter().chain(&columns.event_type).chain(&columns.features);
                are_lacking(&columns.texts) && has_new_text || named.any(|&column| column >= own) && has_new_column
            }
        };
        let may_lose_text = !lacks_events && columns.ensure_nothing_is_lost(&table, request).is_err();
        match (is_related && table.columns.len() > own && !may_be_renamed && !may_lose_text, lacks_events) {
            (false, _) => Err(question),
            (true, true) if !request.skip_bad_rows => {
                Err(invalid_argument!("{question:#}\nIf its rows are no events, leave them out with `skip_bad_rows`."))
            }
            _ => Ok((table, columns)),
        }
    }
}
