//! One writer's turn at a stored file, and what the writers before it have found out about that file.

use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    path::Path,
};

use anyhow::{Context, Result};
use cross_common::Draft;

/// Checking a file of this size costs less than flushing an append does.
const ALWAYS_CHECKED_BYTES: u64 = 1 << 20;

/// A lock file that is held. The lock ends with this value or the process.
///
/// The file holds a stamp of the stored file as the last writer left it, whole. While the stamp fits, an append need
/// not read all of the stored file to know that its rows can be read back.
pub(crate) struct Turn(File);

/// What changes when anything writes to a file. It has the day too, since a disk can also fail unnoticed.
fn stamp(path: &Path) -> Option<String> {
    let file = fs::metadata(path).ok().filter(|file| file.len() > ALWAYS_CHECKED_BYTES)?;
    let day = jiff::Timestamp::now().as_second() / 86_400;
    // Unlike the time of modification, these cannot be set back.
    #[cfg(unix)]
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (file.ino(), file.ctime(), file.ctime_nsec())
    };
    #[cfg(not(unix))]
    let identity = file.created().ok();
    Some(format!("{:?}", (file.len(), file.modified().ok()?, identity, day)))
}

impl Turn {
    /// Waits for the turn at the dataset of this name in `folder`, and clears what killed writers left there.
    pub fn take(folder: &Path, name: &str) -> Result<Turn> {
        let path = folder.join(format!(".{}.lock", name.to_lowercase()));
        let lock = || {
            fs::create_dir_all(folder)?;
            let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
            file.lock().map(|()| file)
        };
        let lock = lock().with_context(|| format!("cannot write {}", path.display()))?;
        Draft::clear_abandoned(folder);
        // Release 0.1.0 wrote its drafts under names such as `.tmpAb12Cd`.
        let is_old_draft = |name: &str| name.strip_prefix(".tmp").is_some_and(|rest| !rest.contains('.'));
        for entry in fs::read_dir(folder)?.flatten().filter(|entry| is_old_draft(&entry.file_name().to_string_lossy()))
        {
            fs::remove_file(entry.path()).ok();
        }
        Ok(Turn(lock))
    }

    /// Whether an earlier writer knew the file to be whole today, and nothing has touched it since.
    pub fn vouches_for(&self, path: &Path) -> bool {
        stamp(path).is_some_and(|stamp| io::read_to_string(&self.0).is_ok_and(|known| known == stamp))
    }

    /// Tells the next writer that the file is whole. If that fails, the next one checks for itself.
    pub fn vouch_for(&self, path: &Path) {
        let mut file = &self.0;
        let Some(stamp) = stamp(path) else { return };
        file.rewind()
            .and_then(|()| file.write_all(stamp.as_bytes()))
            .and_then(|()| file.set_len(stamp.len() as u64))
            .ok();
    }
}
