//! Lets a second load of a large source skip the parsing.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use crate::{
    dataset::Dataset,
    store::{self, Stored},
};

/// Smaller sources parse in a few hundredths of a second.
const MIN_SOURCE_BYTES: u64 = 4 << 20;

/// Reads the snapshot of `files` in `folder`. One that is missing, stale or damaged is made anew with `parse`.
pub(crate) fn read_or_parse(
    folder: &Path,
    files: &[PathBuf],
    parse: impl FnOnce() -> Result<Dataset>,
) -> Result<Dataset> {
    let sizes = files.iter().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len());
    if sizes.sum::<u64>() < MIN_SOURCE_BYTES {
        return parse();
    }
    // One snapshot a source, so that an edited source leaves no old ones behind.
    let name = blake3::hash(files[0].as_os_str().as_encoded_bytes()).to_hex();
    let path = folder.join(&name[..32]).with_extension(store::EXTENSION);
    let source = hash(files)?;
    let current = Stored::open(&path).ok().filter(|stored| stored.is_snapshot_of(&source));
    if let Some(dataset) = current.and_then(|stored| stored.read().ok()) {
        return Ok(dataset);
    }
    let mut dataset = parse()?;
    if let Err(error) = store::write_snapshot(&path, &dataset, source) {
        dataset.notes.push(format!("the next load will parse the source again: {error:#}"));
    }
    Ok(dataset)
}

/// Hashes the bytes, since copies and restores keep sizes and dates. Another release may parse them differently.
fn hash(files: &[PathBuf]) -> Result<String> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(env!("CARGO_PKG_VERSION").as_bytes());
    for path in files {
        hasher.update(path.as_os_str().as_encoded_bytes());
        File::open(path)
            .and_then(|file| hasher.update_reader(file))
            .with_context(|| format!("cannot read {}", path.display()))?;
    }
    Ok(hasher.finalize().to_hex().to_string())
}
