//! Rows that one batch has worked out and a later one may need again.

use std::sync::{Arc, PoisonError, RwLock};

use cross_graph::{NodeId, Time};
use cross_nn::{Matrix, Result};
use rustc_hash::FxHashMap;

/// Once it holds this many numbers, it starts afresh.
const MOST_NUMBERS: usize = 24 << 20;
/// What a row costs beyond its numbers.
const OVERHEAD: usize = 20;

/// What kind of row it is, and of which node at which time.
pub(crate) type Key = (u8, NodeId, Time);
pub(crate) type Row = Arc<[f32]>;

/// Good for one graph, one set of weights and one commit of the state. No row depends on the rest of its batch, so a
/// remembered row is the very one that would be computed.
#[derive(Default)]
pub struct EmbeddingCache(RwLock<(FxHashMap<Key, Row>, usize)>);

impl EmbeddingCache {
    pub(crate) fn get(&self, key: Key) -> Option<Row> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).0.get(&key).cloned()
    }

    /// A key for each row.
    pub(crate) fn keep(&self, keys: impl Iterator<Item = Key>, rows: &Matrix) -> Result<()> {
        let values = rows.to_vec()?;
        let entries: Vec<_> = keys.zip(values.chunks(rows.cols()).map(Row::from)).collect();
        let (kept, numbers) = &mut *self.0.write().unwrap_or_else(PoisonError::into_inner);
        if *numbers > MOST_NUMBERS {
            (*kept, *numbers) = Default::default();
        }
        *numbers += values.len() + OVERHEAD * entries.len();
        kept.extend(entries);
        Ok(())
    }
}
