//! Where tables are: files, folders of files, batches in memory, and databases.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use arrow_array::RecordBatch;
use cross_common::ensure_argument;
use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use super::mailbox::Mailboxes;
use crate::database::Address;

/// How the files start that Spark and its like write beside the data.
const MARKERS: [&str; 5] = ["_SUCCESS", "_metadata", "_common_metadata", "_committed_", "_started_"];

/// One table, or one part of it.
#[derive(Clone)]
pub(crate) enum Source<'a> {
    File(PathBuf),
    Mail(Mailboxes),
    Batches(&'a [RecordBatch]),
    /// The rows of a query.
    Database(Address, String),
}

/// The parts of one table. Equal rows in it all count, while separate exports may overlap.
pub(crate) type Export<'a> = Vec<Source<'a>>;

impl Source<'_> {
    /// Whether it is a plain file, and neither a pipe nor in memory.
    pub fn is_file(&self) -> bool {
        matches!(self, Source::File(path) if path.is_file())
    }
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Source::File(path) => path.display().fmt(out),
            Source::Mail(mailboxes) => out.write_str(&mailboxes.name),
            Source::Batches(_) => out.write_str("the table"),
            Source::Database(address, _) => address.fmt(out),
        }
    }
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The columns that the folders around a file stand for, such as `date=2024-01-31`, with their values.
pub(super) fn partitions(file: &Path) -> Vec<(String, String)> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().replace("__HIVE_DEFAULT_PARTITION__", "");
    let column = |folder| file_name(folder).split_once('=').map(|(name, value)| (decoded(name), decoded(value)));
    let mut columns: Vec<_> = file.ancestors().skip(1).map_while(column).collect();
    columns.reverse();
    columns
}

/// The data files in a folder and below it, in order of name.
pub(crate) fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let shown = folder.display();
    for log in ["_delta_log", ".hoodie"] {
        ensure_argument!(
            !folder.join(log).exists(),
            "{shown} keeps old versions of its rows, as {log} shows: export it as plain Parquet"
        );
    }
    let is_hidden = |name: &str| name.starts_with(['.', '~']) || name.starts_with('_') && !name.contains('=');
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !is_hidden(&entry.file_name().to_string_lossy());
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible) {
        let entry = entry.with_context(|| format!("cannot read {shown}"))?;
        files.extend(entry.file_type().is_file().then(|| entry.into_path()));
    }
    ensure_argument!(!files.is_empty(), "the folder {shown} holds no file");
    Ok(files)
}

/// Whether a folder's files are the parts of one table, as Spark or pandas writes it.
pub(crate) fn is_one_table(folder: &Path, files: &[PathBuf]) -> bool {
    let is_part = |file: &PathBuf| {
        let name = file_name(file);
        name.starts_with("part") || name.ends_with(".parquet") || !partitions(file).is_empty()
    };
    folder.join(MARKERS[0]).exists() || files.iter().all(is_part)
}

/// Whether a file has no bytes. A job writes such a part for a task that had no rows.
pub(super) fn is_empty(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.len() == 0)
}

/// The tables that files and folders hold.
pub(crate) fn exports(paths: &[PathBuf]) -> Result<Vec<Export<'static>>> {
    let (mail, tables) = Mailboxes::among(paths)?;
    let mut exports = Vec::from_iter(mail.map(|mail| vec![Source::Mail(mail)]));
    for path in &tables {
        let name = file_name(path);
        let is_marker = MARKERS.iter().any(|marker| name.starts_with(marker)) || name.ends_with(".crc");
        if path.is_dir() {
            let files = files_in(path)?;
            match is_one_table(path, &files) {
                true => exports.push(files.into_iter().filter(|file| !is_empty(file)).map(Source::File).collect()),
                false => exports.extend(files.into_iter().map(|file| vec![Source::File(file)])),
            }
        } else if paths.len() == 1 || !(is_marker || name.starts_with("part-") && is_empty(path)) {
            exports.push(vec![Source::File(path.clone())]);
        }
    }
    Ok(exports)
}
