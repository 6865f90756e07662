//! Works out what new rows add to a dataset, and adds it in memory.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Result, ensure};
use cross_common::{ensure_argument, quote};
use cross_graph::{Event, Graph, MAX_EVENTS, MAX_TYPES, NO_TEXT, NodeId, RowId, Time, pack};

use crate::{
    dataset::Dataset,
    ids,
    known::{BOTH_ENDS, Content, Known, ends_by_node},
    labels, mail,
    mapping::{Mapping, Unaided},
    overlap::{self, Fate},
    records::{Records, Translation},
    sort::{self, Names},
};

/// What was added to a dataset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct Added {
    /// The events that were new.
    pub events_added: usize,
    /// The events read that the dataset had already.
    pub events_present: usize,
    /// The events that went, since a new row has their key.
    pub events_replaced: usize,
    /// The events read that were left out, since they are those of a forgotten id.
    pub events_forgotten: usize,
    /// The nodes that were new.
    pub nodes_added: usize,
    /// The nodes that were there before and now have another text or value.
    pub node_texts_changed: usize,
}

/// The part of some new rows that a dataset lacks.
pub(crate) struct Addition<'a> {
    /// The events in time order, and node texts with the times from which they count.
    pub records: Records,
    pub added: Added,
    /// The dataset's mapping afterwards. No option of an append sticks, but a first key or type, a new feature and
    /// an answer about the kinds of node do.
    pub mapping: Option<Mapping>,
    /// The dataset's events without a key that are among the records with one.
    keyed: Vec<Content<'a>>,
}

impl Addition<'_> {
    /// Whether some of the dataset's events give way to the new ones.
    pub fn supersedes(&self) -> bool {
        self.added.events_replaced > 0 || !self.keyed.is_empty()
    }

    /// The dataset with the new events in place of those that give way, as an import of the rows that count would be.
    pub fn superseding(self, dataset: &Dataset) -> Dataset {
        let mut keyed: HashMap<&Content, usize> = HashMap::new();
        self.keyed.iter().for_each(|content| *keyed.entry(content).or_default() += 1);
        let stays = |event| match dataset.keys.get(event) {
            "" => keyed.is_empty() || !overlap::take_one(keyed.get_mut(&dataset.content(event))),
            key => self.records.keys.names.find(key).is_none(),
        };
        let stays = Vec::from_iter((0..dataset.graph.events().len()).map(stays));
        let is_needed = |node| self.records.nodes.find(dataset.graph.nodes().name(node)).map(|_| true);
        let rest = dataset.subset(|event| stays[event], is_needed);
        let records = Records::of(&rest).joined([self.records], dataset.mapping.is_some(), true);
        Dataset { mapping: self.mapping, ..rest.with_records(records) }
    }
}

/// Refuses new rows that cannot be part of the dataset.
pub fn check_addition(dataset: &Dataset, new: &Dataset) -> Result<()> {
    check(dataset, new)
}

fn check(known: &dyn Known, new: &Dataset) -> Result<()> {
    let old = known.outline();
    let again = "import again with `replace`";
    ensure_argument!(old.two_kinds == new.two_kinds, "an append cannot change the kinds of node: {again}");
    let clocks_agree = old.clock == new.graph.clock() || new.graph.events().is_empty();
    ensure_argument!(clocks_agree, "an append cannot change what times count: {again}");
    let labels_agree = old.label_of.iter().zip(&new.labels).all(|(&of, new)| of == new.of);
    ensure_argument!(labels_agree, "an append cannot change what labels describe");
    let schema = new.graph.schema();
    let mut columns = old
        .columns
        .events
        .iter()
        .zip(schema.event_columns())
        .chain(old.columns.nodes.iter().zip(schema.node_columns()));
    ensure_argument!(
        columns.all(|(old, new)| old == new),
        "an append can add features, but cannot change those of {}: {again}",
        old.name
    );
    let new_types = Vec::from_iter(
        (1..=schema.type_count()).map(|id| schema.type_name(id as _)).filter(|name| !known.has_type(name)),
    );
    ensure_argument!(
        old.types + new_types.len() <= MAX_TYPES,
        "with new ones such as {}, {} would have more than the limit of {MAX_TYPES} types: check the column that `type` names",
        quote(new_types[0]),
        old.name
    );
    ensure_argument!(
        !old.is_closed,
        "{} is a benchmark with its own negatives or features, which new events would lack",
        old.name
    );
    ensure!(
        old.events + new.graph.events().len() <= MAX_EVENTS,
        "there would be more than the limit of {MAX_EVENTS} events"
    );
    for name in new.graph.nodes().parts().0.iter().filter(|_| old.two_kinds) {
        let id = ids::without_prefix(name);
        ensure_argument!(
            ids::without_prefix(id) == id || known.has_node(name)? || !known.has_node(id)?,
            "{} is how a question names a node of {}: in an event, write {}",
            quote(id),
            old.name,
            quote(ids::without_prefix(id))
        );
    }
    if [old.mapping, new.mapping.as_ref()].iter().all(|mapping| mapping.is_some_and(Mapping::has_open_kinds)) {
        let names = new.graph.nodes().parts().0.iter();
        for (name, ends) in names.zip(ends_by_node(new.graph.events(), new.graph.nodes().len())) {
            ensure_argument!(
                ends == 0 || mail::is_bare_address(name) || ends | known.ends(name)? != BOTH_ENDS,
                "{} would be both a source and a destination, as no id of {} has been so far: \
                 if it is the same node, pass `kinds=one`; if not, import all files again with `kinds=two` and `replace`",
                quote(name),
                old.name
            );
        }
    }
    Ok(())
}

