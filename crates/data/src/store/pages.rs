//! Sections of a file that are checked page by page, so that any part can be read and trusted without the rest.
//!
//! A section is its bytes, followed by the CRC-32 of each of its pages.

use std::{
    cell::RefCell,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::Path,
    rc::Rc,
};

use anyhow::{Context, Result};
use bytemuck::Pod;
use cross_common::invalid_data;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

const PAGE: u64 = 1024;

const _: () = assert!(cfg!(target_endian = "little"), "sections are written as they lie in memory");

/// Where a section is in its file.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Section {
    pub offset: u64,
    /// Its length without the checksums.
    pub bytes: u64,
}

impl Section {
    /// The offset after its checksums.
    pub fn end(self) -> u64 {
        self.offset.saturating_add(self.bytes).saturating_add(self.bytes.div_ceil(PAGE) * 4)
    }

    /// The number of items of type `T` in it.
    pub fn count<T>(self) -> usize {
        self.bytes as usize / size_of::<T>()
    }
}

fn checksums(bytes: &[u8]) -> Vec<u32> {
    bytes.chunks(PAGE as usize).map(crc32fast::hash).collect()
}

/// Writes sections one after another.
pub(super) struct Writer<W> {
    pub out: W,
    /// The offset of the next section.
    pub offset: u64,
}

impl<W: Write> Writer<W> {
    pub fn section(&mut self, bytes: &[u8]) -> io::Result<Section> {
        let section = Section { offset: self.offset, bytes: bytes.len() as u64 };
        self.out.write_all(bytes)?;
        self.out.write_all(bytemuck::cast_slice(&checksums(bytes)))?;
        self.offset = section.end();
        Ok(section)
    }
}

/// Reads a stored file, and keeps the single pages that it has read.
pub(super) struct Pages {
    pub file: File,
    /// The file, as errors name it.
    pub name: String,
    /// By offset.
    cache: RefCell<FxHashMap<u64, Rc<[u8]>>>,
}

impl Pages {
    pub fn open(path: &Path) -> Result<Pages> {
        let name = path.display().to_string();
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        Ok(Pages { file, name, cache: RefCell::default() })
    }

    pub fn damaged(&self) -> anyhow::Error {
        invalid_data!("{} is damaged; restore it, or import the data again with `replace`", self.name)
    }

    /// A value that every sound file has.
    pub fn expect<T>(&self, value: Option<T>) -> Result<T> {
        value.ok_or_else(|| self.damaged())
    }

    /// Fills `bytes` from an offset, unchecked.
    pub fn fill(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let mut file = &self.file;
        match file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(bytes)) {
            Err(error) if matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidInput) => {
                Err(self.damaged())
            }
            outcome => outcome.with_context(|| format!("cannot read {}", self.name)),
        }
    }

    /// The items in a range of the file, unchecked.
    pub fn unchecked<T: Pod>(&self, offset: u64, bytes: u64) -> Result<Vec<T>> {
        let is_there = offset.saturating_add(bytes) <= self.file.metadata()?.len();
        self.expect((is_there && bytes.is_multiple_of(size_of::<T>() as u64)).then_some(()))?;
        let mut items = vec![T::zeroed(); bytes as usize / size_of::<T>()];
        self.fill(offset, bytemuck::cast_slice_mut(&mut items))?;
        Ok(items)
    }

    /// All the items of a section.
    pub fn all<T: Pod>(&self, section: Section) -> Result<Vec<T>> {
        if section.bytes == 0 {
            return Ok(Vec::new());
        }
        let items: Vec<T> = self.unchecked(section.offset, section.bytes)?;
        let stored: Vec<u32> = self.unchecked(section.offset + section.bytes, section.bytes.div_ceil(PAGE) * 4)?;
        self.expect((checksums(bytemuck::cast_slice(&items)) == stored).then_some(items))
    }

    /// Checks all of a section, in little memory.
    pub fn verify(&self, section: Section) -> Result<()> {
        const PAGES_AT_ONCE: usize = 256;
        let stored: Vec<u32> = self.unchecked(section.offset + section.bytes, section.bytes.div_ceil(PAGE) * 4)?;
        let mut buffer = vec![0; (section.bytes as usize).min(PAGES_AT_ONCE * PAGE as usize)];
        let mut start = 0;
        for stored in stored.chunks(PAGES_AT_ONCE) {
            buffer.truncate((section.bytes - start) as usize);
            self.fill(section.offset + start, &mut buffer)?;
            self.expect((checksums(&buffer) == stored).then_some(()))?;
            start += buffer.len() as u64;
        }
        Ok(())
    }

    fn page(&self, section: Section, index: u64) -> Result<Rc<[u8]>> {
        let offset = section.offset + index * PAGE;
        if let Some(page) = self.cache.borrow().get(&offset) {
            return Ok(page.clone());
        }
        let mut buffer = [0; PAGE as usize];
        let page = &mut buffer[..PAGE.min(section.bytes - index * PAGE) as usize];
        let mut checksum = [0; 4];
        self.fill(offset, page)?;
        self.fill(section.offset + section.bytes + index * 4, &mut checksum)?;
        self.expect((crc32fast::hash(page).to_le_bytes() == checksum).then_some(()))?;
        Ok(self.cache.borrow_mut().entry(offset).or_insert(Rc::from(&*page)).clone())
    }

    /// Fills `bytes` from an offset within a section.
    fn fill_checked(&self, section: Section, mut start: u64, mut bytes: &mut [u8]) -> Result<()> {
        self.expect((start.saturating_add(bytes.len() as u64) <= section.bytes).then_some(()))?;
        while !bytes.is_empty() {
            let page = self.page(section, start / PAGE)?;
            start += bytes.write(&page[(start % PAGE) as usize..])? as u64;
        }
        Ok(())
    }

    /// One item of a section.
    pub fn item<T: Pod>(&self, section: Section, index: usize) -> Result<T> {
        let mut item = T::zeroed();
        self.fill_checked(section, (index * size_of::<T>()) as u64, bytemuck::bytes_of_mut(&mut item))?;
        Ok(item)
    }

    /// One of the strings that are joined in a section, given the section of their ends.
    pub fn text(&self, [joined, ends]: [Section; 2], index: u32) -> Result<String> {
        let start: u64 = index.checked_sub(1).map_or(Ok(0), |before| self.item(ends, before as usize))?;
        let end: u64 = self.item(ends, index as usize)?;
        let mut bytes = vec![0; self.expect(end.checked_sub(start).filter(|_| end <= joined.bytes))? as usize];
        self.fill_checked(joined, start, &mut bytes)?;
        self.expect(String::from_utf8(bytes).ok())
    }

    /// The first index in `range` whose item is not `before`, as [`slice::partition_point`] finds it.
    pub fn partition_point<T: Pod>(
        &self,
        section: Section,
        mut range: Range<usize>,
        before: impl Fn(T) -> Result<bool>,
    ) -> Result<usize> {
        while !range.is_empty() {
            let middle = range.start + range.len() / 2;
            range = if before(self.item(section, middle)?)? { middle + 1..range.end } else { range.start..middle };
        }
        Ok(range.start)
    }
}
