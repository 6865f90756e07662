//! Versions 1 and 2 of the format, which release 0.1.0 wrote.
//!
//! After the magic bytes and the version come the sections, each a byte count and its bytes, and then the BLAKE3 hash
//! of them all. Version 1 has the first seven, and version 2 five more for what benchmarks bring.

use anyhow::Result;
use bytemuck::Pod;
use cross_graph::{Features, Texts};
use serde::Deserialize;

use super::{
    contents::{self, Extras},
    manifest::About,
    pages::Pages,
};
use crate::{dataset::Dataset, labels::Labels};

/// The first section, as JSON.
#[derive(Deserialize)]
pub(super) struct Header {
    pub nodes: usize,
    pub events: usize,
    labels: Option<Labels>,
    #[serde(flatten)]
    pub about: About,
}

/// Reads the sections in order.
pub(super) struct Sections<'a> {
    pages: &'a Pages,
    offset: u64,
    hasher: blake3::Hasher,
}

impl<'a> Sections<'a> {
    /// `offset` is where the first section begins.
    pub fn new(pages: &'a Pages, offset: u64) -> Sections<'a> {
        Sections { pages, offset, hasher: blake3::Hasher::new() }
    }

    fn next<T: Pod>(&mut self) -> Result<Vec<T>> {
        let bytes: u64 = self.pages.unchecked(self.offset, 8)?[0];
        let items = self.pages.unchecked(self.offset + 8, bytes)?;
        self.offset += 8 + bytes;
        self.hasher.update(bytemuck::cast_slice(&items));
        Ok(items)
    }

    fn texts(&mut self) -> Result<Texts> {
        self.pages.expect(contents::texts(self.next()?, self.next()?))
    }

    pub fn header(&mut self) -> Result<Header> {
        self.pages.expect(serde_json::from_slice(&self.next()?).ok())
    }

    pub fn dataset(mut self, version: u32) -> Result<Dataset> {
        let pages = self.pages;
        let Header { labels, about, .. } = self.header()?;
        let names = self.texts()?;
        let texts = self.texts()?;
        let node_texts = self.next()?;
        let events = self.next()?;
        let mut extras = Extras::default();
        let mut node_labels = Default::default();
        if version >= 2 {
            let features = pages.expect(Features::from_parts(about.feature_width.unwrap_or(0), self.next()?))?;
            extras = Extras { features, negative_ends: self.next()?, negatives: self.next()?, unscored: self.next()? };
            node_labels = pages.expect(serde_json::from_slice(&self.next()?).ok())?;
        }
        pages.expect((pages.unchecked::<u8>(self.offset, 32)? == self.hasher.finalize().as_bytes()).then_some(()))?;
        let records = pages.expect(contents::records(names, node_texts, texts, events, labels, node_labels))?;
        pages.expect(contents::dataset(about, records, extras))
    }
}
