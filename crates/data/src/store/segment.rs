//! A segment: some events in order, with their own nodes, texts, labels, keys and values, and indexes of names and keys.
//!
//! An import writes one, and each append another. A segment can be read whole, or asked about single nodes, times and
//! keys. A new version of the format adds sections at the end, which are empty in the segments of earlier ones.

use std::{io::Write, ops::Range};

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use cross_graph::{
    Event, EventId, EventStrings, FRINGE_ROWS, Features, NO_LABEL, NO_TEXT, NodeId, TextId, TextInterner, Texts, Time,
    mix, pack, unpack,
};
use rustc_hash::FxHashMap;

use super::{
    contents::{self, Extras},
    manifest::Extent,
    pages::{Pages, Section, Writer},
};
use crate::{
    dataset::Dataset,
    known::{Biography, Content, Ends, KnownEvent},
    labels::{LabelOf, Labels},
    records::Records,
    table::MAX_COLUMNS,
};

/// The number of sections in version 3 of the format.
const FEWEST_SECTIONS: usize = 16;
/// An empty slot of the index.
const NO_NODE: NodeId = NodeId::MAX;
/// Marks a [`Dated`] as a birth.
const BIRTH: TextId = TextId::MAX;
/// Looking for one pair among simultaneous events costs about as much as reading this many of them.
const EVENTS_PER_SEARCH: usize = 256;

/// A node's birth, or a text that it has from a time on.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Dated {
    time: Time,
    node: NodeId,
    text: TextId,
}

/// A value that a node has in a column.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct NodeValue {
    /// When it begins to count, if it is dated.
    time: Time,
    is_dated: u32,
    node: NodeId,
    column: u32,
    /// Its index among the segment's packed values.
    value: TextId,
}

impl NodeValue {
    fn from(&self) -> Option<Time> {
        (self.is_dated != 0).then_some(self.time)
    }
}

/// The sections of a segment, in the order in which they are written.
pub(super) struct Segment {
    /// The names joined, and where each ends. Texts and labels have the same form.
    names: [Section; 2],
    /// An open-addressed table of the nodes, by [`slot_of`].
    index: Section,
    ends: Section,
    node_texts: Section,
    /// In order of node.
    dated: Section,
    texts: [Section; 2],
    events: Section,
    labels: [Section; 2],
    node_labels: Section,
    /// The features, the ends of the lists of negatives, those negatives, and the events that are never scored.
    extras: [Section; 4],
    /// These are empty if no event has a key.
    keys: [Section; 2],
    key_index: Section,
    /// The key of each event, up to the last that has one.
    event_keys: Section,
    /// The indices of those events, in order of key.
    by_key: Section,
    /// The events' packed rows, and the row of each event up to the last that has one.
    rows: [Section; 2],
    event_rows: Section,
    /// The nodes' packed values, and which node has which, in order of node.
    values: [Section; 2],
    node_values: Section,
    /// All of the above.
    sections: Vec<Section>,
}

/// Where the search for a name begins. Stored files depend on this hash.
fn slot_of(name: &str, slots: usize) -> usize {
    (mix(crc32fast::hash(name.as_bytes()).into(), 0) % slots as u64) as usize
}

fn index_of(names: &Texts) -> Vec<NodeId> {
    let mut slots = vec![NO_NODE; 2 * names.len() + 1];
    for (node, name) in (0..).zip(names.iter()) {
        let mut slot = slot_of(name, slots.len());
        while slots[slot] != NO_NODE {
            slot = (slot + 1) % slots.len();
        }
        slots[slot] = node;
    }
    slots
}

/// The number of a name among `names`, by their stored [index](index_of).
fn look_up(pages: &Pages, index: Section, names: [Section; 2], name: &str) -> Result<Option<u32>> {
    let slots = index.count::<u32>();
    let first = slot_of(name, slots.max(1));
    for slot in (first..slots).chain(0..first) {
        match pages.item(index, slot)? {
            NO_NODE => break,
            number if pages.text(names, number)? == name => return Ok(Some(number)),
            _ => {}
        }
    }
    Ok(None)
}

/// The string of the event at this index, among stored [`EventStrings`].
fn string_of(pages: &Pages, names: [Section; 2], of: Section, event: usize) -> Result<String> {
    if event < of.count::<TextId>() { pages.text(names, pages.item(of, event)?) } else { Ok(String::new()) }
}

