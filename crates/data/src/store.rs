//! A dataset as one binary file, for imported data and for snapshots of large sources.
//!
//! After the magic bytes and the version come seven sections, each a byte count and its bytes, and then the BLAKE3 hash
//! of them all. Numbers are little-endian.

use std::{
    fs::{self, File},
    io::{Read, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use cross_graph::{Clock, Event, Graph, MAX_EVENTS, NO_LABEL, Nodes, TextId, Texts};
use serde::{Deserialize, Serialize};

use crate::{Dataset, Labels, Mapping};

pub(crate) const EXTENSION: &str = "graph";
const MAGIC: &[u8; 8] = b"CROSSGR\n";
const VERSION: u32 = 1;

const _: () = assert!(cfg!(target_endian = "little"), "sections are written as they lie in memory");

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
}

/// Replaces the file in one step, so that a reader finds either the old dataset or the new one.
pub(crate) fn write(path: &Path, dataset: &Dataset, source: Option<String>) -> Result<()> {
    let Dataset { graph, domain, notes, labels, two_kinds, mapping, .. } = dataset.clone();
    let (nodes, events, clock) = (graph.nodes().len(), graph.events().len(), graph.clock().clone());
    let header = Header { nodes, events, source, clock, domain, notes, labels, two_kinds, mapping };
    let header = serde_json::to_vec(&header)?;
    let (names, node_texts) = graph.nodes().parts();
    let sections: [&[u8]; 7] = [
        &header,
        names.parts().0.as_bytes(),
        bytemuck::cast_slice(names.parts().1),
        graph.texts().parts().0.as_bytes(),
        bytemuck::cast_slice(graph.texts().parts().1),
        bytemuck::cast_slice(node_texts),
        bytemuck::cast_slice(graph.events()),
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

pub(crate) fn write_atomically(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let write = || -> Result<()> {
        let folder = path.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        // Created like any other file, as a temporary file's own mode would lock colleagues out.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        fill(file.as_file_mut())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A stored file whose header has been read.
pub(crate) struct Stored {
    pub header: Header,
    sections: Sections,
}

struct Sections {
    file: File,
    size: u64,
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
        let mut sections = Sections { size: file.metadata()?.len(), file, hasher: blake3::Hasher::new(), damaged };
        let header = sections.next().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok(Stored { header: header.with_context(|| sections.damaged.clone())?, sections })
    }

    pub fn read(mut self) -> Result<Dataset> {
        let Header { clock, domain, notes, labels, two_kinds, mapping, .. } = self.header;
        let classes = labels.as_ref().map_or(0, |labels| labels.names.len());
        let graph = self.sections.graph(clock, classes).context(self.sections.damaged)?;
        Ok(Dataset { domain, notes, labels, two_kinds, mapping, ..Dataset::new(graph) })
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

    fn graph(&mut self, clock: Clock, classes: usize) -> Option<Graph> {
        let (names, texts) = (self.texts()?, self.texts()?);
        let (node_texts, events): (Vec<TextId>, Vec<Event>) = (self.next()?, self.next()?);
        let mut hash = [0; 32];
        self.file.read_exact(&mut hash).ok()?;
        let is_text = |&text: &TextId| (text as usize) < texts.len();
        let is_sound = |event: &Event| {
            (event.source.max(event.destination) as usize) < names.len()
                && is_text(&event.text)
                && (event.label == NO_LABEL || (event.label as usize) < classes)
        };
        let sound = events.len() <= MAX_EVENTS && node_texts.iter().all(is_text) && events.iter().all(is_sound);
        (self.hasher.finalize() == hash && sound).then_some(())?;
        Some(Graph::new(Nodes::from_parts(names, node_texts)?, texts, events, clock))
    }
}
