//! Versions 3 to 5 of the format: a file that grows at its end.
//!
//! After the magic bytes and the version comes the root, which says where the manifest is. The manifest lists the
//! segments. An append writes a segment and a new manifest after the old one, flushes them to the disk, and only then
//! rewrites the root, which is small enough to change in one step. So a reader sees all of an append or none of it,
//! and what a killed one left after the manifest is never read.
//!
//! From version 4 on, events may have keys, and a manifest says where the one before it is. From version 5 on,
//! events may have types, and events and nodes values.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufWriter, Seek, SeekFrom, Write},
    path::Path,
};

use anyhow::{Context, Result};
use cross_common::write_atomically;
use cross_graph::{Event, Graph, NO_LABEL, NO_TEXT, Nodes, TextInterner, Time, type_in};

use super::{
    contents,
    manifest::{About, Append, Manifest, Start, Totals, ends_of},
    pages::{Pages, Section, Writer},
    segment::{self, Segment},
};
use crate::{
    dataset::Dataset,
    keys::Keys,
    known::{Biography, Content, Ends, Known, KnownEvent, Outline, ends_by_node},
    merge::{Added, Addition},
    records::Records,
};

pub(super) const MAGIC: &[u8; 8] = b"CROSSGR\n";
pub(super) const FIRST_VERSION: u32 = 3;
pub(crate) const VERSION: u32 = 5;
/// The offset after the version.
pub(super) const ROOT: u64 = 12;
/// The manifest's offset and length, and the CRC-32 of the two.
const ROOT_BYTES: usize = 20;
/// A file is never written anew to save less than this.
const MIN_COMPACTED_BYTES: u64 = 1 << 20;

fn root_of(manifest: Section) -> Vec<u8> {
    let position = [manifest.offset.to_le_bytes(), manifest.bytes.to_le_bytes()].concat();
    [&position[..], &crc32fast::hash(&position).to_le_bytes()].concat()
}

/// Writes the version with the root, since a file of an earlier version becomes one of this by its first append.
pub(super) fn write_root(mut file: &File, manifest: Section) -> io::Result<()> {
    file.seek(SeekFrom::Start(0))?;
    file.write_all(&[&MAGIC[..], &VERSION.to_le_bytes(), &root_of(manifest)].concat())
}

/// Has `fill` write a file, which replaces the one at `path` in one step and is on the disk when this returns.
pub(super) fn replace(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    write_atomically(path, fill)?;
    // Appends to the new file are only as safe as its name is. Not every system can flush a folder.
    path.parent().and_then(|folder| File::open(folder).ok()).map(|folder| folder.sync_all());
    Ok(())
}

/// Writes a dataset as one segment.
pub(super) fn write(path: &Path, dataset: &Dataset, about: About, start: Start) -> Result<()> {
    let ends = ends_of(dataset);
    let totals = Totals::of(dataset, &ends);
    replace(path, |file| {
        write_root(file, Section::default())?;
        let mut out = Writer { out: &*file, offset: ROOT + ROOT_BYTES as u64 };
        let segments = vec![segment::write(&mut out, dataset, &ends)?];
        let label_of = dataset.labels.as_ref().map(|labels| labels.of);
        let types = dataset.graph.type_counts();
        let manifest = Manifest { about, label_of, totals, types, segments, start, append: None };
        Ok(write_root(file, out.section(&serde_json::to_vec(&manifest)?)?)?)
    })
}

/// A file whose manifest has been read.
pub(crate) struct Log {
    /// The dataset's name, for messages.
    pub name: String,
    pub(super) manifest: Manifest,
    pub(super) pages: Pages,
    segments: Vec<Segment>,
    /// Where the manifest is.
    pub(super) root: Section,
}

impl Log {
    pub(super) fn open(pages: Pages) -> Result<Log> {
        // An append may be rewriting the root at this moment.
        let read_root = |_| {
            let mut bytes = [0; ROOT_BYTES];
            pages.fill(ROOT, &mut bytes).ok()?;
            let [offset, length] = bytemuck::pod_read_unaligned(&bytes[..16]);
            Some(Section { offset, bytes: length }).filter(|&root| root_of(root) == bytes)
        };
        let root = pages.expect((0..3).find_map(read_root))?;
        Log::at(pages, root)
    }

    /// The file as the manifest at `root` describes it.
    pub(super) fn at(pages: Pages, root: Section) -> Result<Log> {
        let manifest: Manifest = pages.expect(serde_json::from_slice(&pages.all(root)?).ok())?;
        let segments: Option<Vec<Segment>> = manifest.segments.iter().map(Segment::at).collect();
        let is_sound =
            |segments: &Vec<Segment>| !segments.is_empty() && segments.iter().all(|one| one.range().end <= root.offset);
        let segments = pages.expect(segments.filter(is_sound))?;
        Ok(Log { name: pages.name.clone(), manifest, pages, segments, root })
    }

