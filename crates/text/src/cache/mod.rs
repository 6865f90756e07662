//! The SQLite file that holds everything expensive to make.

mod earlier;
mod erase;
mod host;
mod origins;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use sqlx::{
    SqlitePool,
    migrate::{MigrateError, Migrator},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};
use tokio::runtime::Runtime;

use self::host::HostClaim;
pub use self::{
    earlier::NotedReply,
    erase::{CacheErasure, CachedReply, CachedSet},
    origins::{ANYONE, Mark, RowOrigin, mark},
};
use crate::{
    lock::lock,
    usage::{Meter, Usage},
};

/// How long to wait for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(120);
pub(crate) const KEYS_PER_QUERY: usize = 2048;

/// The key of a reply or a vector.
pub type RowKey = [u8; 32];

/// The hash by which damage to a row is found. SQLite itself does not check the contents of its pages.
pub(crate) fn checksum(parts: &[&[u8]]) -> i64 {
    let hash = parts.iter().fold(&mut blake3::Hasher::new(), |hasher, part| hasher.update(part)).finalize();
    bytemuck::pod_read_unaligned(&hash.as_bytes()[..size_of::<i64>()])
}

/// The [`checksum`] of all that decides which summary a reply gives.
pub(crate) fn reply_checksum(key: &[u8], text: &[u8], reply_tokens: i64, is_refusal: bool) -> i64 {
    checksum(&[key, &reply_tokens.to_le_bytes(), &[is_refusal.into()], text])
}

/// Summaries and text vectors, addressed by content. Several processes of one host may share the file.
pub struct Cache {
    file: Arc<CacheFile>,
    /// The origin of the dataset that rows are recorded for.
    dataset: Option<String>,
}

struct CacheFile {
    pool: SqlitePool,
    runtime: Runtime,
    locks: PathBuf,
    meter: Meter,
    _host: HostClaim,
}

impl Cache {
    /// Opens the cache at `path`, creating it if need be, and brings its schema up to date.
    pub fn open(path: &Path, migrations: &Migrator) -> Result<Cache> {
        let unusable = || format!("cannot open the cache {}", path.display());
        let locks = path.with_extension("locks");
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let host = HostClaim::new(&locks.join("hosts"), &runtime).with_context(unusable)?;
        Cache::connect(path, migrations, locks, runtime, host)
            .with_context(|| format!("{} (if it is damaged, restore it, or move it away to start anew)", unusable()))
    }

    fn connect(path: &Path, migrations: &Migrator, locks: PathBuf, runtime: Runtime, host: HostClaim) -> Result<Cache> {
        // sqlx takes no lock on SQLite, so two first runs would both create the tables.
        let _turn = lock(&locks.join("schema"), || {})?;
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal)
            .busy_timeout(BUSY_TIMEOUT);
        let pool = SqlitePoolOptions::new().max_connections(1).acquire_timeout(2 * BUSY_TIMEOUT);
        let file = CacheFile {
            pool: runtime.block_on(pool.connect_with(options))?,
            runtime,
            locks,
            meter: Meter::default(),
            _host: host,
        };
        let cache = Cache { file: Arc::new(file), dataset: None };
        match cache.block_on(migrations.run(cache.pool())) {
            Err(MigrateError::VersionMissing(version)) => {
                bail!("a newer release of cross wrote it (schema {version}): upgrade, or choose another workspace")
            }
            outcome => outcome?,
        }
        cache.add_checksums()?;
        Ok(cache)
    }

    /// Writes a consistent copy of the cache to `path`, whatever other processes are doing. It replaces any file there.
    pub fn snapshot(&self, path: &Path) -> Result<()> {
        let write = || -> Result<()> {
            let path = std::path::absolute(path)?;
            let folder = path.parent().context("it has no folder")?;
            fs::create_dir_all(folder)?;
            let drafts = tempfile::Builder::new().prefix(".cache-draft-").tempdir_in(folder)?;
            let draft = drafts.path().join("cache.sqlite");
            let query = sqlx::query("VACUUM INTO ?").bind(draft.to_str().context("its path is not UTF-8")?);
            self.block_on(query.execute(self.pool()))?;
            File::options().write(true).open(&draft)?.sync_all()?;
            Ok(fs::rename(draft, path)?)
        };
        write().with_context(|| format!("cannot copy the cache to {}", path.display()))
    }

    /// What servers have billed for filling this cache since it was opened, or `None` if none has answered.
    pub fn billed(&self) -> Option<Usage> {
        self.file.meter.billed()
    }

    pub(crate) fn meter(&self) -> &Meter {
        &self.file.meter
    }

    pub(crate) fn pool(&self) -> &SqlitePool {
        &self.file.pool
    }

    /// Keeps other processes from the same `work` until the file is dropped, or this process dies.
    pub(crate) fn take_turn(&self, work: &str, on_wait: impl FnOnce()) -> Result<File> {
        lock(&self.file.locks.join(&blake3::hash(work.as_bytes()).to_hex()[..16]), on_wait)
    }

    /// Runs async work to its end. It must not be called from async code.
    pub(crate) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.file.runtime.block_on(work)
    }
}

impl Drop for CacheFile {
    /// Closing folds the write-ahead log into the file, so that the file alone can be copied.
    fn drop(&mut self) {
        self.runtime.block_on(self.pool.close());
    }
}
