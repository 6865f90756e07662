//! What the queries of one moment have worked out about single nodes.

use std::{
    any::Any,
    marker::PhantomData,
    ops::Range,
    sync::{Arc, PoisonError, RwLock},
};

use cross_graph::{NodeId, prefetch};
use cross_nn::{Matrix, Result, buffers};
use rustc_hash::FxHashMap;

use crate::{Batch, Subject};

/// Once it holds this many bytes, it starts afresh.
const MOST_BYTES: usize = 64 << 20;
/// What an entry costs beyond its own bytes.
const OVERHEAD: usize = 96;

/// Something about one node that does not depend on who asks. Its type is part of its key.
pub trait NodeFacet: Any + Send + Sync {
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
    /// One for each type of facet.
    tables: Vec<Box<dyn Table>>,
    bytes: usize,
}

impl Entries {
    /// The table of one type, which is added if there is none.
    fn table<T: NodeFacet>(&mut self) -> &mut ByNode<T> {
        let index =
            self.tables.iter().position(|table| (&**table as &dyn Any).is::<ByNode<T>>()).unwrap_or_else(|| {
                self.tables.push(Box::new(ByNode::<T>::default()));
                self.tables.len() - 1
            });
        (&mut *self.tables[index] as &mut dyn Any).downcast_mut().expect("the table is of that type")
    }
}

type ByNode<T> = FxHashMap<NodeId, Arc<T>>;

/// The facets of one type.
trait Table: Any + Send + Sync {
    /// Drops those that a change to these nodes outdates, and returns the bytes that they took.
    fn advance(&mut self, changed: &[NodeId]) -> usize;
}

impl<T: NodeFacet> Table for ByNode<T> {
    fn advance(&mut self, changed: &[NodeId]) -> usize {
        let bytes = |facet: Arc<T>| facet.bytes() + OVERHEAD;
        match T::IS_LASTING {
            true => changed.iter().filter_map(|node| self.remove(node)).map(bytes).sum(),
            false => self.drain().map(|(_, facet)| bytes(facet)).sum(),
        }
    }
}

impl NodeCache {
    /// Makes it good for a later past, in which no node's text has changed, and only the `changed` nodes have other events
    /// or summaries.
    pub fn advance(&self, changed: &[NodeId]) {
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        entries.bytes -= entries.tables.iter_mut().map(|table| table.advance(changed)).sum::<usize>();
    }

    fn get<T: NodeFacet>(&self, nodes: &[NodeId]) -> Vec<Option<Arc<T>>> {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let table = entries.tables.iter().find_map(|table| (&**table as &dyn Any).downcast_ref::<ByNode<T>>());
        let found = Vec::from_iter(nodes.iter().map(|node| table?.get(node)));
        // Each clone waits for its facet to come from memory, so all are asked for first.
        found.iter().flatten().for_each(|&facet| prefetch(std::slice::from_ref::<T>(facet)));
        found.into_iter().map(|facet| facet.cloned()).collect()
    }

    /// Removes a facet that is needed only once more.
    pub fn take<T: NodeFacet>(&self, node: NodeId) -> Option<Arc<T>> {
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let facet = entries.table::<T>().remove(&node)?;
        entries.bytes -= facet.bytes() + OVERHEAD;
        Some(facet)
    }

    /// Stores some facets.
    pub fn keep<T: NodeFacet>(&self, facets: Vec<(NodeId, Arc<T>)>) {
        if facets.is_empty() {
            return;
        }
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.bytes > MOST_BYTES {
            *entries = Entries::default();
        }
        let (table, mut added) = (entries.table::<T>(), 0);
        for (node, facet) in facets {
            let bytes = facet.bytes() + OVERHEAD;
            // Another thread may have made the same one meanwhile.
            if table.insert(node, facet).is_none() {
                added += bytes;
            }
        }
        entries.bytes += added;
    }
}

/// The facets of some nodes, one after another. Those that had to be made join the cache when this is dropped.
pub struct Facets<'a, T: NodeFacet> {
    cache: Option<&'a NodeCache>,
    found: std::vec::IntoIter<Option<Arc<T>>>,
    made: Vec<(NodeId, Arc<T>)>,
}

impl<'a, T: NodeFacet> Facets<'a, T> {
    /// The facets of these nodes. Without a cache, each is made when it is asked for.
    pub fn of(cache: Option<&'a NodeCache>, nodes: &[NodeId]) -> Facets<'a, T> {
        let found = cache.map(|cache| cache.get(nodes)).unwrap_or_default();
        Facets { cache, found: found.into_iter(), made: Vec::new() }
    }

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

impl Batch<'_> {
    /// As [`Batch::node_rows`], for subjects that may be at other times. Then all are computed.
    pub(crate) fn subject_rows<L: NodeLayer>(
        &self,
        subjects: &[Subject],
        width: usize,
        compute: impl FnOnce(&[usize]) -> Result<NodeRows>,
    ) -> Result<NodeRows> {
        let now = self.queries.first().map(|query| query.past.now());
        match subjects.iter().all(|subject| Some(subject.past.now()) == now) {
            true => self.node_rows::<L>(&Vec::from_iter(subjects.iter().map(|subject| subject.node)), width, compute),
            false => compute(&Vec::from_iter(0..subjects.len())),
        }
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
        found.iter().flatten().for_each(|rows| prefetch(&rows.0));
        let mut values = buffers::with_capacity(found.iter().flatten().map(|rows| rows.0.len()).sum());
        let mut ranges = Vec::with_capacity(nodes.len());
        for rows in found.iter().flatten() {
            let first = values.len() / width;
            values.extend_from_slice(&rows.0);
            ranges.push(first..values.len() / width);
        }
        let rows = values.len() / width;
        Ok((self.pass.constant(values, rows, width)?, ranges))
    }
}