    /// A benchmark's own order and numbering are part of its protocol, so only a user's table gets the canonical ones.
    fn is_canonical(&self) -> bool {
        self.manifest.about.mapping.is_some()
    }

    /// The segments from the one at index `first` on, and any `more` after them, as one.
    fn joined(&self, first: usize, more: Option<Records>) -> Result<Records> {
        let read = |segment: &Segment| segment.read(&self.pages, self.manifest.label_of);
        let mut all = self.segments[first..].iter().map(read).collect::<Result<Vec<_>>>()?;
        all.extend(more);
        let oldest = all.remove(0);
        Ok(if all.is_empty() { oldest } else { oldest.joined(all, self.is_canonical(), first == 0) })
    }

    pub fn read(&self) -> Result<Dataset> {
        let about = self.manifest.about.clone();
        let extras = self.segments[0].read_extras(&self.pages, about.feature_width.unwrap_or(0))?;
        self.pages.expect(contents::dataset(about, self.joined(0, None)?, extras))
    }

    /// Checks every byte that a reader would read.
    pub fn verify(&self) -> Result<()> {
        self.segments.iter().try_for_each(|segment| segment.verify(&self.pages))
    }

    pub fn totals(&self) -> Totals {
        self.manifest.totals
    }

    /// The number of events of each type.
    pub fn types(&self) -> &BTreeMap<String, usize> {
        &self.manifest.types
    }

    pub fn revision(&self) -> u64 {
        self.manifest.about.revision
    }

    /// Whether what only an undo would read makes the file half as long again as its segments.
    pub fn needs_compaction(&self) -> bool {
        let live: u64 = self.segments.iter().map(Segment::range).map(|range| range.end - range.start).sum();
        self.root.end().saturating_sub(live) > MIN_COMPACTED_BYTES.max(live / 2)
    }

    /// Writes the file anew, as one segment. `path` is this file's, and the caller has the turn.
    pub fn compact(self, path: &Path) -> Result<()> {
        let (dataset, about) = (self.read()?, self.manifest.about.clone());
        // Not every system replaces a file that is open.
        drop(self);
        write(path, &dataset, about, Start::Compaction)
    }

    fn totals_with(&self, addition: &Addition) -> Result<Totals> {
        let Records { nodes, texts, events, .. } = &addition.records;
        let mut totals = self.manifest.totals;
        totals.idle_nodes += addition.added.nodes_added;
        totals.events += events.len();
        totals.has_text |= texts.texts().len() > 1;
        for (name, ends) in nodes.parts().0.iter().zip(ends_by_node(events, nodes.len())).filter(|&(_, ends)| ends != 0)
        {
            totals.count_ends(self.ends(name)?, ends);
        }
        for time in events.chunk_by(|a, b| a.time == b.time).map(|simultaneous| simultaneous[0].time) {
            let mut is_known = false;
            for segment in
                self.segments.iter().filter(|_| self.manifest.totals.span.is_some_and(|[_, last]| time <= last))
            {
                is_known = is_known || !segment.simultaneous(&self.pages, time)?.is_empty();
            }
            totals.timestamps += usize::from(!is_known);
            totals.span = Some(totals.span.map_or([time; 2], |[first, last]| [first.min(time), last.max(time)]));
        }
        Ok(totals)
    }

    /// Whether an append would have anything to store.
    pub fn is_changed_by(&self, Addition { records, mapping, .. }: &Addition, domain: Option<&str>) -> bool {
        let about = &self.manifest.about;
        !records.nodes.is_empty()
            || !records.node_labels.of.is_empty()
            || records.columns != about.columns
            || *mapping != about.mapping
            || domain.is_some_and(|domain| about.domain.as_deref() != Some(domain))
    }