/// The time from which a text without one of its own counts, so that no past score moves. A static graph has no past.
pub fn next_text_time(dataset: &Dataset) -> Option<Time> {
    dataset.next_text_time().ok().flatten()
}

/// Whether new rows take the place of some of the dataset's events, because of their keys.
pub fn supersedes(dataset: &Dataset, new: &Dataset, keep_repeats: bool) -> bool {
    !new.keys.is_empty() && addition(dataset, new, keep_repeats).is_ok_and(|addition| addition.supersedes())
}

/// Adds the events and nodes of `new` in place. Nodes, texts, types and labels keep their ids, and the cost follows
/// the new rows and the events from their first time on. After an error the dataset is as it was.
///
/// Unless `keep_repeats`, each event of the dataset cancels one equal event of `new`. So overlapping exports add up to
/// their union, while a pair that really met twice at one time keeps both events.
///
/// A row with a key that the dataset has replaces the events of that key. If it [`supersedes`] any, the dataset is
/// built anew, with other ids.
pub fn extend(dataset: &mut Dataset, new: &Dataset, keep_repeats: bool) -> Result<Added> {
    let addition = addition(dataset, new, keep_repeats)?;
    let added = addition.added;
    if addition.supersedes() {
        *dataset = addition.superseding(dataset);
        return Ok(added);
    }
    let Addition { records, mapping, .. } = addition;
    let graph = &mut dataset.graph;
    let translation = Translation {
        nodes: records.nodes.parts().0.iter().map(|name| intern(graph, name)).collect(),
        texts: records.texts.texts().iter().map(|text| graph.intern_text(text)).collect(),
        labels: labels::add(&mut dataset.labels, records.labels.as_ref()),
    };
    graph.set_columns(&records.columns);
    let rows = Vec::from_iter(records.rows.of.iter().map(|&row| graph.intern_row(records.rows.names.texts().get(row))));
    if records.nodes.are_described() {
        translation.copy_biographies(&records.nodes, graph.nodes_mut(), true);
    }
    dataset.node_labels.of.extend(records.node_labels.of);
    dataset.mapping = mapping;
    if !records.keys.is_empty() {
        Arc::make_mut(&mut dataset.keys).extend(dataset.graph.events().len(), &records.keys);
    }
    insert_events(dataset, &Vec::from_iter(records.events.iter().map(|event| translation.event(event))), &rows);
    Ok(added)
}

/// Looks before it adds, since a graph that shares its nodes copies them in order to change them.
fn intern(graph: &mut Graph, name: &str) -> NodeId {
    graph.nodes().find(name).unwrap_or_else(|| graph.nodes_mut().intern(name))
}

/// `added` is in time order, and its keys follow the dataset's already. It has these rows, up to the last that has one.
fn insert_events(dataset: &mut Dataset, added: &[Event], added_rows: &[RowId]) {
    let Some(earliest) = added.first() else { return };
    let graph = &mut dataset.graph;
    let first = graph.count_before(earliest.time);
    let mut tail = [&graph.events()[first..], added].concat();
    let keys = Arc::make_mut(&mut dataset.keys).tail_mut(first, first + tail.len());
    let mut rows = Vec::new();
    if graph.rows().1.len() > first || !added_rows.is_empty() {
        rows.extend((first..graph.events().len()).map(|event| graph.row_id(event)).chain(added_rows.iter().copied()));
        rows.resize(tail.len(), NO_TEXT);
    }
    // A benchmark's own order is part of its protocol, so only a user's table gets the canonical one.
    let names =
        Names { nodes: graph.nodes(), texts: graph.texts(), labels: dataset.labels.as_ref(), rows: graph.rows().0 };
    sort::along(&mut tail, keys, &mut rows, dataset.mapping.is_some().then_some(names));
    let stays = |&at: &usize| {
        tail[at] == graph.events()[first + at] && rows.get(at).is_none_or(|&row| row == graph.row_id(first + at))
    };
    let unmoved = (0..graph.events().len() - first).take_while(stays).count();
    graph.replace_events_from(first + unmoved, &tail[unmoved..], rows.get(unmoved..).unwrap_or_default());
}

