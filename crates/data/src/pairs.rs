//! The pairs and candidates that a user wants scored.

use std::path::Path;

use anyhow::{Context, Result};
use cross_graph::{Graph, NodeId, Time};

use crate::{End, columns, find_node, import::guess, table::Table, time::TimeColumn};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    pub source: NodeId,
    pub destination: NodeId,
    pub time: Time,
    /// The time as the file has it.
    pub time_text: String,
}

/// Reads a table of `source,destination,time` in file order. The columns may have any of the names that an import
/// finds unaided; three columns without a header are taken in that order.
pub fn read_pairs(path: &Path, graph: &Graph) -> Result<Vec<Pair>> {
    let table = Table::open(path, None)?;
    let (source, destination, time) = match (guess::ends(&table), guess::time(&table)) {
        _ if !table.has_header && table.columns.len() == 3 => (0, 1, vec![2]),
        ([Some(source), Some(destination)], Some(time)) => (source, destination, time),
        _ => (table.column("source")?, table.column("destination")?, vec![table.column("time")?]),
    };
    let (mut pairs, mut times) = (Vec::new(), TimeColumn::on_clock(graph.clock()));
    table.for_each(|row| {
        let source = find_node(graph, row.get(source), End::Source)?;
        let destination = find_node(graph, row.get(destination), End::Destination)?;
        let time_text = row.joined(&time, " ").into_owned();
        let reading = times.read(&time_text)?;
        times.keep(reading);
        pairs.push(Pair { source, destination, time: Time::default(), time_text });
        Ok(())
    })?;
    let times = times.finish().with_context(|| path.display().to_string())?.times;
    pairs.iter_mut().zip(times).for_each(|(pair, time)| pair.time = time);
    Ok(pairs)
}

/// The same for a static graph, whose pairs need no time.
pub fn read_timeless_pairs(path: &Path, graph: &Graph) -> Result<Vec<[NodeId; 2]>> {
    let (table, mut pairs) = (Table::open(path, None)?, Vec::new());
    let (source, destination) = match guess::ends(&table) {
        _ if !table.has_header && table.columns.len() == 2 => (0, 1),
        [Some(source), Some(destination)] => (source, destination),
        _ => (table.column("source")?, table.column("destination")?),
    };
    table.for_each(|row| {
        pairs.push([
            find_node(graph, row.get(source), End::Source)?,
            find_node(graph, row.get(destination), End::Destination)?,
        ]);
        Ok(())
    })?;
    Ok(pairs)
}

/// Reads destinations: a table's column named `id`, `destination` or the like, or else one id a line.
pub fn read_candidates(path: &Path, graph: &Graph) -> Result<Vec<NodeId>> {
    let table = Table::open(path, None)?;
    let (table, column) = match guess::ends(&table)[1].or(guess::only(table.among(columns::NODE_IDS))) {
        Some(column) => (table, column),
        None => (Table::lines(path)?, 0),
    };
    let mut nodes = Vec::new();
    table.for_each(|row| {
        match find_node(graph, row.get(column), End::Destination) {
            Err(_) if nodes.is_empty() && columns::is_known(row.get(column)) => {}
            found => nodes.push(found?),
        }
        Ok(())
    })?;
    anyhow::ensure!(!nodes.is_empty(), "{} lists no candidate", path.display());
    nodes.sort_unstable();
    nodes.dedup();
    Ok(nodes)
}
