//! Doing the work for a repeated key once.

use std::hash::Hash;

use rustc_hash::{FxBuildHasher, FxHashMap};

/// A numbering of keys in the order in which they are first seen.
pub struct Distinct<K> {
    /// The distinct keys, by number.
    pub keys: Vec<K>,
    indices: FxHashMap<K, u32>,
}

impl<K> Default for Distinct<K> {
    fn default() -> Self {
        Distinct { keys: Vec::new(), indices: FxHashMap::default() }
    }
}

impl<K: Copy + Eq + Hash> Distinct<K> {
    /// An empty one that holds this many keys before it has to grow.
    pub fn with_capacity(keys: usize) -> Distinct<K> {
        Distinct { keys: Vec::with_capacity(keys), indices: FxHashMap::with_capacity_and_hasher(keys, FxBuildHasher) }
    }

    /// Returns the distinct keys, and the index among them of each key given.
    pub fn of(keys: impl IntoIterator<Item = K>) -> (Vec<K>, Vec<u32>) {
        let keys = keys.into_iter();
        // A long input is mostly repeats, so room for all its keys would be wasted.
        let mut distinct = Distinct::with_capacity(keys.size_hint().0.min(1024));
        let indices = keys.map(|key| distinct.index(key)).collect();
        (distinct.keys, indices)
    }

    /// The index of a key, which is added if it is new.
    pub fn index(&mut self, key: K) -> u32 {
        *self.indices.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() as u32 - 1
        })
    }
}
