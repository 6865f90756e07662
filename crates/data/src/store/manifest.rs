//! What a stored file says about itself.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
};

use cross_graph::{Clock, Columns, Time};
use serde::{Deserialize, Serialize};

use super::pages::Section;
use crate::{
    dataset::{Dataset, Split},
    ids::End,
    known::{BOTH_ENDS, Ends, bit, ends_by_node},
    labels::LabelOf,
    mapping::Mapping,
};

/// The counts of a dataset that an append keeps up to date without reading it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    /// The nodes that have an event.
    pub nodes: usize,
    /// The nodes that have none.
    pub idle_nodes: usize,
    /// The nodes that are the source of an event.
    pub sources: usize,
    /// The nodes that are the destination of an event.
    pub destinations: usize,
    /// The events.
    pub events: usize,
    /// Their distinct times.
    pub timestamps: usize,
    /// The times of the first and the last event.
    pub span: Option<[Time; 2]>,
    /// Whether any node or event has a text.
    pub has_text: bool,
}

impl Totals {
    pub(super) fn of(dataset: &Dataset, ends: &[Ends]) -> Totals {
        let events = dataset.graph.events();
        let mut totals = Totals {
            idle_nodes: ends.len(),
            events: events.len(),
            timestamps: events.chunk_by(|a, b| a.time == b.time).count(),
            span: events.first().zip(events.last()).map(|(first, last)| [first.time, last.time]),
            has_text: dataset.graph.has_text(),
            ..Totals::default()
        };
        ends.iter().for_each(|&ends| totals.count_ends(0, ends));
        totals
    }

    /// Counts a node that had been at the ends `old`, and is now also at the ends `new`.
    pub(super) fn count_ends(&mut self, old: Ends, new: Ends) {
        let gained = new & !old & BOTH_ENDS;
        let wakes = usize::from(old == 0 && new != 0);
        self.nodes += wakes;
        self.idle_nodes -= wakes;
        self.sources += usize::from(gained & bit(End::Source) != 0);
        self.destinations += usize::from(gained & bit(End::Destination) != 0);
    }

    /// Whether no node is both a source and a destination.
    pub fn is_bipartite(&self) -> bool {
        self.sources + self.destinations == self.nodes
    }

    /// The events for each possible pair, as [`Stats`](cross_graph::Stats) has it.
    pub fn density(&self) -> f64 {
        let [sources, destinations] =
            if self.is_bipartite() { [self.sources, self.destinations] } else { [self.nodes; 2] };
        self.events as f64 / (sources as f64 * destinations as f64).max(1.0)
    }
}

pub(super) fn ends_of(dataset: &Dataset) -> Vec<Ends> {
    ends_by_node(dataset.graph.events(), dataset.graph.nodes().len())
}

/// What every version of the format keeps about a dataset besides its events and nodes.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct About {
    /// In a snapshot, the hash of what it was made from.
    pub source: Option<String>,
    pub clock: Clock,
    pub domain: Option<String>,
    pub notes: Vec<String>,
    pub two_kinds: bool,
    pub mapping: Option<Mapping>,
    pub split: Option<Split>,
    /// The first event that has negatives.
    pub negatives_from: Option<usize>,
    pub feature_width: Option<usize>,
    #[serde(default)]
    pub columns: Columns,
    #[serde(default)]
    pub revision: u64,
}

impl About {
    pub fn of(dataset: &Dataset, source: Option<String>) -> About {
        About {
            source,
            clock: dataset.graph.clock().clone(),
            domain: dataset.domain.clone(),
            notes: dataset.notes.clone(),
            two_kinds: dataset.two_kinds,
            mapping: dataset.mapping.clone(),
            split: dataset.split,
            negatives_from: dataset.negatives.as_ref().map(|negatives| negatives.first),
            feature_width: Some(dataset.graph.features().width()).filter(|&width| width > 0),
            columns: dataset.graph.schema().columns().clone(),
            revision: dataset.revision,
        }
    }

    /// Gives the description a new revision, which is drawn by lot, since a name may be removed and imported again.
    pub fn revised(self) -> About {
        About { revision: RandomState::new().hash_one(self.revision), ..self }
    }
}

/// Where a segment is: its offset, and the length of each of its sections.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Extent(pub u64, pub Vec<u64>);

/// What last wrote a file whole. No append before that can be undone.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Start {
    #[default]
    EarlierRelease,
    Import,
    Compaction,
    Deletion,
    Erasure,
}

/// The append that wrote a manifest.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Append {
    /// The manifest before it.
    pub(super) previous: Section,
    /// The number of events that it added, and of those that they replaced.
    pub added: usize,
    pub replaced: usize,
}

/// The last section of a file, as JSON.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub about: About,
    pub label_of: Option<LabelOf>,
    pub totals: Totals,
    /// The number of events of each type.
    #[serde(default)]
    pub types: BTreeMap<String, usize>,
    /// The segments that count, oldest first.
    pub segments: Vec<Extent>,
    #[serde(default)]
    pub start: Start,
    pub append: Option<Append>,
}
