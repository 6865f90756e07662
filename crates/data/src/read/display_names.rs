//! The names that mail shows beside addresses, as their nodes' texts.
//!
//! One person goes by several names, since each address book has its own. A node's text has a line for each name seen
//! so far, the latest first, so that any of them finds it. A name counts from just after the first event that shows it:
//! at that event's own time, having a text would give its destination away.

use std::collections::BTreeMap;

use anyhow::Result;
use cross_graph::{NO_TEXT, Time};
use rustc_hash::FxHashMap;

use super::{destinations, event_columns::EventColumns, request::Request};
use crate::{
    columns,
    ids::{self, End},
    known::Biography,
    mail::{self, Person},
    mapping::{Kinds, Mapping},
    records::Records,
    table::{LIST_SEPARATOR, Row, Table},
};

/// The most names in a text. An address that a service sends from shows a new one with each of its users.
const MOST_NAMES: usize = 4;

/// The longest name, in bytes.
const MOST_BYTES: usize = 200;

/// The column of the names that belong to a column of addresses, as `To: (Name)` does to `To: (Address)`.
pub(super) fn name_column(table: &Table, source: usize, addresses: usize) -> Option<usize> {
    // Exchange's own addresses start with `/o=`.
    let is_address =
        |cell: &str| cell.contains('@') || cell.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("/o="));
    let key = columns::key(&table.columns[addresses]);
    let stem =
        ["emailaddress", "address", "email", "mail"].iter().find_map(|end| key.strip_suffix(end)).unwrap_or(&key);
    let is_mail = table.unit() == "message" || table.examples(source).any(is_address);
    let found = table.among(&format!("{stem}name {stem}names {stem}displayname"));
    found.first().copied().filter(|_| is_mail && !stem.is_empty())
}

/// Collects the names in rows of events.
#[derive(Default)]
pub(super) struct DisplayNames {
    /// Numbers each distinct id with a name, at an end.
    numbers: FxHashMap<(bool, String, String), u32>,
    /// The index of an event, and the number of a name in its row.
    seen: Vec<(u32, u32)>,
    /// By number, the first time of each, once the events' times are known.
    first: Vec<Option<Time>>,
}

/// Whether a cell may have a name beside an address.
#[inline]
fn may_show_names(cell: &str) -> bool {
    cell.len() > "a@b.c".len() && memchr::memchr3(b'<', b'(', b' ', cell.as_bytes()).is_some() && cell.contains('@')
}

/// The people in a cell of addresses whose names are listed alike in another.
fn paired(addresses: &str, names: &str) -> Vec<Person> {
    let between = if addresses.contains(LIST_SEPARATOR) { LIST_SEPARATOR } else { ';' };
    let [addresses, names] = [addresses, names].map(|cell| Vec::from_iter(cell.split_terminator(between)));
    let person = |(id, name): (&&str, &&str)| Person { id: id.trim().to_owned(), name: Some(name.to_string()) };
    addresses.iter().zip(&names).filter(|_| addresses.len() == names.len()).map(person).collect()
}

impl DisplayNames {
    /// Notes the names in a row, whose first event has this index.
    #[inline]
    pub fn read(&mut self, row: &Row, columns: &EventColumns, request: &Request, event: usize) {
        for (index, &column) in [columns.source].iter().chain(&columns.destinations).enumerate() {
            let cell = row.get(column);
            if may_show_names(cell) {
                let split = if index == 0 { Some(";") } else { request.mapping.split.as_deref() };
                self.add(destinations::people(cell, split), index == 0, event);
            }
            if let Some(&Some(names)) = columns.names.get(index) {
                self.add(paired(cell, row.get(names)), index == 0, event);
            }
        }
    }

    fn add(&mut self, people: Vec<Person>, is_source: bool, event: usize) {
        for Person { id, name } in people {
            let name = name.filter(|name| name.len() <= MOST_BYTES && !ids::is_missing(name) && *name != id);
            let Some(name) = name.as_deref().and_then(mail::shown_name) else { continue };
            let next = self.numbers.len() as u32;
            self.seen.push((event as u32, *self.numbers.entry((is_source, id, name)).or_insert(next)));
        }
    }

