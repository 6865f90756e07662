//! Adds to a dataset what is new in its database.

use anyhow::Result;
use cross_common::{Error, ensure_argument, invalid_argument, invalid_data, quote};

use super::{Address, SqlQuery, Upstream, connection::Heading};
use crate::{changes::Appended, import::Import, library::Library, table::FileOptions};

/// What is to change about a dataset's database, from this sync on.
#[derive(Clone, Default)]
pub struct SyncOptions {
    /// Another address, or the same with its password.
    pub url: Option<String>,
    /// Another query, or the same once its columns have changed.
    pub query: Option<String>,
    /// Another [cursor](SqlQuery::cursor).
    pub cursor: Option<String>,
    /// Whether this sync leaves out bad rows, although the import did not.
    pub skip_bad_rows: bool,
    /// Whether a server on another machine is refused.
    pub offline: bool,
}

/// The first difference between two headings, in words.
fn difference(old: &Heading, new: &Heading) -> Option<String> {
    let kind = |heading: &Heading, name: &String| heading.iter().find(|own| own[0] == *name).map(|own| own[1].clone());
    old.iter().chain(new).find_map(|[name, _]| match (kind(old, name), kind(new, name)) {
        (Some(was), Some(is)) if was != is => Some(format!("{} was {was} and is now {is}", quote(name))),
        (Some(_), None) => Some(format!("{} is gone", quote(name))),
        (None, Some(_)) => Some(format!("{} is new", quote(name))),
        _ => None,
    })
}

impl Library {
    /// Whether a name or a path means an imported dataset that came from a database.
    pub fn can_sync(&self, name: &str) -> bool {
        self.appendable(name).is_ok_and(|path| super::path_beside(&path).exists())
    }

    /// Runs a dataset's query again, and [appends](Library::append) the rows that are new or, by their keys, changed.
    /// What has been forgotten or deleted here stays out. After an error, nothing is stored.
    pub fn sync(&self, name: &str, options: &SyncOptions) -> Result<Appended> {
        let (path, name) = self.changeable(name)?;
        let turn = self.lock(&name)?;
        let old = Upstream::read(&path)?.ok_or_else(|| {
            invalid_argument!("{name} was not imported from a database: add to it with `cross data append`")
        })?;
        let url = options.url.as_ref().unwrap_or(&old.address);
        let query = SqlQuery {
            sql: options.query.clone().unwrap_or_else(|| old.sql.clone()),
            cursor: options.cursor.clone().or(old.cursor.clone()),
            offline: options.offline,
        };
        let mut import = Import {
            skip_bad_rows: old.skip_bad_rows,
            options: FileOptions { decimal: old.decimal, ..FileOptions::default() },
            ..Import::file(url)
        };
        let changed = |how: String| {
            invalid_data!(
                "the columns of {name}'s database have changed, so nothing is stored: {how}. Once that is right, give the `query` to `cross data sync`"
            )
        };
        let is_same_query = options.query.is_none();
        let new = Upstream::new(&Address::parse(url, options.offline)?, &query, &import).map_err(|error| {
            let is_change = is_same_query && options.cursor.is_none() && Error::is_invalid_argument(&error);
            if is_change { changed(format!("{error:#}")) } else { error }
        })?;
        if let Some(how) = difference(&old.heading, &new.heading).filter(|_| is_same_query) {
            return Err(changed(how));
        }
        ensure_argument!(!new.heading.is_empty(), "the `query` has no column");
        let goes_on = is_same_query && (&new.address, &new.cursor) == (&old.address, &old.cursor);
        let sql = if goes_on { old.unread_rows(&query) } else { query.sql };
        import.query = Some(SqlQuery { sql, cursor: None, offline: options.offline });
        import.skip_bad_rows |= options.skip_bad_rows;
        let appended = self.append_in_turn(&path, name, &turn, &import, |rows| {
            let count = old.deleted.leave_out(rows);
            rows.notes.extend((count > 0).then(|| format!("events left out, as they were deleted here: {count}")));
        })?;
        // Should this fail, the next sync reads the same rows again, and finds them present.
        Upstream { deleted: old.deleted, ..new }.write(&path)?;
        Ok(appended)
    }
}
