//! The vectors of one table of texts, as a file that is mapped and not loaded.
//!
//! A file is rows of `i16` and their BLAKE3 hash. Its name hashes all that they depend on. It can always be made again from the
//! cache, so that any of them may be deleted. In a workspace the name starts with the mark of the table's dataset.

use std::{
    cmp::Reverse,
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Context, Result, ensure};
use cross_common::write_file;
use cross_graph::{TextId, Texts};
use memmap2::{Mmap, MmapMut};

use super::{EncoderSettings, checkpoint::Identity, settings::hasher};
use crate::Mark;

const EXTENSION: &str = "vectors";
/// What follows the mark of the dataset in a name.
const SEPARATOR: char = '-';
/// The most recently used tables stay: this many whatever their size,
const ALWAYS_KEPT: usize = 2;
/// and more up to this count and this total size.
const MOST_KEPT: usize = 16;
const MOST_BYTES: u64 = 4 << 30;

/// A unit vector for each text of a table, in 16 bits a number.
#[derive(Debug, Default)]
pub struct Vectors {
    table: Option<(Mmap, Identity)>,
    path: PathBuf,
}

impl Vectors {
    /// A stored number divided by this is the vector's.
    pub const SCALE: f32 = 32767.0;

    /// The numbers of unit vectors, as they are stored.
    pub(super) fn stored(numbers: &[f32]) -> Vec<i16> {
        numbers.iter().map(|x| (x * Vectors::SCALE).round() as i16).collect()
    }

    /// A row as the cache holds it.
    pub(super) fn to_bytes(row: &[i16]) -> Vec<u8> {
        row.iter().flat_map(|x| x.to_le_bytes()).collect()
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Vec<i16> {
        bytes.as_chunks().0.iter().map(|&pair| i16::from_le_bytes(pair)).collect()
    }

    /// 0 if all the texts are empty.
    pub fn width(&self) -> usize {
        self.table.as_ref().map_or(0, |(_, encoder)| encoder.width)
    }

    /// All zeros for the empty text. Panics if the table of texts had no such id.
    pub fn row(&self, text: TextId) -> &[i16] {
        let Some((rows, encoder)) = &self.table else { return &[] };
        &bytemuck::cast_slice(rows)[text as usize * encoder.width..][..encoder.width]
    }

    /// A digest of the encoder's weights, tokenizer and pooling; `None` if no encoder was needed.
    pub fn encoder(&self) -> Option<String> {
        self.table.as_ref().map(|(_, encoder)| blake3::Hash::from(encoder.digest).to_string())
    }

    /// Puts the table in `folder` too, for [`Vectors::saved`]. On the same disk that takes no space.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let Some((bytes, _)) = &self.table else { return Ok(()) };
        fs::create_dir_all(folder)?;
        let target = folder.join(name_parts(&self.path).1);
        fs::remove_file(&target).ok();
        fs::hard_link(&self.path, &target).or_else(|_| write_file(&target, bytes))
    }

    /// The table that [`Vectors::save`] left in `folder`, if it is of these very texts. Needs no encoder and no cache.
    /// A damaged table is an error.
    pub fn saved(
        folder: &Path,
        texts: &Texts,
        settings: &EncoderSettings,
        encoder: &str,
        width: usize,
    ) -> Result<Option<Self>> {
        let encoder = Identity { digest: blake3::Hash::from_hex(encoder)?.into(), width };
        let table = TableFile::new(folder, texts, settings, encoder);
        if !table.path.exists() {
            return Ok(None);
        }
        let shown = table.path.display();
        let vectors = File::open(&table.path)
            .and_then(|file| table.map(&file))
            .with_context(|| format!("cannot read {shown}"))?;
        // The runs of format 1 hold tables without a hash.
        let is_bare = vectors.bytes().len() as u64 == table.offset(table.rows);
        ensure!(is_bare || table.is_whole(&vectors), "{shown} is not as it was written");
        Ok(Some(vectors))
    }

    /// The files of the tables in `folder`.
    pub fn tables_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
    }

    /// The mark of the dataset that the table at `path` is of, if that was recorded.
    pub fn dataset_of(path: &Path) -> Option<Mark> {
        Mark::from_str_radix(name_parts(path).0, 16).ok()
    }

    fn bytes(&self) -> &[u8] {
        self.table.as_ref().map_or(&[], |(bytes, _)| bytes)
    }
}

/// The dataset's mark in a table's name, which may be empty, and the rest.
fn name_parts(path: &Path) -> (&str, &str) {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    name.split_once(SEPARATOR).unwrap_or(("", name))
}

/// Where a table is, or will be.
pub struct TableFile {
    folder: PathBuf,
    path: PathBuf,
    encoder: Identity,
    rows: usize,
}

