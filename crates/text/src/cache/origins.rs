//! The record of what each reply and vector was made from. It is written before the row, and an erasure goes by it.

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use sqlx::{QueryBuilder, SqliteConnection};

use super::{Cache, KEYS_PER_QUERY, RowKey};

/// A short hash that stands for a node's name, a text or a dataset.
pub type Mark = u64;

/// The mark of a row that may show any node of its dataset.
pub const ANYONE: Mark = 0;

/// The mark of a name or a text. Stored records depend on it.
pub fn mark(text: &str) -> Mark {
    bytemuck::pod_read_unaligned(&blake3::hash(text.as_bytes()).as_bytes()[..size_of::<Mark>()])
}

/// What one row of the cache was made from.
#[derive(Clone, Debug)]
pub struct RowOrigin {
    /// The mark of the dataset's origin.
    pub dataset: Mark,
    /// The key of a vector, or of a prompt, whose reply is under one of its [`reply_keys`](crate::reply_keys).
    pub key: RowKey,
    /// Whether the row is a vector.
    pub is_vector: bool,
    /// The nodes that a reply may show, or a vector's text.
    pub marks: Vec<Mark>,
}

pub(super) async fn insert(origins: &[RowOrigin], connection: &mut SqliteConnection) -> sqlx::Result<()> {
    for origins in origins.chunks(KEYS_PER_QUERY) {
        let mut query = QueryBuilder::new("INSERT OR IGNORE INTO origins (dataset, key, is_vector, marks) ");
        query.push_values(origins, |mut row, RowOrigin { dataset, key, is_vector, marks }| {
            row.push_bind(dataset.cast_signed()).push_bind(&key[..]).push_bind(*is_vector);
            row.push_bind(bytemuck::cast_slice::<_, u8>(marks));
        });
        query.build().persistent(false).execute(&mut *connection).await?;
    }
    Ok(())
}

impl Cache {
    /// A handle on the cache that records that the rows that it reads or writes are of the dataset of this origin.
    pub fn for_dataset(&self, origin: &str) -> Cache {
        Cache { file: self.file.clone(), dataset: Some(origin.to_owned()) }
    }

    /// The mark of the dataset that it records rows for.
    pub(crate) fn dataset(&self) -> Option<Mark> {
        self.dataset.as_deref().map(mark)
    }

    /// Records that the replies to these prompts may show the nodes that `nodes` gives for each index.
    pub fn record_replies(&self, keys: &[RowKey], nodes: impl Fn(usize) -> Vec<Mark> + Sync) -> Result<()> {
        self.record(keys, false, nodes)
    }

    /// Records that these vectors are of the texts that `text` gives for each index.
    pub fn record_vectors<'a>(&self, keys: &[RowKey], text: impl Fn(usize) -> &'a str + Sync) -> Result<()> {
        self.record(keys, true, |index| vec![mark(text(index))])
    }

    /// Only the rows that have no record for this dataset are given one, so a second use writes nothing.
    fn record(&self, keys: &[RowKey], is_vector: bool, marks: impl Fn(usize) -> Vec<Mark> + Sync) -> Result<()> {
        let Some(dataset) = self.dataset().filter(|_| !self.is_read_only()) else { return Ok(()) };
        for (first, keys) in (0..).step_by(KEYS_PER_QUERY).zip(keys.chunks(KEYS_PER_QUERY)) {
            let recorded = self.recorded(dataset, keys)?;
            let new = keys.par_iter().enumerate().filter(|(_, key)| !recorded.contains(&key[..]));
            let origin = |(index, &key): (usize, _)| RowOrigin { dataset, key, is_vector, marks: marks(first + index) };
            let new: Vec<_> = new.map(origin).collect();
            if new.is_empty() {
                continue;
            }
            let write = async {
                let mut transaction = self.pool().begin().await?;
                let query = sqlx::query("INSERT OR IGNORE INTO datasets (id, origin) VALUES (?, ?)");
                query.bind(dataset.cast_signed()).bind(&self.dataset).execute(&mut *transaction).await?;
                insert(&new, &mut transaction).await?;
                transaction.commit().await
            };
            self.block_on(write).context("cannot write to the cache")?;
        }
        Ok(())
    }

    fn recorded(&self, dataset: Mark, keys: &[RowKey]) -> Result<FxHashSet<Vec<u8>>> {
        let mut query = QueryBuilder::new("SELECT key FROM origins WHERE dataset = ");
        let mut list = query.push_bind(dataset.cast_signed()).push(" AND key IN (").separated(",");
        keys.iter().for_each(|key| _ = list.push_bind(&key[..]));
        let found: Vec<Vec<u8>> = self.block_on(query.push(")").build_query_scalar().fetch_all(self.pool()))?;
        Ok(found.into_iter().collect())
    }

    /// The origin of every dataset that has used a row.
    pub fn all_datasets(&self) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT origin FROM datasets ORDER BY origin");
        Ok(self.block_on(query.fetch_all(self.pool()))?)
    }

    /// The whole record, for an erasure. A cache that cannot be written to has not read it.
    pub fn all_origins(&self) -> Result<Vec<RowOrigin>> {
        self.ensure_writable()?;
        let query = sqlx::query_as("SELECT dataset, key, is_vector, marks FROM origins");
        let rows: Vec<(i64, Vec<u8>, bool, Vec<u8>)> = self.block_on(query.fetch_all(self.pool()))?;
        let origin = |(dataset, key, is_vector, marks): (i64, Vec<u8>, _, Vec<u8>)| {
            let marks = marks.as_chunks().0.iter().map(|&bytes| Mark::from_le_bytes(bytes)).collect();
            Some(RowOrigin { dataset: dataset.cast_unsigned(), key: key.try_into().ok()?, is_vector, marks })
        };
        Ok(rows.into_iter().filter_map(origin).collect())
    }
}
