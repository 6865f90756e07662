//! What a dataset remembers of the database that it came from, in a file beside its own.

use std::{
    collections::{BTreeSet, HashSet},
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cross_common::{invalid_argument, invalid_data, quote, write_file};
use serde::{Deserialize, Serialize};

use super::{Address, SqlQuery, connection::Heading};
use crate::{
    columns,
    dataset::Dataset,
    forgotten::salted_hash,
    import::Import,
    table::{Decimal, located},
};

/// A sync reads this many of the latest rows again. A row that is committed late has a cursor below the greatest.
const REREAD_ROWS: usize = 1000;

/// A dataset's query, and how far it has been read. It holds no password.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upstream {
    pub(super) address: String,
    pub(super) sql: String,
    pub(super) cursor: Option<String>,
    pub(super) heading: Heading,
    /// The cursor's value from which the next sync reads, as a literal of SQL.
    pub(super) mark: Option<String>,
    pub(super) skip_bad_rows: bool,
    pub(super) decimal: Option<Decimal>,
    pub(super) deleted: Deleted,
}

/// Salted hashes of the events that were deleted here, and that the database may still have.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Deleted {
    salt: u64,
    hashes: BTreeSet<u64>,
}

pub(crate) fn path_beside(dataset: &Path) -> PathBuf {
    dataset.with_extension("sync")
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Deleted {
    /// An event's hash by its key, and by its ends and its time.
    fn hashes(&self, dataset: &Dataset, index: usize) -> [u64; 2] {
        let (graph, event) = (&dataset.graph, dataset.graph.events()[index]);
        let [source, destination] = [event.source, event.destination].map(|node| graph.nodes().name(node));
        let link = format!("{source:?}{destination:?}{}", event.time.billionths());
        [["key", dataset.keys.get(index)], ["link", &link]].map(|name| salted_hash(self.salt, name))
    }

    /// Takes them out of rows that have just been read, and returns their number.
    pub fn leave_out(&self, rows: &mut Dataset) -> usize {
        let events = rows.graph.events().len();
        let is_deleted = |&index: &usize| self.hashes(rows, index).iter().any(|hash| self.hashes.contains(hash));
        let found = HashSet::<usize>::from_iter((0..events).filter(|_| !self.hashes.is_empty()).filter(is_deleted));
        if !found.is_empty() {
            *rows = rows.subset(|index| !found.contains(&index), |_| None);
        }
        found.len()
    }
}

impl Upstream {
    /// Asks the database for the query's columns and its mark. That comes before any row is read, so none is missed.
    pub(crate) fn new(address: &Address, query: &SqlQuery, import: &Import) -> Result<Upstream> {
        let (rows, located) = (query.all_rows(), |error| located(error, &format!("cannot read {address}")));
        let heading = address.read(&format!("{rows} LIMIT 0")).map_err(located)?.0;
        let names = || heading.iter().map(|[name, _]| name);
        let find = |wanted: &String| {
            let found = names().find(|&name| name == wanted);
            found.or_else(|| names().find(|name| columns::key(name) == columns::key(wanted))).cloned().ok_or_else(
                || {
                    let all = Vec::from_iter(names().map(|name| quote(name))).join(", ");
                    invalid_argument!("`cursor`: the query has no column {}, but {all}", quote(wanted))
                },
            )
        };
        let cursor = query.cursor.as_ref().map(find).transpose()?;
        let mark = |cursor: &String| {
            let (column, quoting) = (identifier(cursor), address.quoting());
            let latest = format!("{rows} WHERE {column} IS NOT NULL ORDER BY {column} DESC LIMIT {REREAD_ROWS}");
            address
                .first_cell(&format!("SELECT {quoting}({column}) FROM ({latest}) AS latest ORDER BY {column} LIMIT 1"))
        };
        Ok(Upstream {
            address: address.to_string(),
            sql: query.sql.clone(),
            mark: cursor.as_ref().map(mark).transpose().map_err(located)?.flatten(),
            cursor,
            heading,
            skip_bad_rows: import.skip_bad_rows,
            decimal: import.options.decimal,
            deleted: Deleted { salt: getrandom::u64().context("cannot make a salt")?, hashes: BTreeSet::new() },
        })
    }

    /// The query of the rows that may be new. An `OR` would keep SQLite from using the cursor's index.
    pub(super) fn unread_rows(&self, query: &SqlQuery) -> String {
        let rows = query.all_rows();
        match self.cursor.as_deref().map(identifier).zip(self.mark.as_ref()) {
            Some((column, mark)) => format!("{rows} WHERE {column} >= {mark} UNION ALL {rows} WHERE {column} IS NULL"),
            None => rows,
        }
    }

    /// That of the dataset in this file, if it came from a database.
    pub(crate) fn read(dataset: &Path) -> Result<Option<Upstream>> {
        let path = path_beside(dataset);
        let text = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        match serde_json::from_slice::<(Upstream, String)>(&text) {
            Ok((upstream, checksum)) if upstream.checksum()? == checksum => Ok(Some(upstream)),
            _ => Err(invalid_data!("{} is damaged: restore it, or import again with `replace`", path.display())),
        }
    }

    fn checksum(&self) -> Result<String> {
        Ok(blake3::hash(&serde_json::to_vec(self)?).to_string())
    }

    pub(crate) fn write(&self, dataset: &Path) -> Result<()> {
        write_file(&path_beside(dataset), &serde_json::to_vec(&(self, self.checksum()?))?)
    }

    /// Has the next sync read every row, since some that were read have been taken back.
    pub(crate) fn rewind(path: &Path) -> Result<()> {
        Upstream::read(path)?.map_or(Ok(()), |upstream| Upstream { mark: None, ..upstream }.write(path))
    }

    /// Keeps these events of the dataset out of later syncs: by their key if none with that key is left in `rest`.
    pub(crate) fn note_deletion(path: &Path, dataset: &Dataset, events: &[usize], rest: &Dataset) -> Result<()> {
        let Some(mut upstream) = Upstream::read(path)? else { return Ok(()) };
        for &event in events {
            let ([by_key, by_link], key) = (upstream.deleted.hashes(dataset, event), dataset.keys.get(event));
            let is_key_gone = !key.is_empty() && rest.keys.names.find(key).is_none();
            upstream.deleted.hashes.insert(if is_key_gone { by_key } else { by_link });
        }
        upstream.write(path)
    }
}
