//! From a user's tables to a dataset.

mod bad_rows;
mod destinations;
mod display_names;
mod event_columns;
mod event_rows;
mod event_tables;
mod event_texts;
mod events;
mod exported;
mod guess;
mod interner;
mod nodes;
mod numerals;
pub(crate) mod periods;
pub(crate) mod queries;
mod repeats;
mod request;
mod sightings;
mod time_columns;
mod unused;
mod values;

use std::collections::BTreeSet;

use anyhow::Result;
use cross_common::{ensure_argument, quote};
use cross_graph::{ColumnKind, Columns, Event, NodeId, type_in};
use rustc_hash::FxHashMap;

pub(crate) use self::request::Request;
use self::{bad_rows::BadRows, events::Events, nodes::NodeReader, values::ValueReader};
use crate::{columns, dataset::Dataset, ids, mapping::Kinds, records::Records, time::TimeRules};

/// With fewer events than this, it means nothing that no id repeats.
const MIN_EVENTS_TO_JUDGE: usize = 10;

/// Reads tables of events and of nodes. The dataset's notes say what was left out.
pub(crate) fn read(request: &Request) -> Result<Dataset> {
    let given = &request.mapping;
    ensure_argument!(
        given.node_names().is_empty() || !request.nodes.is_empty(),
        "`node_id`, `node_text`, `node_label`, `node_feature` and `node_time` need `nodes=FILE`"
    );
    let mut bad_rows = BadRows::new(request.skip_bad_rows);
    let Events { mut records, clock, mapping, domain, split, keeps_order, sightings, display_names, mut notes } =
        events::read(request, &mut bad_rows)?;
    if request.onto.is_none() {
        notes.extend(never_repeating(&records));
    }
    let find = |name: &str| records.nodes.find(name).map(|node| records.nodes.name(node));
    notes.extend(lookalikes(records.nodes.parts().0.iter(), find, ["ids", "nodes"]));
    let types = BTreeSet::from_iter(records.rows.names.texts().iter().map(type_in));
    notes.extend(lookalikes(types.iter().copied(), |name| types.get(name).copied(), ["types"; 2]));
    if let Some(column) = mapping.event_type.as_ref().filter(|_| types.len() == 1 && request.onto.is_none()) {
        notes.push(format!("the column {} is empty, so no event has a type", quote(column)));
    }
    let time_rules = TimeRules { clock: Some(clock.clone()), order: mapping.date_order, ..request.time_rules() };
    let active = records.nodes.len();
    let values = ValueReader::new(if records.columns.nodes.is_empty() {
        request.columns().map_or(&[], |old| &old.nodes)
    } else {
        &records.columns.nodes
    });
    let unmet = given.node_features.clone();
    let mut reader =
        NodeReader { request, mapping: &mapping, time_rules, records: &mut records, active, values, unmet };
    for (parts, end) in &request.nodes {
        notes.extend(reader.read(parts, *end, &mut bad_rows)?);
    }
    reader.finish(&mut notes)?;
    ensure_options_apply(request, &records.columns)?;
    sightings.describe(&mut records, request.onto, mapping.timeless)?;
    display_names.describe(&mut records, request, &mapping)?;
    notes.extend(bad_rows.note());
    let records = if keeps_order {
        records.sort_from(0, false);
        records
    } else {
        records.canonical()
    };
    Ok(Dataset {
        domain: domain.map(str::to_owned),
        notes,
        split,
        two_kinds: mapping.kinds == Some(Kinds::Two),
        mapping: (!keeps_order).then_some(mapping),
        ..records.into_dataset(clock)
    })
}

/// Refuses the options about features that no feature has followed.
fn ensure_options_apply(request: &Request, columns: &Columns) -> Result<()> {
    let all = || columns.events.iter().chain(&columns.nodes);
    let given = &request.mapping;
    for name in &given.as_category {
        let named = given.features.iter().flatten().chain(&given.node_features).chain(all().map(|column| &column.name));
        let is_feature = named.into_iter().any(|own| columns::key(own) == columns::key(name));
        ensure_argument!(
            is_feature,
            "`as_category={}` needs that column as a `feature` or a `node_feature` too",
            quote(name)
        );
    }
    ensure_argument!(
        request.options.decimal.is_none() || all().any(|column| column.kind == ColumnKind::Number),
        "`decimal` applies only to a `feature` or a `node_feature` that holds numbers"
    );
    Ok(())
}

/// `Ann` and `ann` may be one person or two codes. They stay apart, and the user is told. `what` are ids or types, and
/// `apart` says what two of them are.
fn lookalikes<'a>(
    names: impl Iterator<Item = &'a str>,
    find: impl Fn(&str) -> Option<&'a str>,
    [what, apart]: [&str; 2],
) -> Option<String> {
    let mut spellings = FxHashMap::<String, &str>::default();
    let mut pairs = names.filter_map(|name| {
        let folded = ids::folded(name)?;
        Some([find(&folded).or_else(|| spellings.insert(folded, name))?, name].map(quote))
    });
    let [one, other] = pairs.next()?;
    Some(format!(
        "{what} that differ from another only in letter case, width or a last full stop: {}. {one} and {other} are two \
         {apart}; if they are one, spell them alike",
        1 + pairs.count()
    ))
}

/// A row number taken for an id gives a graph in which nothing can be learned.
fn never_repeating(records: &Records) -> Vec<String> {
    let repeats = |end: fn(&Event) -> NodeId| {
        let mut seen = vec![false; records.nodes.len()];
        records.events.iter().any(|event| std::mem::replace(&mut seen[end(event) as usize], true))
    };
    let ends = [("source", repeats(|event| event.source)), ("destination", repeats(|event| event.destination))];
    ends.into_iter()
        .filter(|&(_, repeats)| !repeats && records.events.len() >= MIN_EVENTS_TO_JUDGE)
        .map(|(end, _)| {
            format!("no {end} id ever repeats: if that column is a row number, choose another with `{end}`")
        })
        .collect()
}