/// What `new` adds to a dataset, by the rules of [`extend`].
pub(crate) fn addition<'a>(known: &dyn Known, new: &'a Dataset, keep_repeats: bool) -> Result<Addition<'a>> {
    check(known, new)?;
    let graph = &new.graph;
    let mut columns = known.outline().columns.clone();
    columns.widen(graph.schema().columns());
    let mut records = Records { node_labels: new.node_labels.clone(), columns, ..Records::default() };
    let mut added = Added::default();
    let describes_nodes = graph.nodes().has_values() || graph.nodes().parts().1.iter().any(|&text| text != NO_TEXT);
    let now = if describes_nodes { known.next_text_time()? } else { None };
    for node in 0..graph.nodes().len() as NodeId {
        add_node(known, graph, node, now, &mut records, &mut added)?;
    }
    let (fates, replaced) = overlap::fates(known, new, keep_repeats)?;
    added.events_replaced = replaced;
    let mut keyed = Vec::new();
    for (index, &event) in graph.events().iter().enumerate().filter(|&(index, _)| fates[index] != Fate::Present) {
        let [source, destination] =
            [event.source, event.destination].map(|node| records.nodes.intern(graph.nodes().name(node)));
        let text = records.texts.intern(graph.texts().get(event.text));
        records.keys.set(records.events.len(), new.keys.get(index));
        records.rows.set(records.events.len(), graph.row(index));
        records.events.push(Event { source, destination, text, ..event });
        keyed.extend((fates[index] == Fate::GivesKey).then(|| new.content(index)));
    }
    records.labels = new.labels.clone().and_then(|labels| labels::sorted(labels, &mut records.events));
    added.events_added = records.events.len() - keyed.len();
    added.events_present = graph.events().len() - added.events_added;

    let mut mapping = known.outline().mapping.cloned();
    if let Some(mapping) = mapping.as_mut().filter(|_| !new.mapping.as_ref().is_some_and(Mapping::has_open_kinds)) {
        mapping.unaided.retain(|&part| part != Unaided::Kinds);
    }
    if let Some(mapping) = mapping.as_mut().filter(|mapping| mapping.key.is_none() && !records.keys.is_empty()) {
        mapping.key = new.mapping.as_ref().and_then(|new| new.key.clone());
    }
    if let Some(mapping) = &mut mapping {
        let event_type = new.mapping.as_ref().and_then(|new| new.event_type.clone());
        mapping.event_type = mapping.event_type.take().or(event_type.filter(|_| graph.schema().type_count() > 0));
        mapping.set_features(&records.columns.events);
    }
    Ok(Addition { records, added, mapping, keyed })
}

/// Adds a node of `new` to `records` if it is unknown, or has a birth, a text or a value that is. One without a
/// time counts from `now`.
fn add_node(
    known: &dyn Known,
    new: &Graph,
    node: NodeId,
    now: Option<Time>,
    records: &mut Records,
    added: &mut Added,
) -> Result<()> {
    let name = new.nodes().name(node);
    let is_known = known.has_node(name)?;
    if !is_known {
        records.nodes.intern(name);
        added.nodes_added += 1;
    }
    let undated = new.nodes().parts().1[node as usize];
    if undated == NO_TEXT && new.nodes().timeline(node).is_none() && new.nodes().values(node).next().is_none() {
        return Ok(());
    }
    let timeline = new.nodes().timeline(node).cloned().unwrap_or_default();
    let old = known.biography(name)?;
    // A node that is there without a birth has existed all along.
    if let Some(birth) = timeline.birth.filter(|&birth| !is_known || old.birth.is_some_and(|old| birth < old)) {
        let own = records.nodes.intern(name);
        records.nodes.set_birth(own, birth);
    }
    let differs = |from: Option<Time>, text: &str| old.text_at(from).is_none_or(|old| ids::normalized(old) != text);
    let undated_from = timeline.birth.or(now);
    let undated =
        Some((undated_from, new.texts().get(undated))).filter(|&(from, text)| !text.is_empty() && differs(from, text));
    // A dated text is kept even if it changes nothing yet, since one with an earlier time may arrive later.
    let dated = timeline.texts.iter().map(|&(time, text)| (Some(time), new.texts().get(text)));
    let dated = dated.filter(|(from, text)| old.texts.get(from).is_none_or(|old| old != text));
    let mut is_changed = false;
    for (from, text) in undated.into_iter().chain(dated) {
        is_changed |= differs(from, text);
        let own = records.nodes.intern(name);
        let text = records.texts.intern(text);
        match from {
            Some(from) => records.nodes.set_text_from(own, from, text),
            None => records.nodes.set_text(own, text),
        }
    }
    for (column, own_time, value) in new.nodes().values(node) {
        let (from, packed) = (own_time.or(undated_from), pack([value]));
        let differs = old.value_at(column, from) != Some(&packed);
        if differs || own_time.is_some() && !old.values.contains_key(&(column, from)) {
            is_changed |= differs;
            let own = records.nodes.intern(name);
            records.nodes.set_value(own, column, from, value);
        }
    }
    added.node_texts_changed += usize::from(is_known && is_changed);
    Ok(())
}
