//! Lists the cache's rows, and deletes some so that no byte of them stays in its files.

use anyhow::{Context, Result, ensure};
use cross_graph::{Graph, Time};
use rustc_hash::FxHashSet;
use sqlx::{Acquire, QueryBuilder};

use super::Cache;

const KEYS_PER_QUERY: usize = 2048;

/// The key of a reply or a vector.
pub type RowKey = [u8; 32];

/// A row of the cache's replies.
pub struct CachedReply {
    /// Its key.
    pub key: RowKey,
    /// The identity of its writer.
    pub writer: String,
    /// What the writer answered.
    pub text: String,
}

/// A row of the cache's summary sets.
#[derive(Clone, Debug)]
pub struct CachedSet {
    /// The row's id.
    pub id: i64,
    /// The dataset's name.
    pub dataset: String,
    /// Where the dataset was found.
    pub reference: String,
    /// One event of the dataset, by its time and the names of its ends.
    pub landmark: Option<(Time, String, String)>,
    /// The recipe, as JSON.
    pub recipe: String,
}

/// Whom a summary is about, for one that no summary set leads to. It was written on demand, or an erasure has moved it off
/// its schedule.
#[derive(Clone, Debug)]
pub struct ReplyOrigin {
    /// The reply's key.
    pub key: RowKey,
    /// The node's name.
    pub node: String,
    /// The time through which the summary read the node's events.
    pub time: Time,
}

/// The rows to take out of the cache, or to change.
#[derive(Default)]
pub struct CacheErasure {
    /// The replies to delete.
    pub replies: Vec<RowKey>,
    /// The vectors to delete.
    pub vectors: Vec<RowKey>,
    /// The ids of the sets to delete.
    pub sets: Vec<i64>,
    /// The sets to give another landmark or recipe.
    pub changed_sets: Vec<CachedSet>,
}

impl CachedSet {
    /// Whether the graph has the set's landmark.
    pub fn is_of(&self, graph: &Graph) -> bool {
        self.landmark.as_ref().is_some_and(|landmark| crate::summaries::holds_landmark(graph, landmark))
    }

    /// The same set for another version of its data.
    pub fn moved_to(&self, graph: &Graph) -> CachedSet {
        CachedSet { landmark: crate::summaries::landmark_of(graph), ..self.clone() }
    }
}

impl Cache {
    /// Every reply.
    pub fn all_replies(&self) -> Result<Vec<CachedReply>> {
        let query = sqlx::query_as("SELECT key, writer, text FROM replies");
        let rows: Vec<(Vec<u8>, String, String)> = self.block_on(query.fetch_all(self.pool()))?;
        let reply =
            |(key, writer, text): (Vec<u8>, _, _)| Some(CachedReply { key: key.try_into().ok()?, writer, text });
        Ok(rows.into_iter().filter_map(reply).collect())
    }

    /// The key of every vector.
    pub fn all_vector_keys(&self) -> Result<FxHashSet<RowKey>> {
        let keys: Vec<Vec<u8>> = self.block_on(sqlx::query_scalar("SELECT key FROM vectors").fetch_all(self.pool()))?;
        Ok(keys.into_iter().filter_map(|key| key.try_into().ok()).collect())
    }

    /// The digest of every encoder that it remembers, in hexadecimal.
    pub fn all_encoders(&self) -> Result<Vec<String>> {
        Ok(self.block_on(sqlx::query_scalar("SELECT lower(hex(digest)) FROM encoders").fetch_all(self.pool()))?)
    }

    /// Every dataset's summary sets.
    pub fn all_sets(&self) -> Result<Vec<CachedSet>> {
        let query = sqlx::query_as("SELECT id, dataset, reference, landmark, recipe FROM summary_sets ORDER BY id");
        let rows: Vec<(i64, String, String, String, String)> = self.block_on(query.fetch_all(self.pool()))?;
        let set = |(id, dataset, reference, landmark, recipe): (_, _, _, String, _)| {
            Ok(CachedSet { id, dataset, reference, landmark: serde_json::from_str(&landmark)?, recipe })
        };
        rows.into_iter().map(set).collect()
    }

    /// Notes the origins of those of these replies that it has.
    pub fn record_origins(&self, dataset: &str, origins: &[ReplyOrigin]) -> Result<()> {
        const INSERT: &str = "INSERT OR REPLACE INTO reply_origins SELECT key, ?, ?, ? FROM replies WHERE key = ?";
        let record = async {
            let mut transaction = self.pool().begin().await?;
            for ReplyOrigin { key, node, time } in origins {
                let query = sqlx::query(INSERT).bind(dataset).bind(node).bind(time.to_string()).bind(&key[..]);
                query.execute(&mut *transaction).await?;
            }
            transaction.commit().await
        };
        self.block_on(record).context("cannot write to the cache")
    }

    /// The origins that have been noted, each with its dataset's name.
    pub fn all_origins(&self) -> Result<Vec<(String, ReplyOrigin)>> {
        let query = sqlx::query_as("SELECT key, dataset, node, time FROM reply_origins");
        let rows: Vec<(Vec<u8>, String, String, String)> = self.block_on(query.fetch_all(self.pool()))?;
        let origin = |(key, dataset, node, time): (Vec<u8>, _, _, String)| {
            Some((dataset, ReplyOrigin { key: key.try_into().ok()?, node, time: time.parse().ok()? }))
        };
        Ok(rows.into_iter().filter_map(origin).collect())
    }

    /// Applies the erasure in one transaction. It then writes the file anew and empties its log, as both keep old rows.
    pub fn erase(&self, erasure: &CacheErasure) -> Result<()> {
        let erase = async {
            let mut connection = self.pool().acquire().await?;
            sqlx::query("PRAGMA secure_delete = ON").execute(&mut *connection).await?;
            let mut transaction = connection.begin().await?;
            for (table, keys) in [("replies", &erasure.replies), ("vectors", &erasure.vectors)] {
                for keys in keys.chunks(KEYS_PER_QUERY) {
                    let mut query = QueryBuilder::new("DELETE FROM ");
                    query.push(table).push(" WHERE key IN").push_tuples(keys, |mut tuple, key| {
                        tuple.push_bind(&key[..]);
                    });
                    query.build().execute(&mut *transaction).await?;
                }
            }
            let orphans = sqlx::query("DELETE FROM reply_origins WHERE key NOT IN (SELECT key FROM replies)");
            orphans.execute(&mut *transaction).await?;
            for id in &erasure.sets {
                sqlx::query("DELETE FROM summary_sets WHERE id = ?").bind(id).execute(&mut *transaction).await?;
            }
            for set in &erasure.changed_sets {
                let query = sqlx::query("UPDATE OR REPLACE summary_sets SET landmark = ?, recipe = ? WHERE id = ?");
                let query = query.bind(serde_json::to_string(&set.landmark)?).bind(&set.recipe).bind(set.id);
                query.execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            sqlx::query("VACUUM").execute(&mut *connection).await?;
            let checkpoint = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)");
            let is_busy: bool = checkpoint.fetch_one(&mut *connection).await?;
            ensure!(!is_busy, "another process is reading it: stop that, and repeat the command");
            Ok(())
        };
        self.block_on(erase).context("cannot erase from the cache")
    }
}