impl TableFile {
    pub fn new(folder: &Path, texts: &Texts, settings: &EncoderSettings, encoder: Identity) -> TableFile {
        let ((joined, ends), mut contents) = (texts.parts(), hasher(encoder, settings));
        contents.update(blake3::hash(bytemuck::cast_slice(ends)).as_bytes()).update(joined.as_bytes());
        let path = folder.join(&contents.finalize().to_hex()[..32]).with_extension(EXTENSION);
        TableFile { folder: folder.to_owned(), path, encoder, rows: texts.len() }
    }

    /// Makes this the table of one dataset alone.
    pub fn of_dataset(self, dataset: Option<Mark>) -> TableFile {
        let Some(dataset) = dataset else { return self };
        TableFile { path: self.folder.join(format!("{dataset:016x}{SEPARATOR}{}", name_parts(&self.path).1)), ..self }
    }

    fn offset(&self, row: usize) -> u64 {
        row as u64 * (self.encoder.width * size_of::<i16>()) as u64
    }

    fn is_whole(&self, vectors: &Vectors) -> bool {
        let parts = vectors.bytes().split_at_checked(self.offset(self.rows) as usize);
        parts.is_some_and(|(rows, hash)| blake3::hash(rows).as_bytes() == hash)
    }

    /// `None` if the file is missing or damaged.
    pub fn open(&self) -> Option<Vectors> {
        let vectors = self.map(&File::open(&self.path).ok()?).ok().filter(|vectors| self.is_whole(vectors))?;
        // Only the order of pruning depends on this.
        File::options().write(true).open(&self.path).and_then(|file| file.set_modified(SystemTime::now())).ok();
        Some(vectors)
    }

    fn map(&self, file: &File) -> io::Result<Vectors> {
        // SAFETY: a table is never written once it has its name; it is only replaced or unlinked.
        #[allow(unsafe_code)]
        let rows = unsafe { Mmap::map(file) }?;
        Ok(Vectors { table: Some((rows, self.encoder)), path: self.path.clone() })
    }

    /// Begins the table, with every row zero.
    pub fn draft(&self) -> io::Result<Draft<'_>> {
        let mut file = cross_common::Draft::new_in(&self.folder)?;
        prune(&self.folder, self.offset(self.rows))?;
        file.file().set_len(self.offset(self.rows))?;
        Ok(Draft { table: self, rows: Rows::File(file) })
    }

    /// Starts a table in memory, for a workspace that cannot keep it.
    pub fn draft_in_memory(&self) -> io::Result<Draft<'_>> {
        let length = self.offset(self.rows) as usize + blake3::OUT_LEN;
        Ok(Draft { table: self, rows: Rows::Memory(MmapMut::map_anon(length)?) })
    }
}

/// A table that is being written. Dropping it leaves nothing behind.
pub struct Draft<'a> {
    table: &'a TableFile,
    rows: Rows,
}

enum Rows {
    File(cross_common::Draft),
    Memory(MmapMut),
}

impl Draft<'_> {
    /// `numbers` are one or more whole rows.
    pub fn write(&mut self, first_row: TextId, numbers: &[i16]) -> io::Result<()> {
        let (start, bytes) = (self.table.offset(first_row as usize), bytemuck::cast_slice(numbers));
        match &mut self.rows {
            Rows::File(draft) => draft.file().seek(SeekFrom::Start(start)).and_then(|_| draft.file().write_all(bytes)),
            Rows::Memory(memory) => (&mut memory[start as usize..]).write_all(bytes),
        }
    }

    pub fn finish(self) -> io::Result<Vectors> {
        let TableFile { path, encoder, .. } = self.table;
        match self.rows {
            Rows::File(mut draft) => {
                let mut file = &*draft.file();
                file.rewind()?;
                let hash = blake3::Hasher::new().update_reader(file)?.finalize();
                file.write_all(hash.as_bytes())?;
                self.table.map(&draft.persist(path)?)
            }
            Rows::Memory(mut memory) => {
                let (rows, hash) = memory.split_at_mut(self.table.offset(self.table.rows) as usize);
                hash.copy_from_slice(blake3::hash(rows).as_bytes());
                Ok(Vectors { table: Some((memory.make_read_only()?, *encoder)), path: path.clone() })
            }
        }
    }
}

/// Makes room for one more table of `incoming` bytes. A process that has a table mapped keeps reading it after it is
/// unlinked.
fn prune(folder: &Path, incoming: u64) -> io::Result<()> {
    let mut tables = Vec::new();
    for path in Vectors::tables_in(folder) {
        let Ok(metadata) = path.metadata() else { continue };
        tables.push((Reverse(metadata.modified()?), metadata.len(), path));
    }
    tables.sort();
    let mut bytes = incoming;
    for (count, (_, size, path)) in (2..).zip(tables) {
        bytes += size;
        if count > ALWAYS_KEPT && (count > MOST_KEPT || bytes > MOST_BYTES) {
            fs::remove_file(path).ok();
        }
    }
    Ok(())
}
