//! What describes a graph in a few numbers.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Graph, NodeId, Time};

/// The summary statistics of a graph.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stats {
    /// The number of nodes with at least one event.
    pub nodes: usize,
    /// The number of events.
    pub events: usize,
    /// The number of distinct times.
    pub timestamps: usize,
    /// The share of events whose directed pair occurred at a strictly earlier time.
    pub repeat_ratio: f64,
    /// The number of events for each possible pair. Repeats count, so it can exceed 1.
    pub density: f64,
    /// The number of nodes that are the source of an event.
    pub sources: usize,
    /// The number of nodes that are the destination of an event.
    pub destinations: usize,
    /// Whether no node is both a source and a destination.
    pub bipartite: bool,
    /// The distribution of the degrees.
    pub degrees: Degrees,
    /// The number of events of each type.
    pub types: BTreeMap<String, usize>,
    /// The graph's [`Graph::fingerprint`].
    pub fingerprint: String,
}

/// The degree distribution of the nodes that have an event. A degree counts events in either direction.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Degrees {
    /// The mean degree.
    pub mean: f64,
    /// The median degree.
    pub median: usize,
    /// The highest degree.
    pub most: usize,
    /// How many nodes have degree 1, 2 to 3, 4 to 7, and so on.
    pub histogram: Vec<usize>,
}

impl Degrees {
    fn of(mut degrees: Vec<usize>) -> Degrees {
        degrees.sort_unstable();
        let max = degrees.last().copied().unwrap_or(0);
        let below = |power: u32| degrees.partition_point(|&degree| degree < 1 << power);
        Degrees {
            mean: degrees.iter().sum::<usize>() as f64 / degrees.len().max(1) as f64,
            median: degrees.get(degrees.len() / 2).copied().unwrap_or(0),
            most: max,
            histogram: (0..=max.max(1).ilog2()).map(|power| below(power + 1) - below(power)).collect(),
        }
    }
}

impl Stats {
    /// Measures a graph.
    pub fn of(graph: &Graph) -> Stats {
        let events = graph.events();
        let all = graph.through(Time::MAX);
        let mut degrees = Vec::new();
        let mut sources = 0;
        let mut destinations = 0;
        let mut repeats = 0;
        let max_at_once = events.chunk_by(|a, b| a.time == b.time).map(<[_]>::len).max().unwrap_or(0);
        let mut first_met = rustc_hash::FxHashMap::default();
        for node in 0..graph.nodes().len() as NodeId {
            let history = all.history(node);
            degrees.extend(Some(history.len()).filter(|&degree| degree > 0));
            sources += usize::from(history.iter().any(|link| link.outgoing()));
            destinations += usize::from(history.iter().any(|link| !link.outgoing() || link.partner() == node));
            // Draining a table that a hub has grown would cost its capacity for every later node.
            first_met.clear();
            first_met.shrink_to(history.len());
            for &link in history.iter().filter(|link| link.outgoing()) {
                let first = *first_met.entry(link.partner()).or_insert(link.event()) as usize;
                let this = link.event() as usize;
                // Events this far apart cannot be simultaneous, which saves a cache miss for nearly every link.
                repeats +=
                    usize::from(this - first >= max_at_once || this > first && events[first].time < events[this].time);
            }
        }
        let nodes = degrees.len();
        let bipartite = sources + destinations == nodes;
        let pairs = if bipartite { sources as f64 * destinations as f64 } else { (nodes as f64).powi(2) };
        Stats {
            nodes,
            events: events.len(),
            timestamps: events.chunk_by(|a, b| a.time == b.time).count(),
            repeat_ratio: repeats as f64 / events.len().max(1) as f64,
            density: events.len() as f64 / pairs.max(1.0),
            sources,
            destinations,
            bipartite,
            degrees: Degrees::of(degrees),
            types: graph.type_counts(),
            fingerprint: graph.fingerprint().to_owned(),
        }
    }
}
