//! What the queries of one moment have worked out about single nodes.

use std::{
    any::{Any, TypeId},
    marker::PhantomData,
    ops::Range,
    sync::{Arc, PoisonError, RwLock},
};

use cross_graph::NodeId;
use cross_nn::{Matrix, Result};
use rustc_hash::FxHashMap;

use crate::Batch;

/// Once it holds this many bytes, it starts afresh.
const MOST_BYTES: usize = 64 << 20;
/// What an entry costs beyond its own bytes.
const OVERHEAD: usize = 96;

/// Something about one node that does not depend on who asks. Its type is part of its key.
pub(crate) trait NodeFacet: Any + Send + Sync {
    /// Whether it depends only on the node's own events and summaries and on nodes' texts, and not on the time.
    const IS_LASTING: bool = false;

    /// The memory that it takes, roughly.
    fn bytes(&self) -> usize;
}

/// The candidates' side of many queries, each part of it worked out once.
///
/// It is good for one [`Past`](cross_graph::Past) and one set of weights. An entry is the very one that a batch would
/// compute, so no score depends on what was asked before.
#[derive(Default)]
pub struct NodeCache(RwLock<Entries>);

#[derive(Default)]
struct Entries {
    by_key: FxHashMap<(TypeId, NodeId), Entry>,
    bytes: usize,
}

struct Entry {
    facet: Arc<dyn Any + Send + Sync>,
    bytes: usize,
    is_lasting: bool,
}

impl NodeCache {
    /// Makes it good for a later past, in which no node's text has changed, and only the `changed` nodes have other events
    /// or summaries. They must be in order.
    pub fn advance(&self, changed: &[NodeId]) {
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        entries.by_key.retain(|(_, node), entry| entry.is_lasting && changed.binary_search(node).is_err());
        entries.bytes = entries.by_key.values().map(|entry| entry.bytes).sum();
    }

    fn get<T: NodeFacet>(&self, nodes: &[NodeId]) -> Vec<Option<Arc<T>>> {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        nodes
            .iter()
            .map(|&node| entries.by_key.get(&(TypeId::of::<T>(), node))?.facet.clone().downcast().ok())
            .collect()
    }

    fn keep<T: NodeFacet>(&self, facets: Vec<(NodeId, Arc<T>)>) {
        if facets.is_empty() {
            return;
        }
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.bytes > MOST_BYTES {
            *entries = Entries::default();
        }
        for (node, facet) in facets {
            let bytes = facet.bytes() + OVERHEAD;
            entries.bytes += bytes;
            entries.by_key.insert((TypeId::of::<T>(), node), Entry { facet, bytes, is_lasting: T::IS_LASTING });
        }
    }
}

/// The facets of some nodes, one after another. Those that had to be made join the cache when this is dropped.
pub(crate) struct Facets<'a, T: NodeFacet> {
    cache: Option<&'a NodeCache>,
    found: std::vec::IntoIter<Option<Arc<T>>>,
    made: Vec<(NodeId, Arc<T>)>,
}

impl<T: NodeFacet> Facets<'_, T> {
    /// The facet that [`Facets::next`] will give, if the cache has it.
    pub fn peek(&self) -> Option<&T> {
        self.found.as_slice().first()?.as_deref()
    }

    /// The facet of the next node, which must be `node`.
    #[inline(always)]
    pub fn next(&mut self, node: NodeId, make: impl FnOnce() -> T) -> Arc<T> {
        if let Some(found) = self.found.next().flatten() {
            return found;
        }
        let made = Arc::new(make());
        self.made.extend(self.cache.map(|_| (node, made.clone())));
        made
    }
}

impl<T: NodeFacet> Drop for Facets<'_, T> {
    fn drop(&mut self) {
        self.cache.inspect(|cache| cache.keep(std::mem::take(&mut self.made)));
    }
}

/// A layer whose rows for a node are worth keeping.
pub(crate) trait NodeLayer: 'static {
    /// As [`NodeFacet::IS_LASTING`].
    const IS_LASTING: bool;
}

/// Some rows of a matrix that the layer `L` gives a node.
struct Rows<L>(Vec<f32>, PhantomData<fn() -> L>);

impl<L: NodeLayer> NodeFacet for Rows<L> {
    const IS_LASTING: bool = L::IS_LASTING;

    fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

/// A matrix, and each node's range among its rows.
pub(crate) type NodeRows = (Matrix, Vec<Range<usize>>);

impl<'a> Batch<'a> {
    /// The facets of these nodes at the queries' time.
    pub(crate) fn facets<T: NodeFacet>(&self, nodes: &[NodeId]) -> Facets<'a, T> {
        let found = self.nodes.map(|cache| cache.get(nodes)).unwrap_or_default();
        Facets { cache: self.nodes, found: found.into_iter(), made: Vec::new() }
    }

    /// The rows, `width` wide, that the layer `L` gives these nodes at the queries' time.
    ///
    /// `compute` is given the indices of those nodes whose rows are not known yet.
    pub(crate) fn node_rows<L: NodeLayer>(
        &self,
        nodes: &[NodeId],
        width: usize,
        compute: impl FnOnce(&[usize]) -> Result<NodeRows>,
    ) -> Result<NodeRows> {
        let Some(cache) = self.nodes else { return compute(&Vec::from_iter(0..nodes.len())) };
        let mut found = cache.get::<Rows<L>>(nodes);
        let missing: Vec<usize> = (0..nodes.len()).filter(|&index| found[index].is_none()).collect();
        if !missing.is_empty() {
            let (matrix, ranges) = compute(&missing)?;
            let values = matrix.to_vec()?;
            let made = missing.into_iter().zip(ranges).map(|(index, rows)| {
                let own = Rows(values[rows.start * width..rows.end * width].to_vec(), PhantomData);
                (nodes[index], found[index].insert(Arc::new(own)).clone())
            });
            cache.keep(made.collect());
        }
        let mut values = Vec::with_capacity(found.iter().flatten().map(|rows| rows.0.len()).sum());
        let ranges = Vec::from_iter(found.iter().flatten().map(|rows| {
            values.extend_from_slice(&rows.0);
            (values.len() - rows.0.len()) / width..values.len() / width
        }));
        let rows = values.len() / width;
        Ok((self.pass.constant(values, rows, width)?, ranges))
    }
}
