//! What describes a graph in a few numbers.

use rayon::prelude::*;
use serde::Serialize;

use crate::{Graph, NodeId, Time};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stats {
    /// Nodes with at least one event.
    pub nodes: usize,
    pub events: usize,
    pub timestamps: usize,
    /// The share of events whose directed pair occurred at a strictly earlier time.
    pub repeat_ratio: f64,
    /// Events per possible pair, repeats included, so it can exceed 1.
    pub density: f64,
    pub sources: usize,
    pub destinations: usize,
    /// Whether no node is both a source and a destination.
    pub bipartite: bool,
    pub degrees: Degrees,
    pub fingerprint: String,
}

/// Of the nodes with an event. A node's degree is the number of its events, in either direction.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Degrees {
    pub mean: f64,
    pub median: usize,
    pub most: usize,
    /// How many nodes have degree 1, 2 to 3, 4 to 7, and so on.
    pub histogram: Vec<usize>,
}

impl Degrees {
    fn of(mut degrees: Vec<usize>) -> Degrees {
        degrees.sort_unstable();
        let most = degrees.last().copied().unwrap_or(0);
        let below = |power: u32| degrees.partition_point(|&degree| degree < 1 << power);
        Degrees {
            mean: degrees.iter().sum::<usize>() as f64 / degrees.len().max(1) as f64,
            median: degrees.get(degrees.len() / 2).copied().unwrap_or(0),
            most,
            histogram: (0..=most.max(1).ilog2()).map(|power| below(power + 1) - below(power)).collect(),
        }
    }
}

impl Stats {
    pub fn of(graph: &Graph) -> Stats {
        let events = graph.events();
        let all = graph.through(Time::MAX);
        let (mut degrees, mut sources, mut destinations, mut repeats) = (Vec::new(), 0, 0, 0);
        let most_at_once = events.chunk_by(|a, b| a.time == b.time).map(<[_]>::len).max().unwrap_or(0);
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
                let (first, this) =
                    (*first_met.entry(link.partner()).or_insert(link.event()) as usize, link.event() as usize);
                // Events this far apart cannot be simultaneous, which saves a cache miss for nearly every link.
                repeats +=
                    usize::from(this - first >= most_at_once || this > first && events[first].time < events[this].time);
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
            fingerprint: graph.fingerprint().to_owned(),
        }
    }
}

fn digests<'a>(count: usize, bytes: impl Fn(u32) -> &'a [u8] + Sync) -> Vec<u64> {
    let digest = |id| bytemuck::pod_read_unaligned(&blake3::hash(bytes(id)).as_bytes()[..8]);
    (0..count as u32).into_par_iter().map(digest).collect()
}

pub(crate) fn fingerprint(graph: &Graph) -> String {
    let (names, own_texts) = graph.nodes().parts();
    let texts = digests(graph.texts().len(), |id| match graph.features().width() {
        0 => graph.texts().get(id).as_bytes(),
        _ => bytemuck::cast_slice(graph.features().row(id)),
    });
    let names = digests(names.len(), |id| names.get(id).as_bytes());
    let mut nodes: Vec<u64> =
        names.into_iter().zip(own_texts).map(|(name, &text)| crate::mix(name, texts[text as usize])).collect();
    for (node, timeline) in graph.nodes().timelines() {
        let dated = timeline.texts.iter().flat_map(|&(time, text)| [time.seed(), texts[text as usize]]);
        let words = timeline.birth.map(|birth| birth.seed()).into_iter().chain(dated);
        nodes[node as usize] = words.fold(nodes[node as usize], crate::mix);
    }
    let mut hasher = blake3::Hasher::new();
    for events in graph.events().chunks(4096) {
        let words = events.iter().flat_map(|event| {
            let ends = [event.source, event.destination].map(|node| nodes[node as usize]);
            [event.time.seed(), ends[0], ends[1], texts[event.text as usize], event.label as u64]
        });
        hasher.update(bytemuck::cast_slice(&words.collect::<Vec<u64>>()));
    }
    nodes.sort_unstable();
    hasher.update(bytemuck::cast_slice(&nodes));
    hasher.finalize().to_hex()[..16].to_owned()
}
