//! Files that are either whole or absent.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

const DRAFT_PREFIX: &str = ".cross-draft-";

/// A temporary file that takes its real name in one step once it is whole. Dropping it leaves nothing behind.
///
/// Its writer holds a lock on it. A draft without a lock is therefore a killed job's, and the next one removes it.
pub struct Draft(NamedTempFile);

impl Draft {
    /// Begins a file in `folder`, which is created if need be.
    pub fn new_in(folder: &Path) -> io::Result<Draft> {
        fs::create_dir_all(folder)?;
        Draft::clear_abandoned(folder);
        loop {
            // It is created like any other file, as a temporary file's own mode would ignore the umask.
            let file = tempfile::Builder::new().prefix(DRAFT_PREFIX).make_in(folder, |path| File::create_new(path))?;
            // Where the file system has no locks, no other writer gets one either, and so none removes the draft.
            file.as_file().lock().ok();
            // Another writer may have removed it in the moment before it was locked.
            if file.path().exists() {
                return Ok(Draft(file));
            }
        }
    }

    /// Removes the drafts that killed jobs left in `folder`.
    pub fn clear_abandoned(folder: &Path) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if Draft::is_draft(&entry.file_name())
                && let Ok(file) = File::options().read(true).write(true).open(entry.path())
                && file.try_lock().is_ok()
            {
                fs::remove_file(entry.path()).ok();
            }
        }
    }

    /// Whether a file of this name is a draft.
    pub fn is_draft(name: &OsStr) -> bool {
        name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes())
    }

    /// The file to write to.
    pub fn file(&mut self) -> &mut File {
        self.0.as_file_mut()
    }

    /// Flushes the file to the disk, and puts it in place of any at `path`.
    pub fn persist(self, path: &Path) -> io::Result<File> {
        self.0.as_file().sync_all()?;
        // On Windows, only the standard library's rename replaces a file that a reader has open.
        fs::rename(self.0.path(), path)?;
        let (file, mut name) = self.0.into_parts();
        name.disable_cleanup(true);
        file.unlock().ok();
        Ok(file)
    }
}

/// Has `fill` write a [`Draft`], which then replaces the file at `path`.
pub fn write_atomically(path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    let write = || -> Result<()> {
        let absolute = std::path::absolute(path)?;
        let mut draft = Draft::new_in(absolute.parent().context("it has no folder")?)?;
        fill(draft.file())?;
        draft.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes `contents` so that the file is whole or absent.
pub fn write_file(path: &Path, contents: &[u8]) -> Result<()> {
    write_atomically(path, |file| Ok(file.write_all(contents)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(folder: &Path) -> Vec<String> {
        let mut names: Vec<_> =
            fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn a_writer_clears_the_drafts_of_killed_jobs_and_no_others() {
        let folder = tempfile::tempdir().unwrap();
        let live = Draft::new_in(folder.path()).unwrap();
        fs::write(folder.path().join(".cross-draft-killed"), "half").unwrap();
        fs::write(folder.path().join(".tmp-of-the-user"), "mine").unwrap();
        write_file(&folder.path().join("a"), b"whole").unwrap();
        live.persist(&folder.path().join("b")).unwrap();
        assert_eq!(names(folder.path()), [".tmp-of-the-user", "a", "b"]);
    }

    #[test]
    fn a_failed_write_keeps_the_old_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        write_file(&path, b"old").unwrap();
        let failed = write_atomically(&path, |file| {
            file.write_all(b"ne")?;
            anyhow::bail!("the disk is full")
        });
        assert!(failed.is_err());
        assert_eq!((fs::read(&path).unwrap(), names(folder.path())), (b"old".to_vec(), vec!["a".to_owned()]));
    }
}