/// Writes a dataset as a segment. `ends` has those of each node.
pub(super) fn write(out: &mut Writer<impl Write>, dataset: &Dataset, ends: &[Ends]) -> Result<Extent> {
    let graph = &dataset.graph;
    let (names, node_texts) = graph.nodes().parts();
    let mut dated = Vec::new();
    for (node, timeline) in graph.nodes().timelines() {
        let entries = timeline.birth.map(|birth| (birth, BIRTH)).into_iter().chain(timeline.texts.iter().copied());
        dated.extend(entries.map(|(time, text)| Dated { time, node, text }));
    }
    let mut labels = Texts::default();
    dataset.labels.iter().flat_map(|labels| &labels.names).for_each(|name| _ = labels.push(name));
    let negatives = dataset.negatives.as_ref();
    let index = index_of(names);
    let node_labels = serde_json::to_vec(&dataset.node_labels)?;
    let (keys, event_keys) = (dataset.keys.names.texts(), &dataset.keys.of);
    let key_index = if event_keys.is_empty() { Vec::new() } else { index_of(keys) };
    let mut by_key = Vec::from_iter(0..event_keys.len() as EventId);
    by_key.sort_by_key(|&event| event_keys[event as usize]);
    let (rows, event_rows) = graph.rows();
    let (mut values, mut node_values) = (TextInterner::default(), Vec::new());
    for node in (0..names.len() as NodeId).take_while(|_| graph.nodes().has_values()) {
        for (column, from, value) in graph.nodes().values(node) {
            let (time, is_dated, value) =
                (from.unwrap_or_default(), from.is_some().into(), values.intern(&pack([value])));
            node_values.push(NodeValue { time, is_dated, node, column: column as u32, value });
        }
    }
    let sections: [&[u8]; 27] = [
        names.parts().0.as_bytes(),
        bytemuck::cast_slice(names.parts().1),
        bytemuck::cast_slice(&index),
        ends,
        bytemuck::cast_slice(node_texts),
        bytemuck::cast_slice(&dated),
        graph.texts().parts().0.as_bytes(),
        bytemuck::cast_slice(graph.texts().parts().1),
        bytemuck::cast_slice(graph.events()),
        labels.parts().0.as_bytes(),
        bytemuck::cast_slice(labels.parts().1),
        &node_labels,
        bytemuck::cast_slice(graph.features().parts().1),
        negatives.map_or(&[], |negatives| bytemuck::cast_slice(&negatives.ends)),
        negatives.map_or(&[], |negatives| bytemuck::cast_slice(&negatives.nodes)),
        bytemuck::cast_slice(&dataset.unscored),
        keys.parts().0.as_bytes(),
        bytemuck::cast_slice(keys.parts().1),
        bytemuck::cast_slice(&key_index),
        bytemuck::cast_slice(event_keys),
        bytemuck::cast_slice(&by_key),
        rows.parts().0.as_bytes(),
        bytemuck::cast_slice(rows.parts().1),
        bytemuck::cast_slice(event_rows),
        values.texts().parts().0.as_bytes(),
        bytemuck::cast_slice(values.texts().parts().1),
        bytemuck::cast_slice(&node_values),
    ];
    let offset = out.offset;
    let lengths = sections.iter().map(|bytes| Ok(out.section(bytes)?.bytes)).collect::<Result<_>>()?;
    Ok(Extent(offset, lengths))
}

impl Segment {
    /// `None` if the extent has too few sections.
    pub fn at(Extent(offset, lengths): &Extent) -> Option<Segment> {
        (lengths.len() >= FEWEST_SECTIONS).then_some(())?;
        let mut offset = *offset;
        let place = |&bytes: &u64| {
            let section = Section { offset, bytes };
            offset = section.end();
            section
        };
        let sections = Vec::from_iter(lengths.iter().map(place));
        let mut rest = sections.clone().into_iter();
        let mut next = || rest.next().unwrap_or_default();
        Some(Segment {
            names: [next(), next()],
            index: next(),
            ends: next(),
            node_texts: next(),
            dated: next(),
            texts: [next(), next()],
            events: next(),
            labels: [next(), next()],
            node_labels: next(),
            extras: [next(), next(), next(), next()],
            keys: [next(), next()],
            key_index: next(),
            event_keys: next(),
            by_key: next(),
            rows: [next(), next()],
            event_rows: next(),
            values: [next(), next()],
            node_values: next(),
            sections,
        })
    }

    /// Where it is in the file.
    pub fn range(&self) -> Range<u64> {
        self.names[0].offset..self.sections[self.sections.len() - 1].end()
    }

    /// The number of its events, nodes and nodes' values together.
    pub fn weight(&self) -> usize {
        self.events.count::<Event>() + self.ends.count::<Ends>() + self.node_values.count::<NodeValue>()
    }

    pub fn has_unscored(&self) -> bool {
        self.extras[3].bytes > 0
    }

