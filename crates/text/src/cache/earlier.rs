//! The steps of a migration that SQL cannot take, for the rows that releases up to 0.2.0 stored.

use anyhow::Result;
use cross_graph::Time;

use super::{Cache, RowKey, reply_checksum};

/// Whom a summary is about, as 0.2.0 noted it for one that no schedule leads to.
pub struct NotedReply {
    /// The reply's key.
    pub key: RowKey,
    /// The node's name.
    pub node: String,
    /// The time through which the summary read the node's events.
    pub time: Time,
}

impl Cache {
    fn is_pending(&self, step: &str) -> Result<bool> {
        let query = sqlx::query("SELECT 1 FROM pending WHERE step = ?").bind(step);
        Ok(self.block_on(query.fetch_optional(self.pool()))?.is_some())
    }

    /// Gives each earlier reply its checksum.
    pub(super) fn add_checksums(&self) -> Result<()> {
        if !self.is_pending("checksums")? {
            return Ok(());
        }
        self.block_on(async {
            let query = sqlx::query_as("SELECT key, CAST(text AS BLOB), reply_tokens, refused FROM replies");
            let rows: Vec<(Vec<u8>, Vec<u8>, i64, bool)> = query.fetch_all(self.pool()).await?;
            let mut transaction = self.pool().begin().await?;
            for (key, text, tokens, is_refusal) in rows {
                let query = sqlx::query("UPDATE replies SET checksum = ? WHERE key = ?");
                let query = query.bind(reply_checksum(&key, &text, tokens, is_refusal)).bind(key);
                query.execute(&mut *transaction).await?;
            }
            sqlx::query("DELETE FROM pending WHERE step = 'checksums'").execute(&mut *transaction).await?;
            Ok(transaction.commit().await?)
        })
    }

    /// Whether it has rows of an earlier release that have not been traced to their origins yet.
    pub fn needs_tracing(&self) -> Result<bool> {
        Ok(!self.is_read_only() && self.is_pending("origins")?)
    }

    /// What 0.2.0 noted for the dataset of this name.
    pub fn noted_replies(&self, dataset: &str) -> Result<Vec<NotedReply>> {
        let query = sqlx::query_as("SELECT key, node, time FROM reply_origins WHERE dataset = ? COLLATE NOCASE");
        let rows: Vec<(Vec<u8>, String, String)> = self.block_on(query.bind(dataset).fetch_all(self.pool()))?;
        let noted = |(key, node, time): (Vec<u8>, _, String)| {
            Some(NotedReply { key: key.try_into().ok()?, node, time: time.parse().ok()? })
        };
        Ok(rows.into_iter().filter_map(noted).collect())
    }

    /// Notes that the earlier rows have been traced as far as they can be.
    pub fn finish_tracing(&self) -> Result<()> {
        let query = sqlx::raw_sql("DELETE FROM pending WHERE step = 'origins'; DELETE FROM reply_origins");
        Ok(self.block_on(query.execute(self.pool())).map(drop)?)
    }
}
