//! Queries of SQLite and PostgreSQL as tables, and the datasets that follow one.

mod address;
mod connection;
mod sync;
mod upstream;

pub use self::{address::ensure_no_address, sync::SyncOptions, upstream::Upstream};
pub(crate) use self::{
    address::{Address, is_url},
    upstream::path_beside,
};

/// The query that makes a database a table of events.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SqlQuery {
    /// One `SELECT`, with a row for each event.
    pub sql: String,
    /// A column of it that only grows as rows are added or changed, so that a sync need not read the others.
    pub cursor: Option<String>,
    /// Whether a server on another machine is refused.
    pub offline: bool,
}

impl SqlQuery {
    /// A query without a cursor.
    pub fn new(sql: impl Into<String>) -> SqlQuery {
        SqlQuery { sql: sql.into(), ..SqlQuery::default() }
    }

    /// The query as a table of another, which lets no second statement and no change through.
    pub(crate) fn all_rows(&self) -> String {
        let sql = self.sql.trim_end_matches(|letter: char| letter == ';' || letter.is_whitespace());
        format!("SELECT * FROM (\n{sql}\n) AS events")
    }
}
