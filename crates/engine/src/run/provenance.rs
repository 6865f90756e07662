//! Tells a run's own data, with or without appended rows, from other data under the same name.

use cross_eval::sample;
use cross_graph::{Event, Graph, NO_TEXT, Past, Random, Texts, Time, mix};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The events that are looked for.
const LANDMARKS: usize = 32;

/// How a dataset relates to the one that a run was trained on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lineage {
    /// It has all the same events, and perhaps more.
    Same,
    /// It has much in common, but some events were changed or removed.
    Edited,
    /// It has little or nothing in common.
    Unrelated,
}

/// What a run remembers of its data's events. It holds hashes, and no name or text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provenance {
    last: Time,
    events: usize,
    /// The sum of the events' hashes, which does not depend on their order.
    digest: u64,
    /// Some events, each as its time and a hash of its ends.
    landmarks: Vec<(Time, u64)>,
}

fn hash(text: &str) -> u64 {
    blake3::hash(text.as_bytes()).as_bytes()[..8].iter().fold(0, |hash, &byte| hash << 8 | u64::from(byte))
}

fn ends(graph: &Graph, event: &Event) -> u64 {
    mix(hash(graph.nodes().name(event.source)), hash(graph.nodes().name(event.destination)))
}

/// `events` are the graph's first ones.
fn digest(graph: &Graph, events: &[Event]) -> u64 {
    let hashes =
        |texts: &Texts| -> Vec<u64> { (0..texts.len() as u32).into_par_iter().map(|id| hash(texts.get(id))).collect() };
    let names = hashes(graph.nodes().parts().0);
    let texts = hashes(graph.texts());
    let rows = hashes(graph.rows().0);
    let of_event = |(index, event): (usize, &Event)| {
        let row = Some(graph.row_id(index)).filter(|&row| row != NO_TEXT).map(|row| rows[row as usize]);
        let parts = [names[event.source as usize], names[event.destination as usize], texts[event.text as usize]];
        parts.into_iter().chain(row).fold(event.time.seed(), mix)
    };
    events.iter().enumerate().map(of_event).fold(0, u64::wrapping_add)
}

fn by_share(found: usize, sought: usize) -> Lineage {
    match found {
        _ if found == sought => Lineage::Same,
        _ if 2 * found >= sought => Lineage::Edited,
        _ => Lineage::Unrelated,
    }
}

impl Provenance {
    /// The marks of this graph.
    pub fn of(graph: &Graph) -> Provenance {
        let events = graph.events();
        let landmarks = sample(0..events.len(), LANDMARKS, &mut Random::new(0)).into_iter().map(|index| &events[index]);
        Provenance {
            last: events.last().map_or(Time::MIN, |event| event.time),
            events: events.len(),
            digest: digest(graph, events),
            landmarks: landmarks.map(|event| (event.time, ends(graph, event))).collect(),
        }
    }

    /// The time of the graph's last event.
    pub fn last_time(&self) -> Time {
        self.last
    }

    pub(super) fn lineage(&self, graph: &Graph) -> Lineage {
        let mut missing: Vec<(Time, u64)> = self.landmarks.clone();
        for simultaneous in self.landmarks.chunk_by(|a, b| a.0 == b.0) {
            let time = simultaneous[0].0;
            for event in &graph.events()[graph.count_before(time)..graph.count_through(time)] {
                let found = (time, ends(graph, event));
                missing.retain(|landmark| *landmark != found);
            }
        }
        let period = &graph.events()[..graph.count_through(self.last)];
        // Rows that arrive late fall within the period, and then the digest can tell nothing.
        let is_whole =
            || period.len() > self.events || period.len() == self.events && digest(graph, period) == self.digest;
        match by_share(self.landmarks.len() - missing.len(), self.landmarks.len()) {
            Lineage::Same if !is_whole() => Lineage::Edited,
            lineage => lineage,
        }
    }
}

/// The lineage for a run without a [`Provenance`], judged by the nodes that its training saw in these first `events`.
pub(super) fn lineage_by_nodes(identities: &[String], events: usize, training: Past, graph: &Graph) -> Lineage {
    let is_there = |name: &&String| graph.nodes().find(name).is_some_and(|node| !training.history(node).is_empty());
    match by_share(identities.iter().filter(is_there).count(), identities.len()) {
        Lineage::Same if training.events().len() < events => Lineage::Edited,
        lineage => lineage,
    }
}
