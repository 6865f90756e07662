//! A dataset as one binary file, for imported data and for snapshots of large sources. Numbers are little-endian.

mod contents;
mod legacy;
mod log;
mod manifest;
mod pages;
mod segment;
mod turn;
mod undo;

use std::path::Path;

use anyhow::{Result, ensure};

pub use self::manifest::Totals;
use self::{
    legacy::Sections,
    log::{FIRST_VERSION, MAGIC, ROOT},
    manifest::About,
    pages::Pages,
};
pub(crate) use self::{
    log::{Log, VERSION},
    manifest::Start,
    turn::Turn,
};
use crate::dataset::Dataset;

pub(crate) const EXTENSION: &str = "graph";

/// Whether a path is named as a stored file is.
pub(crate) fn is_stored(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == EXTENSION)
}

/// Writes a dataset whole, under a new revision. A reader finds the old file or the new one.
pub(crate) fn write(path: &Path, dataset: &Dataset, start: Start) -> Result<()> {
    log::write(path, dataset, About::of(dataset, None).revised(), start)
}

/// Writes a dataset as the snapshot of the files with this hash.
pub(crate) fn write_snapshot(path: &Path, dataset: &Dataset, source: String) -> Result<()> {
    log::write(path, dataset, About::of(dataset, Some(source)), Start::Import)
}

/// A stored file in any version of the format.
pub(crate) struct Stored(Version);

enum Version {
    Legacy(Pages, u32),
    Current(Box<Log>),
}

impl Stored {
    pub fn open(path: &Path) -> Result<Stored> {
        let pages = Pages::open(path)?;
        let mut start = [0; ROOT as usize];
        pages.fill(0, &mut start)?;
        let version: u32 = bytemuck::pod_read_unaligned(pages.expect(start.strip_prefix(MAGIC))?);
        ensure!(
            version <= VERSION,
            "{} has format {version}, and this release reads up to {VERSION}: update cross",
            pages.name
        );
        Ok(Stored(if version < FIRST_VERSION {
            Version::Legacy(pages, version)
        } else {
            Version::Current(Box::new(Log::open(pages)?))
        }))
    }

    /// The numbers of nodes and of events, without reading them.
    pub fn counts(&self) -> Result<(usize, usize)> {
        match &self.0 {
            Version::Legacy(pages, _) => {
                Sections::new(pages, ROOT).header().map(|header| (header.nodes, header.events))
            }
            Version::Current(log) => {
                let totals = log.manifest.totals;
                Ok((totals.nodes + totals.idle_nodes, totals.events))
            }
        }
    }

    /// Whether it is a snapshot of the files with this hash.
    pub fn is_snapshot_of(&self, source: &str) -> bool {
        matches!(&self.0, Version::Current(log) if log.manifest.about.source.as_deref() == Some(source))
    }

    /// The [revision](Dataset::revision) of its dataset.
    pub fn revision(&self) -> u64 {
        match &self.0 {
            Version::Legacy(..) => 0,
            Version::Current(log) => log.revision(),
        }
    }

    /// The offset from which the file holds only what a killed append left. Earlier versions were never appended to.
    pub fn end(&self) -> Option<u64> {
        if let Version::Current(log) = &self.0 { Some(log.root.end()) } else { None }
    }

    pub fn read(&self) -> Result<Dataset> {
        match &self.0 {
            Version::Legacy(pages, version) => Sections::new(pages, ROOT).dataset(*version),
            Version::Current(log) => log.read(),
        }
    }

    /// Opens a file for appends. One of release 0.1.0 is first written anew, with the same contents.
    pub fn open_log(path: &Path) -> Result<Log> {
        match Stored::open(path)? {
            Stored(Version::Current(log)) => Ok(*log),
            legacy => {
                let dataset = legacy.read()?;
                // Not every system replaces a file that is open.
                drop(legacy);
                log::write(path, &dataset, About::of(&dataset, None), Start::EarlierRelease)?;
                Log::open(Pages::open(path)?)
            }
        }
    }
}