    /// Dates the names by their events. One that has no time was left out.
    pub fn date(&mut self, time_of: impl Fn(usize) -> Option<Time>) {
        self.first = vec![None; self.numbers.len()];
        for (event, number) in std::mem::take(&mut self.seen) {
            let first = &mut self.first[number as usize];
            *first = first.iter().copied().chain(time_of(event as usize)).min();
        }
    }

    /// Gives the nodes what their names add to the dataset. A node that has a text of another kind keeps that, and
    /// whoever asks for no text gets none.
    pub fn describe(self, records: &mut Records, request: &Request, mapping: &Mapping) -> Result<()> {
        let chosen_texts = request.mapping.text.as_ref().or(request.remembered().and_then(|old| old.text.as_ref()));
        if chosen_texts.is_some_and(Vec::is_empty) {
            return Ok(());
        }
        let (two_kinds, is_timeless) = (mapping.kinds == Some(Kinds::Two), mapping.timeless);
        let Records { nodes, texts, .. } = records;
        let mut by_node: BTreeMap<_, Vec<(Time, String)>> = BTreeMap::new();
        for ((is_source, id, name), number) in self.numbers {
            let prefix = if two_kinds { if is_source { End::Source } else { End::Destination }.prefix() } else { "" };
            let node = ids::clean(&id).ok().and_then(|id| nodes.find(&[prefix, &id].concat()));
            if let Some((node, time)) = node.zip(self.first[number as usize]) {
                by_node.entry(node).or_default().push((time.next(), ids::normalized(&name).into_owned()));
            }
        }
        for (node, mut names) in by_node {
            let old = request.onto.map(|known| known.biography(nodes.name(node))).transpose()?.unwrap_or_default();
            let Some(old) = stored_texts(&old).filter(|_| nodes.text(node) == NO_TEXT) else { continue };
            names.extend(latest_names(&old));
            let new = timeline(names, is_timeless);
            if is_timeless {
                new.values().for_each(|text| nodes.set_text(node, texts.intern(text)));
                continue;
            }
            // A late row may show that a name was known earlier. An empty text withdraws a stored one.
            for &time in old.keys().chain(new.keys()).filter(|&time| old.get(time) != new.get(time)) {
                nodes.set_text_from(node, time, texts.intern(new.get(&time).map_or("", String::as_str)));
            }
        }
        Ok(())
    }
}

/// A node's texts, by the times from which they count.
type Timeline = BTreeMap<Time, String>;

/// The name that each text added.
fn latest_names(texts: &Timeline) -> Vec<(Time, String)> {
    texts.iter().map(|(&time, text)| (time, text.lines().next().unwrap_or_default().to_owned())).collect()
}

/// The texts that a node has in the dataset; `None` unless they are such as names give.
fn stored_texts(old: &Biography) -> Option<Timeline> {
    let filled = old.texts.iter().filter(|(_, text)| !text.is_empty());
    let texts = filled.map(|(&time, text)| Some((time?, text.clone()))).collect::<Option<Timeline>>()?;
    let is_from_table = old.birth.is_some() && !texts.is_empty();
    (!is_from_table && timeline(latest_names(&texts), false) == texts).then_some(texts)
}

/// The texts that names give from their times on. One that brings no new word, as `Lee, Ann` after `Ann Lee`, gives none.
fn timeline(mut names: Vec<(Time, String)>, is_timeless: bool) -> Timeline {
    names.sort_unstable_by(|a, b| (a.0, b.1.len(), &a.1).cmp(&(b.0, a.1.len(), &b.1)));
    let words = |name: &str| {
        Vec::from_iter(
            name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase),
        )
    };
    let mut timeline = Timeline::new();
    let mut lines: Vec<String> = Vec::new();
    let mut known = Vec::new();
    let mut count = 0;
    for (time, name) in names {
        let own = words(&name);
        if count == MOST_NAMES
            || own.iter().all(|word| known.contains(word))
            || !is_timeless && timeline.contains_key(&time)
        {
            continue;
        }
        lines.retain(|line| !words(line).iter().all(|word| own.contains(word)));
        lines.insert(0, name);
        known.extend(own);
        count += 1;
        timeline.insert(time, lines.join("\n"));
    }
    timeline
}
