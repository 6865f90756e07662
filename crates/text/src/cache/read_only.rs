//! A cache that cannot be written to, as on a read-only file system or a full disk.
//!
//! Its small tables are copied into memory, where they are migrated and take what a question writes. The vectors are
//! most of the file, and are read where they are.

use std::{io, path::Path};

use anyhow::{Context, Result};
use reqwest::Url;
use sqlx::{
    AssertSqlSafe, SqlitePool,
    sqlite::{SqliteConnectOptions, SqlitePoolOptions},
};

/// Why nothing can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Obstacle {
    ReadOnly,
    DiskFull,
}

/// SQLite's result codes.
const READ_ONLY: i32 = 8;
const FULL: i32 = 13;
const CANNOT_OPEN: i32 = 14;
const CANNOT_GROW_SHARED_MEMORY: i32 = 4874;

impl Obstacle {
    /// The obstacle that caused an error, if one did.
    pub fn of(error: &anyhow::Error) -> Option<Obstacle> {
        let kind = error.chain().find_map(|cause| cause.downcast_ref().map(io::Error::kind));
        match (kind, super::sqlite_code(error)) {
            (Some(io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied), _) => Some(Obstacle::ReadOnly),
            (Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded), _) => Some(Obstacle::DiskFull),
            (_, Some(FULL | CANNOT_GROW_SHARED_MEMORY)) => Some(Obstacle::DiskFull),
            (_, code) => [READ_ONLY, CANNOT_OPEN].contains(&(code? & 0xff)).then_some(Obstacle::ReadOnly),
        }
    }

    /// The cause, and its remedy.
    pub fn advice(self) -> &'static str {
        match self {
            Obstacle::ReadOnly => "the workspace is read-only; choose another with `home`",
            Obstacle::DiskFull => "the disk is full; free some space, or choose another workspace with `home`",
        }
    }
}

/// A database in memory with the tables of the cache at `path`, if there is one, but without vectors or their origins.
pub(super) async fn copy_into_memory(path: &Path) -> Result<SqlitePool> {
    let options = SqliteConnectOptions::new().filename(":memory:").pragma("temp_store", "MEMORY");
    // The database lasts as long as its one connection.
    let pool = SqlitePoolOptions::new().max_connections(1).idle_timeout(None).max_lifetime(None);
    let pool = pool.connect_with(options).await?;
    if !path.exists() {
        return Ok(pool);
    }
    let mut address = Url::from_file_path(std::path::absolute(path)?).ok().context("its path is no URL")?;
    // SQLite reads a write-ahead log only through its index, and makes both files unless it is told that nobody writes.
    let has_content = |extension| path.with_extension(extension).metadata().is_ok_and(|file| file.len() > 0);
    let has_log = has_content("sqlite-wal") && has_content("sqlite-shm");
    address.set_query(Some(if has_log { "mode=ro&readonly_shm=1" } else { "immutable=1" }));
    sqlx::query("ATTACH ? AS stored").bind(address.as_str()).execute(&pool).await?;

    let mut transaction = pool.begin().await?;
    let schema =
        "SELECT type = 'table', name, sql FROM stored.sqlite_schema WHERE name NOT LIKE 'sqlite%' ORDER BY rowid";
    let schema: Vec<(bool, String, String)> = sqlx::query_as(schema).fetch_all(&mut *transaction).await?;
    for (is_table, name, mut statements) in schema {
        if is_table && name != "vectors" && name != "origins" {
            statements += &format!("; INSERT INTO main.{name:?} SELECT * FROM stored.{name:?}");
        }
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut *transaction).await?;
    }
    transaction.commit().await?;
    Ok(pool)
}

/// Has `vectors` mean the file's own table, once the copy has been migrated. An earlier release's has no checksums.
pub(super) async fn show_stored_vectors(pool: &SqlitePool) -> Result<()> {
    let columns = sqlx::query_scalar("SELECT name FROM pragma_table_info('vectors', 'stored')");
    let columns: Vec<String> = columns.fetch_all(pool).await?;
    let view = match columns.iter().any(|name| name == "checksum") {
        _ if columns.is_empty() => return Ok(()),
        true => "CREATE TEMP VIEW vectors AS SELECT * FROM stored.vectors",
        false => "CREATE TEMP VIEW vectors AS SELECT *, NULL AS checksum FROM stored.vectors",
    };
    Ok(sqlx::raw_sql(view).execute(pool).await.map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_database_without_room_is_a_full_disk_and_a_faulty_query_is_not() {
        let pool = copy_into_memory(Path::new("")).await.unwrap();
        let obstacle = async |query| Obstacle::of(&sqlx::raw_sql(query).execute(&pool).await.unwrap_err().into());
        let too_large = "PRAGMA max_page_count = 2; CREATE TABLE large AS SELECT zeroblob(100000)";
        assert_eq!(obstacle(too_large).await, Some(Obstacle::DiskFull));
        assert_eq!(obstacle("SELECT * FROM nothing").await, None);
        let error = anyhow::Error::from(io::Error::from(io::ErrorKind::StorageFull)).context("cannot lock");
        assert_eq!(Obstacle::of(&error), Some(Obstacle::DiskFull));
    }
}
