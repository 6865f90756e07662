//! Lists the cache's rows, and deletes some so that no byte of them stays in its files.

use anyhow::{Context, Result, ensure};
use cross_graph::{Graph, Time};
use rustc_hash::FxHashSet;
use sqlx::{Acquire, QueryBuilder};

use super::{Cache, KEYS_PER_QUERY, RowKey, RowOrigin, origins};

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

/// The rows to take out of the cache, or to change.
#[derive(Default)]
pub struct CacheErasure {
    /// The replies to delete.
    pub replies: Vec<RowKey>,
    /// The vectors to delete.
    pub vectors: Vec<RowKey>,
    /// The origins to delete.
    pub origins: Vec<RowOrigin>,
    /// The origins to record after that.
    pub new_origins: Vec<RowOrigin>,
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

    /// Whether the set's landmark is an event of the node of this name.
    pub fn names(&self, node: &str) -> bool {
        self.landmark.as_ref().is_some_and(|(_, source, destination)| source == node || destination == node)
    }

    /// A copy of this set for another version of its data.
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
            for origins in erasure.origins.chunk_by(|a, b| a.dataset == b.dataset) {
                for origins in origins.chunks(KEYS_PER_QUERY) {
                    let mut query = QueryBuilder::new("DELETE FROM origins WHERE dataset = ");
                    query.push_bind(origins[0].dataset.cast_signed()).push(" AND key IN");
                    query.push_tuples(origins, |mut tuple, origin| _ = tuple.push_bind(&origin.key[..]));
                    query.build().execute(&mut *transaction).await?;
                }
            }
            origins::insert(&erasure.new_origins, &mut transaction).await?;
            let unused = "DELETE FROM datasets WHERE NOT EXISTS (SELECT 1 FROM origins WHERE dataset = datasets.id)";
            sqlx::query(unused).execute(&mut *transaction).await?;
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
