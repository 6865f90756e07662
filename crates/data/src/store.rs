//! A dataset as one binary file, for imported data and for snapshots of large sources.
//!
//! After the magic bytes and the version come the sections, each a byte count and its bytes, and then the BLAKE3 hash
//! of them all. Version 1 has the first seven, version 2 five more for what benchmarks bring, and version 3 one for
//! the nodes' timelines. Numbers are little-endian.

use std::{
    fs::File,
    io::{Read, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use cross_common::write_atomically;
use cross_graph::{Clock, Event, Features, Graph, MAX_EVENTS, NO_LABEL, NodeId, Nodes, TextId, Texts, Time};
use serde::{Deserialize, Serialize};

use crate::{Dataset, GivenNegatives, Labels, Mapping, Split};

pub(crate) const EXTENSION: &str = "graph";
const MAGIC: &[u8; 8] = b"CROSSGR\n";
const VERSION: u32 = 3;

const _: () = assert!(cfg!(target_endian = "little"), "sections are written as they lie in memory");

/// A node with its birth and its dated texts.
type StoredTimeline = (NodeId, Option<Time>, Vec<(Time, TextId)>);

/// The first section, as JSON.
#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub nodes: usize,
    pub events: usize,
    /// In a snapshot, the hash of what it was made from.
    pub source: Option<String>,
    clock: Clock,
    domain: Option<String>,
    notes: Vec<String>,
    labels: Option<Labels>,
    two_kinds: bool,
    mapping: Option<Mapping>,
    split: Option<Split>,
    /// The first event that has negatives.
    negatives_from: Option<usize>,
    feature_width: Option<usize>,
}

/// Replaces the file in one step, so that a reader finds either the old dataset or the new one.
pub(crate) fn write(path: &Path, dataset: &Dataset, source: Option<String>) -> Result<()> {
    let Dataset { graph, domain, notes, labels, two_kinds, mapping, split, negatives, unscored, .. } = dataset;
    let (nodes, events, clock) = (graph.nodes().len(), graph.events().len(), graph.clock().clone());
    let header = Header {
        nodes,
        events,
        source,
        clock,
        domain: domain.clone(),
        notes: notes.clone(),
        labels: labels.clone(),
        two_kinds: *two_kinds,
        mapping: mapping.clone(),
        split: *split,
        negatives_from: negatives.as_ref().map(|negatives| negatives.first),
        feature_width: Some(graph.features().width()).filter(|&width| width > 0),
    };
    let header = serde_json::to_vec(&header)?;
    let node_labels = serde_json::to_vec(&dataset.node_labels)?;
    let timelines = graph.nodes().timelines().into_iter().map(|(node, own)| (node, own.birth, &own.texts));
    let timelines = serde_json::to_vec(&timelines.collect::<Vec<_>>())?;
    let (names, node_texts) = graph.nodes().parts();
    let sections: [&[u8]; 13] = [
        &header,
        names.parts().0.as_bytes(),
        bytemuck::cast_slice(names.parts().1),
        graph.texts().parts().0.as_bytes(),
        bytemuck::cast_slice(graph.texts().parts().1),
        bytemuck::cast_slice(node_texts),
        bytemuck::cast_slice(graph.events()),
        bytemuck::cast_slice(graph.features().parts().1),
        negatives.as_ref().map_or(&[], |negatives| bytemuck::cast_slice(&negatives.ends)),
        negatives.as_ref().map_or(&[], |negatives| bytemuck::cast_slice(&negatives.nodes)),
        bytemuck::cast_slice(unscored),
        &node_labels,
        &timelines,
    ];
    write_atomically(path, |file| {
        let mut hasher = blake3::Hasher::new();
        file.write_all(MAGIC)?;
        file.write_all(&VERSION.to_le_bytes())?;
        for section in sections {
            file.write_all(&(section.len() as u64).to_le_bytes())?;
            file.write_all(section)?;
            hasher.update(section);
        }
        Ok(file.write_all(hasher.finalize().as_bytes())?)
    })
}

/// A stored file whose header has been read.
pub(crate) struct Stored {
    pub header: Header,
    sections: Sections,
}

struct Sections {
    file: File,
    size: u64,
    version: u32,
    hasher: blake3::Hasher,
    damaged: String,
}

impl Stored {
    pub fn open(path: &Path) -> Result<Stored> {
        let name = path.display();
        let mut file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        let damaged = format!("{name} is damaged; restore it, or import the data again with --replace");
        let mut start = [0; 12];
        ensure!(file.read_exact(&mut start).is_ok() && start.starts_with(MAGIC), damaged);
        let version: u32 = bytemuck::pod_read_unaligned(&start[8..]);
        ensure!(
            version <= VERSION,
            "{name} has format {version}, and this release reads up to {VERSION}: update cross"
        );
        let mut sections =
            Sections { size: file.metadata()?.len(), file, version, hasher: blake3::Hasher::new(), damaged };
        let header = sections.next().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok(Stored { header: header.with_context(|| sections.damaged.clone())?, sections })
    }

    pub fn read(mut self) -> Result<Dataset> {
        self.sections.dataset(self.header).context(self.sections.damaged)
    }
}

impl Sections {
    fn next<T: Pod>(&mut self) -> Option<Vec<T>> {
        let mut count = [0; 8];
        self.file.read_exact(&mut count).ok()?;
        let bytes = Some(u64::from_le_bytes(count))
            .filter(|&bytes| bytes <= self.size && bytes % size_of::<T>() as u64 == 0)?;
        let mut items = vec![T::zeroed(); bytes as usize / size_of::<T>()];
        self.file.read_exact(bytemuck::cast_slice_mut(&mut items)).ok()?;
        self.hasher.update(bytemuck::cast_slice(&items));
        Some(items)
    }

    fn texts(&mut self) -> Option<Texts> {
        Texts::from_parts(String::from_utf8(self.next()?).ok()?, self.next()?)
    }

    fn since_version_2<T: Pod>(&mut self) -> Option<Vec<T>> {
        if self.version < 2 { Some(Vec::new()) } else { self.next() }
    }

    fn dataset(&mut self, header: Header) -> Option<Dataset> {
        let Header { clock, domain, notes, labels, two_kinds, mapping, split, .. } = header;
        let (names, texts) = (self.texts()?, self.texts()?);
        let (node_texts, events): (Vec<TextId>, Vec<Event>) = (self.next()?, self.next()?);
        let features = Features::from_parts(header.feature_width.unwrap_or(0), self.since_version_2()?)?;
        let (ends, nodes, unscored) = (self.since_version_2()?, self.since_version_2()?, self.since_version_2()?);
        let negatives = header.negatives_from.map(|first| GivenNegatives { first, ends, nodes });
        let node_labels =
            if self.version < 2 { Default::default() } else { serde_json::from_slice(&self.next()?).ok()? };
        let timelines: Vec<StoredTimeline> =
            if self.version < 3 { Vec::new() } else { serde_json::from_slice(&self.next()?).ok()? };
        let mut hash = [0; 32];
        self.file.read_exact(&mut hash).ok()?;

        let classes = labels.as_ref().map_or(0, |labels| labels.names.len());
        let is_text = |&text: &TextId| (text as usize) < texts.len();
        let is_sound = |event: &Event| {
            (event.source.max(event.destination) as usize) < names.len()
                && is_text(&event.text)
                && (event.label == NO_LABEL || (event.label as usize) < classes)
        };
        let sound = events.len() <= MAX_EVENTS
            && node_texts.iter().all(is_text)
            && events.iter().all(is_sound)
            && (features.width() == 0 || features.rows() == texts.len())
            && negatives.iter().all(|negatives| negatives.is_sound(names.len()));
        (self.hasher.finalize() == hash && sound).then_some(())?;
        let mut nodes = Nodes::from_parts(names, node_texts)?;
        for (node, birth, dated) in timelines {
            ((node as usize) < nodes.len() && dated.iter().all(|(_, text)| is_text(text))).then_some(())?;
            birth.into_iter().for_each(|birth| nodes.set_birth(node, birth));
            dated.into_iter().for_each(|(time, text)| nodes.set_text_from(node, time, text));
        }
        let graph = match features.width() {
            0 => Graph::new(nodes, texts, events, clock),
            _ => Graph::with_features(nodes, features, events, clock),
        };
        Some(Dataset {
            domain,
            notes,
            labels,
            node_labels,
            two_kinds,
            mapping,
            split,
            negatives,
            unscored,
            ..Dataset::new(graph)
        })
    }
}
