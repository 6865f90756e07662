//! Goes back to the manifest before the last append, which is still in the file with all that it lists.

use std::{
    io::{self, Read, Seek},
    path::Path,
};

use anyhow::Result;
use cross_common::not_found;

use super::{
    Stored, Version,
    log::{self, Log},
    manifest::{Append, Manifest, Start},
    pages::Writer,
};

impl Stored {
    /// The file as it was before its last append, and that append. An error says why there is none to go back to.
    pub fn before_last_append(self, name: &str) -> Result<(Log, Append)> {
        let start = match self.0 {
            Version::Legacy(..) => Start::EarlierRelease,
            Version::Current(log) => match log.manifest.append {
                Some(append) => return Ok((Log::at(log.pages, append.previous)?, append)),
                None => log.manifest.start,
            },
        };
        let reason = match start {
            Start::Import => "it is as it was imported",
            Start::EarlierRelease => "an earlier release wrote its file, and kept no record of appends",
            Start::Compaction => "the earlier appends were merged with the rest when its file was compacted",
            Start::Deletion => "`data delete` wrote its file anew, which is for good",
            Start::Erasure => "`data forget` wrote its file anew, which is for good",
        };
        Err(not_found!("there is nothing to undo in {name}: {reason}. `cross data delete` takes out any events"))
    }
}

impl Log {
    /// Makes this the whole file at `path`, under a new revision. It is copied and not cut short, since a reader may
    /// still be at the bytes that follow.
    pub fn restore(self, path: &Path) -> Result<()> {
        log::replace(path, move |file| {
            let Log { manifest, pages, root, .. } = self;
            (&pages.file).rewind()?;
            let offset = io::copy(&mut (&pages.file).take(root.offset), file)?;
            let manifest = Manifest { about: manifest.about.revised(), ..manifest };
            let root = Writer { out: &*file, offset }.section(&serde_json::to_vec(&manifest)?)?;
            Ok(log::write_root(file, root)?)
        })
    }
}
