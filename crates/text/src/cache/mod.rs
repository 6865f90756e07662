//! The SQLite file that holds everything expensive to make.

mod earlier;
mod erase;
mod host;
mod origins;
mod read_only;

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use include_dir::Dir;
use sqlx::{
    SqlSafeStr, SqlitePool,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};
use tokio::runtime::Runtime;

pub use self::{
    earlier::NotedReply,
    erase::{CacheErasure, CachedReply, CachedSet},
    origins::{ANYONE, Mark, RowOrigin, mark},
};
use self::{host::HostClaim, read_only::Obstacle};
use crate::{
    lock::lock,
    usage::{Meter, Usage},
};

/// How long to wait for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(120);
/// The extension of the folder of locks.
const LOCKS: &str = "locks";
/// SQLite's result codes for a file that is corrupt, and for one that is no database.
const DAMAGED: [i32; 2] = [11, 26];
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
    path: PathBuf,
    meter: Meter,
    /// The right to write to the file, or else why there is none. The pool is then a copy in memory.
    claim: Result<HostClaim, Obstacle>,
}

/// The migrations of a folder whose files are called `VERSION_WHAT.sql`.
fn migrator(folder: &Dir<'static>) -> Result<Migrator> {
    let migration = |file: &'static include_dir::File<'static>| {
        let (version, what) = file.path().file_stem()?.to_str()?.split_once('_')?;
        let (what, sql) = (what.replace('_', " ").into(), file.contents_utf8()?.into_sql_str());
        Some(Migration::new(version.parse().ok()?, what, MigrationType::Simple, sql, false))
    };
    Ok(Migrator::with_migrations(
        folder.files().map(migration).collect::<Option<_>>().context("a migration is misnamed")?,
    ))
}

impl Cache {
    /// Opens the cache at `path`, creating it if need be, and brings its schema up to date. One that cannot be written
    /// to is opened [for reading](Cache::ensure_writable).
    pub fn open(path: &Path, migrations: &Dir<'static>) -> Result<Cache> {
        let migrations = &migrator(migrations)?;
        let opened = Cache::open_to_write(path, migrations).or_else(|error| match Obstacle::of(&error) {
            Some(obstacle) => Cache::open_to_read(path, migrations, obstacle),
            None => Err(error),
        });
        opened.map_err(|error| {
            let is_damaged = sqlite_code(&error).is_some_and(|code| DAMAGED.contains(&(code & 0xff)));
            let remedy = if is_damaged { " (it is damaged: restore it, or move it away to start anew)" } else { "" };
            error.context(format!("cannot open the cache {}{remedy}", path.display()))
        })
    }

    fn open_to_write(path: &Path, migrations: &Migrator) -> Result<Cache> {
        // SQLite would open such a file without a word, and fail at the first write.
        if path.metadata().is_ok_and(|file| file.permissions().readonly()) {
            return Err(io::Error::from(io::ErrorKind::PermissionDenied).into());
        }
        let (runtime, locks) = (runtime()?, path.with_extension(LOCKS));
        let claim = Ok(HostClaim::new(&locks.join("hosts"), &runtime)?);
        // sqlx takes no lock on SQLite, so two first runs would both create the tables.
        let _turn = lock(&locks.join("schema"), || {})?;
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal)
            .busy_timeout(BUSY_TIMEOUT);
        let pool = SqlitePoolOptions::new().max_connections(1).acquire_timeout(2 * BUSY_TIMEOUT);
        let pool = runtime.block_on(pool.connect_with(options))?;
        Cache::migrated(CacheFile { pool, runtime, path: path.to_owned(), meter: Meter::default(), claim }, migrations)
    }

    fn open_to_read(path: &Path, migrations: &Migrator, obstacle: Obstacle) -> Result<Cache> {
        let runtime = runtime()?;
        let pool = runtime.block_on(read_only::copy_into_memory(path))?;
        let file = CacheFile { pool, runtime, path: path.to_owned(), meter: Meter::default(), claim: Err(obstacle) };
        let cache = Cache::migrated(file, migrations)?;
        if path.exists() {
            cache.block_on(read_only::show_stored_vectors(cache.pool()))?;
        }
        Ok(cache)
    }

    fn migrated(file: CacheFile, migrations: &Migrator) -> Result<Cache> {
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

    /// Whether the file could not be written to when it was opened.
    pub fn is_read_only(&self) -> bool {
        self.file.claim.is_err()
    }

    /// Refuses work that is meant to last, or that costs money, if the cache would not keep it.
    pub fn ensure_writable(&self) -> Result<()> {
        let Err(obstacle) = self.file.claim else { return Ok(()) };
        bail!("cannot write to the cache {}: {}", self.file.path.display(), obstacle.advice())
    }

    /// How the name starts of the folder in which an unfinished [copy](Cache::snapshot) lies.
    pub const DRAFT_PREFIX: &str = ".cache-draft-";

    /// Writes a consistent copy of the cache to `path`, whatever other processes are doing. It replaces any file there.
    pub fn snapshot(&self, path: &Path) -> Result<()> {
        self.ensure_writable()?;
        let write = || -> Result<()> {
            let path = std::path::absolute(path)?;
            let folder = path.parent().context("it has no folder")?;
            fs::create_dir_all(folder)?;
            let drafts = tempfile::Builder::new().prefix(Cache::DRAFT_PREFIX).tempdir_in(folder)?;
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
    pub(crate) fn take_turn(&self, work: &str, on_wait: impl FnOnce()) -> Result<Option<File>> {
        let path = self.file.path.with_extension(LOCKS).join(&blake3::hash(work.as_bytes()).to_hex()[..16]);
        (!self.is_read_only()).then(|| lock(&path, on_wait)).transpose()
    }

    /// Runs async work to its end. It must not be called from async code.
    pub(crate) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.file.runtime.block_on(work)
    }
}

fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()
}

/// The result code, if SQLite caused the error. Its low byte is its kind.
fn sqlite_code(error: &anyhow::Error) -> Option<i32> {
    let cause = error.chain().find_map(|cause| cause.downcast_ref::<sqlx::Error>()?.as_database_error())?;
    cause.code()?.parse().ok()
}

impl Drop for CacheFile {
    /// Closing folds the write-ahead log into the file, so that the file alone can be copied.
    fn drop(&mut self) {
        self.runtime.block_on(self.pool.close());
    }
}