    /// Stores an addition, all or nothing. `path` is this file's, and the caller has the turn.
    pub fn append(&mut self, path: &Path, addition: Addition, domain: Option<String>) -> Result<()> {
        let Added { events_added: added, events_replaced: replaced, .. } = addition.added;
        let mut manifest = self.manifest.clone();
        manifest.append = Some(Append { previous: self.root, added, replaced });
        manifest.about.mapping = addition.mapping.clone();
        manifest.about.columns = addition.records.columns.clone();
        manifest.about.domain = domain.or(manifest.about.domain);
        manifest.label_of = manifest.label_of.or(addition.records.labels.as_ref().map(|labels| labels.of));
        let tail = if addition.supersedes() {
            // No segment can take an event out of another, so the new one stands for them all.
            let before = self.read()?;
            let whole = addition.superseding(&before);
            crate::departed::note(path, &before.graph, &whole.graph)?;
            manifest.totals = Totals::of(&whole, &ends_of(&whole));
            manifest.types = whole.graph.type_counts();
            manifest.about = manifest.about.revised();
            manifest.segments.clear();
            whole
        } else {
            manifest.totals = self.totals_with(&addition)?;
            let rows = &addition.records.rows;
            for name in (0..rows.of.len()).map(|event| type_in(rows.get(event))).filter(|name| !name.is_empty()) {
                *manifest.types.entry(name.to_owned()).or_default() += 1;
            }
            // The new segment takes in the last ones until it is much smaller than the one before it. So there are few
            // segments, and each event is written only a few times.
            let mut kept = self.segments.len();
            let mut weight = addition.records.events.len() + addition.records.nodes.len();
            while kept > 1 && self.segments[kept - 1].weight() <= 2 * weight {
                kept -= 1;
                weight += self.segments[kept].weight();
            }
            manifest.segments.truncate(kept);
            self.joined(kept, Some(addition.records))?.into_dataset(manifest.about.clock.clone())
        };
        let context = || format!("cannot write {}", path.display());
        let file = File::options().write(true).open(path).with_context(context)?;
        let written = self.write_tail(&file, &tail, &mut manifest);
        let root = written.inspect_err(|_| _ = file.set_len(self.root.end())).with_context(context)?;
        let committed = write_root(&file, root).and_then(|()| file.sync_data());
        committed.inspect_err(|_| _ = write_root(&file, self.root)).with_context(context)?;
        self.segments = self.pages.expect(manifest.segments.iter().map(Segment::at).collect())?;
        self.manifest = manifest;
        self.root = root;
        Ok(())
    }

    /// Writes a segment and the manifest that lists it, over anything that a killed append left.
    fn write_tail(&self, mut file: &File, tail: &Dataset, manifest: &mut Manifest) -> Result<Section> {
        file.set_len(self.root.end())?;
        let offset = file.seek(SeekFrom::End(0))?;
        let mut out = Writer { out: BufWriter::with_capacity(1 << 16, file), offset };
        manifest.segments.push(segment::write(&mut out, tail, &ends_of(tail))?);
        let root = out.section(&serde_json::to_vec(manifest)?)?;
        out.out.flush()?;
        file.sync_data()?;
        Ok(root)
    }
}

impl Known for Log {
    fn outline(&self) -> Outline<'_> {
        let Manifest { about, label_of, totals, .. } = &self.manifest;
        Outline {
            name: &self.name,
            clock: &about.clock,
            two_kinds: about.two_kinds,
            mapping: about.mapping.as_ref(),
            label_of: *label_of,
            columns: &about.columns,
            types: self.types().len(),
            is_closed: about.negatives_from.is_some()
                || about.feature_width.is_some()
                || self.segments[0].has_unscored(),
            events: totals.events,
            span: totals.span,
        }
    }

    fn has_node(&self, name: &str) -> Result<bool> {
        self.segments.iter().try_fold(false, |found, segment| Ok(found || segment.find(&self.pages, name)?.is_some()))
    }

    fn has_type(&self, name: &str) -> bool {
        self.types().contains_key(name)
    }

    fn ends(&self, name: &str) -> Result<Ends> {
        self.segments.iter().try_fold(0, |ends, segment| Ok(ends | segment.ends(&self.pages, name)?))
    }

    fn biography(&self, name: &str) -> Result<Biography> {
        let mut biography = Biography::default();
        self.segments.iter().try_for_each(|segment| segment.add_to_biography(&self.pages, name, &mut biography))?;
        Ok(biography)
    }

    fn events_at(&self, time: Time, pairs: &[[&str; 2]]) -> Result<Vec<KnownEvent>> {
        let mut found = Vec::new();
        for segment in &self.segments {
            found.extend(segment.events_at(&self.pages, time, pairs, self.is_canonical())?);
        }
        Ok(found)
    }

    fn events_of_keys(&self, keys: &Keys) -> Result<Vec<Vec<Content<'_>>>> {
        let of_key = |key: &str| {
            let mut found = Vec::new();
            for segment in self.segments.iter().filter(|_| !key.is_empty()) {
                segment.add_events_of_key(&self.pages, key, &mut found)?;
            }
            Ok(found)
        };
        keys.names.texts().iter().map(of_key).collect()
    }

    fn fringe(&self) -> Result<Graph> {
        let mut rows = Vec::new();
        for segment in &self.segments {
            rows.extend(segment.fringe(&self.pages)?);
        }
        rows.sort_unstable();
        let mut nodes = Nodes::default();
        let event = |(time, ends): (Time, [String; 2])| {
            let [source, destination] = ends.map(|name| nodes.intern(&name));
            Event { time, source, destination, text: NO_TEXT, label: NO_LABEL }
        };
        let events = rows.into_iter().map(event).collect();
        Ok(Graph::new(nodes, TextInterner::default().finish(), events, self.manifest.about.clock.clone()))
    }
}