    pub fn read(&self, pages: &Pages, label_of: Option<LabelOf>) -> Result<Records> {
        let texts = |[joined, ends]: [Section; 2]| pages.expect(contents::texts(pages.all(joined)?, pages.all(ends)?));
        let names = Vec::from_iter(texts(self.labels)?.iter().map(str::to_owned));
        let labels = label_of.filter(|_| !names.is_empty()).map(|of| Labels { of, names });
        let node_labels = pages.expect(serde_json::from_slice(&pages.all(self.node_labels)?).ok())?;
        let records = contents::records(
            texts(self.names)?,
            pages.all(self.node_texts)?,
            texts(self.texts)?,
            pages.all(self.events)?,
            labels,
            node_labels,
        );
        let mut records = pages.expect(records)?;
        for Dated { time, node, text } in pages.all(self.dated)? {
            let is_sound = (node as usize) < records.nodes.len()
                && (text == BIRTH || (text as usize) < records.texts.texts().len());
            pages.expect(is_sound.then_some(()))?;
            match text {
                BIRTH => records.nodes.set_birth(node, time),
                text => records.nodes.set_text_from(node, time, text),
            }
        }
        let values = texts(self.values)?;
        for own in pages.all::<NodeValue>(self.node_values)? {
            let (node, column) = (own.node as usize, own.column as usize);
            let is_sound = node < records.nodes.len() && column < MAX_COLUMNS && (own.value as usize) < values.len();
            let value = pages.expect(is_sound.then(|| unpack(values.get(own.value)).next()).flatten())?;
            records.nodes.set_value(own.node, column, own.from(), value);
        }
        let events = records.events.len();
        let strings = |names, of| {
            let (names, of): (_, Vec<TextId>) = (texts(names)?, pages.all(of)?);
            pages.expect((of.len() <= events && of.iter().all(|&id| (id as usize) < names.len())).then_some(()))?;
            anyhow::Ok(if of.is_empty() { EventStrings::default() } else { EventStrings { names: names.into(), of } })
        };
        (records.keys, records.rows) = (strings(self.keys, self.event_keys)?, strings(self.rows, self.event_rows)?);
        // Only appends use these. Damage to them is still better found now.
        [self.index, self.ends, self.key_index, self.by_key]
            .into_iter()
            .try_for_each(|section| pages.verify(section))?;
        Ok(records)
    }

    /// Checks every byte of it.
    pub fn verify(&self, pages: &Pages) -> Result<()> {
        self.sections.iter().try_for_each(|&section| pages.verify(section))
    }

    pub fn read_extras(&self, pages: &Pages, feature_width: usize) -> Result<Extras> {
        let [features, negative_ends, negatives, unscored] = self.extras;
        Ok(Extras {
            features: pages.expect(Features::from_parts(feature_width, pages.all(features)?))?,
            negative_ends: pages.all(negative_ends)?,
            negatives: pages.all(negatives)?,
            unscored: pages.all(unscored)?,
        })
    }

    /// The segment's own number for a node.
    pub fn find(&self, pages: &Pages, name: &str) -> Result<Option<NodeId>> {
        look_up(pages, self.index, self.names, name)
    }

    pub fn ends(&self, pages: &Pages, name: &str) -> Result<Ends> {
        self.find(pages, name)?.map_or(Ok(0), |node| pages.item(self.ends, node as usize))
    }

    /// Adds what this segment says about a node to what earlier ones say.
    pub fn add_to_biography(&self, pages: &Pages, name: &str, biography: &mut Biography) -> Result<()> {
        let Some(node) = self.find(pages, name)? else { return Ok(()) };
        let undated = pages.item(self.node_texts, node as usize)?;
        if undated != NO_TEXT {
            biography.texts.insert(None, pages.text(self.texts, undated)?);
        }
        let count = self.dated.count::<Dated>();
        for index in pages.partition_point(self.dated, 0..count, |dated: Dated| Ok(dated.node < node))?..count {
            match pages.item(self.dated, index)? {
                Dated { node: other, .. } if other != node => break,
                Dated { time, text: BIRTH, .. } => biography.birth = Some(time),
                Dated { time, text, .. } => _ = biography.texts.insert(Some(time), pages.text(self.texts, text)?),
            }
        }
        let all = 0..self.node_values.count::<NodeValue>();
        let before = |node| pages.partition_point(self.node_values, all.clone(), |own: NodeValue| Ok(own.node < node));
        for index in before(node)?..before(node + 1)? {
            let own: NodeValue = pages.item(self.node_values, index)?;
            biography.values.insert((own.column as usize, own.from()), pages.text(self.values, own.value)?);
        }
        Ok(())
    }

    /// The indices of the events at a time.
    pub fn simultaneous(&self, pages: &Pages, time: Time) -> Result<Range<usize>> {
        let count = self.events.count::<Event>();
        let start = pages.partition_point(self.events, 0..count, |event: Event| Ok(event.time < time))?;
        if start == count || pages.item::<Event>(self.events, start)?.time != time {
            return Ok(start..start);
        }
        // Searching the whole range again passes through the pages that have just been read.
        Ok(start..pages.partition_point(self.events, 0..count, |event: Event| Ok(event.time <= time))?)
    }

