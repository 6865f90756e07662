//! The texts of events, from which the columns that only name the destination are taken out again.

use std::{collections::BTreeSet, ops::Range};

use anyhow::Result;
use cross_common::quote;
use cross_graph::{NO_TEXT, TextId, TextInterner, Texts};

use super::{event_columns::EventColumns, request::Request, sightings::Sightings};
use crate::{
    columns, ids,
    mapping::{Kinds, Mapping},
    naming::{may_name_destinations, names_destinations},
    records::Records,
    table::{Row, Table},
};

/// Which column each part of a text came from.
#[derive(Default)]
pub(super) struct EventTexts {
    /// The names of all tables' columns of text.
    names: Vec<String>,
    /// The indices of the names whose columns are known to describe the destination.
    of_destination: BTreeSet<usize>,
    /// The current table's columns of text, each with the index of its name.
    columns: Vec<(usize, u32)>,
    /// The parts of all texts: the index of the column's name, and the part's length.
    parts: Vec<(u32, u32)>,
    /// By text, where its parts end.
    ends: Vec<usize>,
    joined: String,
}

impl EventTexts {
    /// Starts on a table.
    pub fn start(&mut self, table: &Table, found: &EventColumns) {
        self.columns.clear();
        for &column in &found.texts {
            let name = table.name_among(column, &found.texts);
            let known = self.names.iter().position(|known| columns::key(known) == columns::key(&name));
            let index = known.unwrap_or(self.names.len());
            self.names.extend(known.is_none().then_some(name));
            self.columns.push((column, index as u32));
            self.of_destination.extend(found.destination_texts.contains(&column).then_some(index));
        }
    }

    /// A row's filled cells of text, joined by line breaks.
    #[inline]
    pub fn read(&mut self, row: &Row, texts: &mut TextInterner) -> TextId {
        if self.columns.is_empty() {
            return NO_TEXT;
        }
        let first = self.parts.len();
        self.joined.clear();
        for &(column, name) in self.columns.iter().filter(|&&(column, _)| !row.get(column).is_empty()) {
            let cell = row.joined(&[column], "");
            let cell = ids::normalized(&cell);
            self.joined.extend([if self.joined.is_empty() { "" } else { "\n" }, &cell]);
            self.parts.push((name, cell.len() as u32));
        }
        let text = texts.intern(&self.joined);
        if (text as usize) < self.ends.len() {
            self.parts.truncate(first);
        } else {
            self.ends.resize(text as usize, first);
            self.ends.push(self.parts.len());
        }
        text
    }

    /// The index of each part's column, and where the part is in the text.
    fn parts_of(&self, text: TextId) -> impl Iterator<Item = (usize, Range<usize>)> {
        let end = |text: Option<usize>| text.and_then(|text| self.ends.get(text)).copied().unwrap_or(0);
        let parts = self.parts.get(end((text as usize).checked_sub(1))..end(Some(text as usize)));
        parts.unwrap_or_default().iter().scan(0, |start, &(name, length)| {
            let range = *start..*start + length as usize;
            *start = range.end + 1;
            Some((name as usize, range))
        })
    }

    /// The first part of a text that is from the column with this index.
    fn part<'a>(&self, texts: &'a Texts, text: TextId, name: usize) -> &'a str {
        self.parts_of(text).find(|(own, _)| *own == name).map_or("", |(_, range)| &texts.get(text)[range])
    }

    /// Turns the columns that only name the destination into sightings of it, and returns notes on that. An import
    /// judges each column by its cells, and an append follows the dataset.
    pub fn settle(
        &self,
        request: &Request,
        domain: Option<&str>,
        records: &mut Records,
        mapping: &mut Mapping,
        sightings: &mut Sightings,
    ) -> Result<Vec<String>> {
        let mut moved = self.of_destination.clone();
        let mut notes = Vec::new();
        for (index, name) in self.names.iter().enumerate() {
            let part = |text| self.part(records.texts.texts(), text, index);
            if !moved.contains(&index)
                && request.onto.is_none()
                && may_name_destinations(domain)
                && names_destinations(&records.events, mapping.kinds == Some(Kinds::Two), part)
            {
                let outcome = match request.mapping.text {
                    Some(_) => "It cannot serve as a draft; without `text` it becomes the destination's own text",
                    None => "It is taken for that node's text, from when it was first seen",
                };
                notes.push(format!("the column {} only names the destination. {outcome}", quote(name)));
                moved.extend(request.mapping.text.is_none().then_some(index));
            }
        }
        let has_only_names = |old: &Mapping| !old.destination_text.is_empty() && old.text.is_none();
        if moved.is_empty() && request.remembered().is_some_and(has_only_names) {
            return move_known_names(request, records, sightings).map(|()| notes);
        }
        mapping.destination_text = Vec::from_iter(moved.iter().map(|&index| self.names[index].clone()));
        let is_moved =
            |name: &String| mapping.destination_text.iter().any(|own| columns::key(own) == columns::key(name));
        mapping.text.iter_mut().for_each(|own| own.retain(|name| !is_moved(name)));
        mapping.text.take_if(|own| own.is_empty() && request.mapping.text.is_none());
        if !moved.is_empty() {
            self.move_columns(&moved, records, sightings);
        }
        Ok(notes)
    }

    fn move_columns(&self, moved: &BTreeSet<usize>, records: &mut Records, sightings: &mut Sightings) {
        let Records { texts, events, .. } = records;
        let mut divide = |text: TextId, is_name: bool| {
            let parts = self.parts_of(text).filter(|(name, _)| moved.contains(name) == is_name);
            let joined = Vec::from_iter(parts.map(|(_, range)| &texts.texts().get(text)[range])).join("\n");
            texts.intern(&joined)
        };
        let divided =
            Vec::from_iter((0..self.ends.len() as TextId).map(|text| [true, false].map(|is| divide(text, is))));
        for event in events.iter_mut().filter(|event| event.text != NO_TEXT) {
            let [name, rest] = divided[event.text as usize];
            sightings.add(event.destination, name, event.time);
            event.text = rest;
        }
    }
}

/// For a dataset whose only texts are names, and rows whose column of text is called otherwise, as over HTTP: a text is
/// a name if its destination has had it, or has none yet. Any other stays the event's, and cannot replace a name.
fn move_known_names(request: &Request, records: &mut Records, sightings: &mut Sightings) -> Result<()> {
    let Some(known) = request.onto else { return Ok(()) };
    let Records { nodes, texts, events, .. } = records;
    for event in events.iter_mut().filter(|event| event.text != NO_TEXT) {
        let old = known.biography(nodes.name(event.destination))?.texts;
        if old.is_empty() || old.values().any(|name| name == texts.texts().get(event.text)) {
            sightings.add(event.destination, std::mem::replace(&mut event.text, NO_TEXT), event.time);
        }
    }
    Ok(())
}
