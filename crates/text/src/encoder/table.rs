//! The vectors of one table of texts, as a file that is mapped and not loaded.
//!
//! A file is bare rows of `i16`, and its name hashes all that they depend on. It can always be made again from the
//! cache, so that any of them may be deleted.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cross_graph::{TextId, Texts};
use memmap2::Mmap;
use tempfile::NamedTempFile;

use super::{EncoderSettings, checkpoint::Identity, store::hasher};

const EXTENSION: &str = "vectors";
const DRAFT_EXTENSION: &str = "draft";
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
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        let (Some((rows, _)), Some(name)) = (&self.table, self.path.file_name()) else { return Ok(()) };
        fs::create_dir_all(folder)?;
        let target = folder.join(name);
        // Writing through a link that is already there would cut short the table that is mapped.
        fs::remove_file(&target).ok();
        fs::hard_link(&self.path, &target).or_else(|_| fs::write(&target, rows))
    }

    /// The table that [`Vectors::save`] left in `folder`, if it is of these very texts. Needs no encoder and no cache.
    pub fn saved(
        folder: &Path,
        texts: &Texts,
        settings: &EncoderSettings,
        encoder: &str,
        width: usize,
    ) -> Option<Self> {
        let encoder = Identity { digest: blake3::Hash::from_hex(encoder).ok()?.into(), width };
        TableFile::new(folder, texts, settings, encoder).open()
    }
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

    fn offset(&self, row: usize) -> u64 {
        row as u64 * (self.encoder.width * size_of::<i16>()) as u64
    }

    /// `None` if the file is missing or cut short.
    pub fn open(&self) -> Option<Vectors> {
        let file = File::open(&self.path).ok()?;
        if file.metadata().ok()?.len() != self.offset(self.rows) {
            return None;
        }
        // Only the order of pruning depends on this.
        File::options().write(true).open(&self.path).and_then(|file| file.set_modified(SystemTime::now())).ok();
        self.map(&file).ok()
    }

    fn map(&self, file: &File) -> io::Result<Vectors> {
        // SAFETY: a table is never written once it has its name; it is only replaced or unlinked.
        #[allow(unsafe_code)]
        let rows = unsafe { Mmap::map(file) }?;
        Ok(Vectors { table: Some((rows, self.encoder)), path: self.path.clone() })
    }

    /// Begins the table, with every row zero.
    pub fn draft(&self) -> io::Result<Draft<'_>> {
        fs::create_dir_all(&self.folder)?;
        prune(&self.folder, self.offset(self.rows))?;
        let file =
            tempfile::Builder::new().prefix("").suffix(&format!(".{DRAFT_EXTENSION}")).tempfile_in(&self.folder)?;
        file.as_file().lock()?;
        file.as_file().set_len(self.offset(self.rows))?;
        Ok(Draft { table: self, file })
    }
}

/// A table that is being written. Dropping it leaves nothing behind.
pub struct Draft<'a> {
    table: &'a TableFile,
    file: NamedTempFile,
}

impl Draft<'_> {
    /// `numbers` are one or more whole rows.
    pub fn write(&mut self, first_row: TextId, numbers: &[i16]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.table.offset(first_row as usize)))?;
        self.file.write_all(bytemuck::cast_slice(numbers))
    }

    pub fn finish(self) -> io::Result<Vectors> {
        self.file.as_file().sync_data()?;
        let file = self.file.persist(&self.table.path)?;
        file.unlock()?;
        self.table.map(&file)
    }
}

/// Makes room for one more table of `incoming` bytes, and clears away the drafts of processes that were killed.
/// A process that has a table mapped keeps reading it after it is unlinked.
fn prune(folder: &Path, incoming: u64) -> io::Result<()> {
    let mut tables = Vec::new();
    for entry in fs::read_dir(folder)?.flatten() {
        let (path, Ok(metadata)) = (entry.path(), entry.metadata()) else { continue };
        match path.extension().and_then(|extension| extension.to_str()) {
            Some(EXTENSION) => tables.push((Reverse(metadata.modified()?), metadata.len(), path)),
            // A draft is locked before it gets its length.
            Some(DRAFT_EXTENSION) if metadata.len() > 0 && File::open(&path).is_ok_and(|it| it.try_lock().is_ok()) => {
                fs::remove_file(path).ok();
            }
            _ => {}
        }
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
