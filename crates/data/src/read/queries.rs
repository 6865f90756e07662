//! Tables of the pairs and candidates that a user wants scored, read by the rules of an import.

use anyhow::{Result, bail, ensure};
use cross_common::{Error, ensure_argument, invalid_argument, invalid_data};
use cross_graph::{Graph, NodeId, Time};

use super::{event_columns::EventColumns, events::destinations_of, guess, request::Request};
use crate::{
    candidates::Candidates,
    columns::{self, NODE_IDS},
    ids::{self, End, find_node},
    mapping::Mapping,
    table::{Row, Table, located},
    time::{self, TimeColumn},
};

/// A source, a destination and the time at which to score them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    /// Who acts.
    pub source: NodeId,
    /// Who or what is acted on.
    pub destination: NodeId,
    /// When.
    pub time: Time,
    /// The time as the table has it.
    pub time_text: String,
    /// The row's text, which is empty if the table has no column of text.
    pub text: String,
}

/// The columns of a table of pairs. Without a header, one with no others has them in the order of [`Pair`].
fn pair_columns(table: &Table, request: &Request) -> Result<EventColumns> {
    let given = &request.mapping;
    let is_bare = match table.columns.len() {
        2 => given.timeless,
        3 => table.examples(2).all(time::is_time),
        _ => false,
    };
    let mut mapping = given.clone();
    if is_bare && !table.has_header && given.source.is_none() && given.destination.is_empty() {
        mapping.source = Some("1".into());
        mapping.destination = vec!["2".into()];
        mapping.time = Vec::from_iter((!given.timeless).then(|| "3".into()));
    }
    let mut columns = EventColumns::find(
        table,
        &Request { mapping, onto: request.onto, ..Request::default() },
        request.remembered(),
    )?;
    if columns.texts.is_empty() && given.text.is_none() {
        let used = [&[columns.source], &columns.destinations[..]].concat();
        columns.texts = guess::texts(table, columns::EVENT_TEXTS, &used);
    }
    // A destination's own text is no draft.
    columns.texts.retain(|column| !columns.destination_texts.contains(column));
    ensure_argument!(
        given.timeless || !columns.time.is_empty(),
        "{} has no column \"time\". {}",
        table.name,
        table.describe()
    );
    Ok(columns)
}

/// A cell that is the id of a node as it stands is never split.
fn destination_nodes(row: &Row, columns: &EventColumns, request: &Request, graph: &Graph) -> Result<Vec<NodeId>> {
    if let [column] = columns.destinations[..]
        && let Some(node) = ids::lookup_as_written(graph, row.get(column), End::Destination)
    {
        return Ok(vec![node]);
    }
    destinations_of(row, columns, request)?.iter().map(|id| find_node(graph, id, End::Destination)).collect()
}

/// Reads pairs in the order of their rows.
pub(crate) fn pairs(request: &Request, graph: &Graph) -> Result<Vec<Pair>> {
    let mut pairs = Vec::new();
    for source in request.events.iter().flatten() {
        let table = request.open(source, &|_| false)?;
        let columns = pair_columns(&table, request)?;
        let mut times = TimeColumn::new(request.time_rules());
        times.expect(columns.time.promise(&table));
        let name = table.name.clone();
        let unit = table.unit();
        let first = pairs.len();
        let mut rows = Vec::new();
        let fill_down = columns.fill_down(&table, source, request);
        table.with_fill_down(fill_down).for_each(|row| {
            let source = find_node(graph, row.get(columns.source), End::Source)?;
            let time = columns.time.read(row, &mut times)?;
            let time_text = columns.time.text(row);
            let text = ids::normalized(&row.joined(&columns.texts, "\n")).into_owned();
            for destination in destination_nodes(row, &columns, request, graph)? {
                pairs.push(Pair {
                    source,
                    destination,
                    time: Time::default(),
                    time_text: time_text.clone(),
                    text: text.clone(),
                });
                rows.push(row.number);
                time.into_iter().for_each(|time| times.keep(time));
            }
            Ok(())
        })?;
        let times = times.finish().map_err(|error| located(error, &name))?;
        if let Some(&index) = times.misfits.first() {
            bail!(invalid_data!("{name}, {unit} {}: {}", rows[index], times.fault(index)));
        }
        pairs[first..].iter_mut().zip(times.times).for_each(|(pair, time)| pair.time = time);
    }
    Ok(pairs)
}

