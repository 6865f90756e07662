//! The keys and values of one sequence.

use std::sync::Arc;

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::BLOCK;
use super::simd::{Halves, LANES};

/// The shape of a model's attention.
#[derive(Clone, Copy, Debug)]
pub struct Heads {
    /// The number of query heads.
    pub queries: usize,
    /// Key and value heads, each serving an equal run of query heads.
    pub keys: usize,
    /// The width of one head.
    pub size: usize,
}

/// Keys and values as 16-bit floats, in pages of sixteen tokens.
///
/// A clone shares its pages until it writes to them, so sequences with a common start keep one copy of it.
#[derive(Clone)]
pub struct KvCache {
    pub(super) heads: Heads,
    layers: usize,
    /// For each layer and head: the keys, a vector a dimension; then the values, a vector a token and 16 dimensions.
    pages: Vec<Arc<[Halves]>>,
}

impl KvCache {
    /// An empty cache for a model of this shape.
    pub fn new(layers: usize, heads: Heads) -> Self {
        assert!(heads.size.is_multiple_of(BLOCK) && heads.queries.is_multiple_of(heads.keys));
        Self { heads, layers, pages: Vec::new() }
    }

    /// A cache that holds the first `tokens` of this one.
    pub fn prefix(&self, tokens: usize) -> Self {
        Self { pages: self.pages[..tokens.div_ceil(LANES)].to_vec(), ..*self }
    }

    /// Stores one token's keys and values, all heads side by side. Positions must be filled in order.
    pub fn store(&mut self, layer: usize, position: usize, keys: &[f32], values: &[f32]) {
        let (size, slot) = (self.heads.size, position % LANES);
        let layer_vectors = self.heads.keys * 2 * size;
        if position / LANES == self.pages.len() {
            self.pages.push(std::iter::repeat_n([f16::ZERO; LANES], self.layers * layer_vectors).collect());
        }
        let page = &mut Arc::make_mut(&mut self.pages[position / LANES])[layer * layer_vectors..][..layer_vectors];
        for ((head, keys), values) in page.chunks_mut(2 * size).zip(keys.chunks(size)).zip(values.chunks(size)) {
            let (stored_keys, stored_values) = head.split_at_mut(size);
            for (stored, keys) in stored_keys.as_chunks_mut::<LANES>().0.iter_mut().zip(keys.as_chunks().0) {
                stored.iter_mut().zip(narrow(keys)).for_each(|(vector, key)| vector[slot] = key);
            }
            for (stored, values) in stored_values.as_chunks_mut::<LANES>().0.iter_mut().zip(values.as_chunks().0) {
                stored[slot] = narrow(values);
            }
        }
    }

    /// One head's keys and values in one page.
    #[inline(always)]
    pub(super) fn page(&self, page: usize, layer: usize, head: usize) -> (&[Halves], &[Halves]) {
        let size = self.heads.size;
        self.pages[page][(layer * self.heads.keys + head) * 2 * size..][..2 * size].split_at(size)
    }
}

/// Saturates, because an infinity would spoil even the queries that give it no weight.
fn narrow(values: &[f32; LANES]) -> Halves {
    let mut halves = [f16::ZERO; LANES];
    halves.convert_from_f32_slice(&values.map(|value| value.clamp(-65504.0, 65504.0)));
    halves
}
