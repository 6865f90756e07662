//! What describes a graph in a few numbers.

use rayon::prelude::*;
use serde::Serialize;

use crate::{Graph, NodeId, Texts, Time};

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
    pub fingerprint: String,
}

impl Stats {
    pub fn of(graph: &Graph) -> Stats {
        let events = graph.events();
        let all = graph.through(Time::MAX);
        let (mut nodes, mut sources, mut destinations, mut repeats) = (0, 0, 0, 0);
        let most_at_once = events.chunk_by(|a, b| a.time == b.time).map(<[_]>::len).max().unwrap_or(0);
        let mut first_met = rustc_hash::FxHashMap::default();
        for node in 0..graph.nodes().len() as NodeId {
            let history = all.history(node);
            nodes += usize::from(!history.is_empty());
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
            fingerprint: graph.fingerprint().to_owned(),
        }
    }
}

fn digests(texts: &Texts) -> Vec<u64> {
    let digest = |id| bytemuck::pod_read_unaligned(&blake3::hash(texts.get(id).as_bytes()).as_bytes()[..8]);
    (0..texts.len() as u32).into_par_iter().map(digest).collect()
}

pub(crate) fn fingerprint(graph: &Graph) -> String {
    let (names, own_texts) = graph.nodes().parts();
    let texts = digests(graph.texts());
    let mut nodes: Vec<u64> =
        digests(names).into_iter().zip(own_texts).map(|(name, &text)| crate::mix(name, texts[text as usize])).collect();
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