/// The column of candidates: the only one, or else the one that is named like that end or like an id.
fn candidate_column(table: &Table, request: &Request, graph: &Graph, end: End) -> Result<usize> {
    let all = table.others(&[]);
    let is_known = |cell: &str| ids::lookup(graph, cell, end).is_some();
    let holds_ids = |&column: &usize| table.examples(column).all(is_known);
    let has_ids = |&column: &usize| table.examples(column).any(is_known);
    let name_in = |mapping: &Mapping| {
        if end == End::Source { mapping.source.clone() } else { mapping.destination.first().cloned() }
    };
    let remembered =
        request.remembered().and_then(|old| table.column(&name_in(old)?).ok()).filter(|_| table.has_header);
    let usual = columns::families()
        .flat_map(|family| table.among(if end == End::Source { family.sources } else { family.destinations }));
    let named: Vec<usize> = remembered.into_iter().chain(usual).chain(table.among(NODE_IDS)).collect();
    let found = match name_in(&request.mapping) {
        Some(name) => Some(table.column(&name)?),
        None => {
            let best = named.iter().copied().find(holds_ids).or(named.iter().copied().find(has_ids));
            guess::only(all.clone()).or(best).or(named.first().copied())
        }
    };
    found.or_else(|| guess::only(all.into_iter().filter(has_ids))).ok_or_else(|| {
        invalid_argument!(
            "{}: name the column of candidates `id`, or list one id a line. {}",
            table.name,
            table.describe()
        )
    })
}

/// The ids in a row's cell. One that might be a list is an unknown id like any other, unless it has a known item.
fn listed_ids(row: &Row, columns: &EventColumns, request: &Request, graph: &Graph, end: End) -> Result<Vec<String>> {
    let cell = row.get(columns.destinations[0]);
    if ids::lookup_as_written(graph, cell, end).is_some() {
        return Ok(vec![cell.to_owned()]);
    }
    let is_known = |item: &str| ids::lookup(graph, item.trim_matches(['[', ']', ' ']), end).is_some();
    match destinations_of(row, columns, request) {
        Err(error) if Error::is_invalid_argument(&error) && !cell.split([',', ';', '|', '\n']).any(is_known) => {
            Ok(vec![cell.to_owned()])
        }
        listed => Ok(listed?.into_iter().map(String::from).collect()),
    }
}

/// Reads a list of the ids of nodes at one end.
pub(crate) fn listed(request: &Request, graph: &Graph, end: End) -> Result<Vec<String>> {
    let mut listed = Vec::new();
    for source in request.events.iter().flatten() {
        let is_id = |id: &str| ids::lookup_as_written(graph, id, end).is_some();
        // A first row that could be a header is no known id, and so is left out either way.
        let table = request.open(source, &is_id)?.with_doubtful_row_as_data();
        let columns = EventColumns::of_recipients(candidate_column(&table, request, graph, end)?);
        table.for_each(|row| listed_ids(row, &columns, request, graph, end).map(|ids| listed.extend(ids)))?;
    }
    Ok(listed)
}

/// Reads a list of the nodes to rank at one end.
pub(crate) fn candidates(request: &Request, graph: &Graph, end: End) -> Result<Candidates> {
    let listed = listed(request, graph, end)?;
    ensure!(!listed.is_empty(), invalid_data!("{} lists no candidate", request.shown()));
    Candidates::find(graph, &listed, end).map_err(|error| located(error, &request.shown()))
}