    /// The events at `time` between some pairs. `is_canonical` says whether they are in the order of their names.
    pub fn events_at(
        &self,
        pages: &Pages,
        time: Time,
        pairs: &[[&str; 2]],
        is_canonical: bool,
    ) -> Result<Vec<KnownEvent>> {
        let simultaneous = self.simultaneous(pages, time)?;
        let mut wanted = FxHashMap::default();
        for (pair, [source, destination]) in pairs.iter().enumerate().filter(|_| !simultaneous.is_empty()) {
            wanted.extend(self.find(pages, source)?.zip(self.find(pages, destination)?).map(|ends| (ends, pair)));
        }
        let mut ranges = Vec::new();
        if is_canonical && simultaneous.len() > EVENTS_PER_SEARCH * wanted.len() {
            for (&ends, &pair) in &wanted {
                ranges.push(self.between(pages, simultaneous.clone(), ends, pairs[pair])?);
            }
        } else if !wanted.is_empty() {
            ranges.push(simultaneous);
        }
        let mut found = Vec::new();
        for index in ranges.into_iter().flatten() {
            let event: Event = pages.item(self.events, index)?;
            if let Some(&pair) = wanted.get(&(event.source, event.destination)) {
                let key = string_of(pages, self.keys, self.event_keys, index)?;
                let row = string_of(pages, self.rows, self.event_rows, index)?;
                let (text, label) = (pages.text(self.texts, event.text)?, self.label(pages, &event)?);
                found.push(KnownEvent { pair, text, label, row, key });
            }
        }
        Ok(found)
    }

    fn label(&self, pages: &Pages, event: &Event) -> Result<Option<String>> {
        (event.label != NO_LABEL).then(|| pages.text(self.labels, event.label as u32)).transpose()
    }

    fn ends_of(&self, pages: &Pages, event: &Event) -> Result<[String; 2]> {
        Ok([pages.text(self.names, event.source)?, pages.text(self.names, event.destination)?])
    }

    /// Adds the events of a key to `found`.
    pub fn add_events_of_key(&self, pages: &Pages, key: &str, found: &mut Vec<Content>) -> Result<()> {
        let Some(key) = look_up(pages, self.key_index, self.keys, key)? else { return Ok(()) };
        let key_of = |event: EventId| pages.item::<TextId>(self.event_keys, event as usize);
        let count = self.by_key.count::<EventId>();
        for position in pages.partition_point(self.by_key, 0..count, |event| Ok(key_of(event)? < key))?..count {
            let index: EventId = pages.item(self.by_key, position)?;
            if key_of(index)? != key {
                break;
            }
            let event: Event = pages.item(self.events, index as usize)?;
            found.push(Content {
                time: event.time,
                ends: self.ends_of(pages, &event)?.map(Into::into),
                text: pages.text(self.texts, event.text)?.into(),
                label: self.label(pages, &event)?.map(Into::into),
                row: string_of(pages, self.rows, self.event_rows, index as usize)?.into(),
            });
        }
        Ok(())
    }

    /// The time and the ends of one event of each row in the segment's [fringe](cross_graph::Graph::fringe).
    pub fn fringe(&self, pages: &Pages) -> Result<Vec<(Time, [String; 2])>> {
        let mut found = Vec::new();
        let mut middle = 0..self.events.count::<Event>();
        for is_late in [false, true] {
            let (mut row, mut rows) = (None, 0);
            while rows < FRINGE_ROWS
                && let Some(index) = if is_late { middle.next_back() } else { middle.next() }
            {
                let event: Event = pages.item(self.events, index)?;
                if row.replace((event.time, event.source)) != row {
                    found.push((event.time, self.ends_of(pages, &event)?));
                    rows += 1;
                }
            }
        }
        Ok(found)
    }

    /// The indices of the events between one pair, among simultaneous ones in canonical order.
    fn between(
        &self,
        pages: &Pages,
        among: Range<usize>,
        ends: (NodeId, NodeId),
        names: [&str; 2],
    ) -> Result<Range<usize>> {
        let is_before = |event: Event| match event.source == ends.0 {
            true => Ok(event.destination != ends.1 && pages.text(self.names, event.destination)?.as_str() < names[1]),
            false => Ok(pages.text(self.names, event.source)?.as_str() < names[0]),
        };
        let start = pages.partition_point(self.events, among.clone(), is_before)?;
        let mut end = start;
        while end < among.end
            && pages.item(self.events, end).map(|event: Event| (event.source, event.destination))? == ends
        {
            end += 1;
        }
        Ok(start..end)
    }
}
