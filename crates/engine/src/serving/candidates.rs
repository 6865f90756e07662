//! A few thousand likely destinations among very many.

use cross_graph::{NO_TEXT, NodeId, Past};
use cross_models::{TextKind, TextVectors, nearby, top_k};
use rayon::prelude::*;

/// Up to this many destinations, all are ranked.
pub(super) const FEW: usize = 20_000;
/// How many nodes each way of finding them gives.
const EACH: usize = 500;
/// Popularity is counted with memories of these shares of the events.
const MEMORIES: [f32; 4] = [0.001, 0.01, 0.1, 1.0];
/// The source's latest partners whose texts stand for its taste.
const TASTE: usize = 16;

pub(super) struct CandidateGenerator<'a> {
    past: Past<'a>,
    vectors: &'a dyn TextVectors,
    /// In order of id.
    destinations: &'a [NodeId],
    popular: Vec<NodeId>,
    each: usize,
}

impl<'a> CandidateGenerator<'a> {
    /// Lists that are long enough to find the `top` best in.
    pub fn new(
        past: Past<'a>,
        vectors: &'a dyn TextVectors,
        destinations: &'a [NodeId],
        top: usize,
    ) -> CandidateGenerator<'a> {
        let (each, events) = (EACH.max(top.saturating_mul(10)), past.events().len() as f32);
        let most_popular = |memory: &f32| {
            let weight = |&node: &NodeId| {
                let ages =
                    past.history(node).iter().rev().map(|link| (events - link.event() as f32) / (memory * events));
                (node, ages.take_while(|&age| age < 10.0).map(|age| (-age).exp()).sum())
            };
            top_k(destinations.iter().map(weight), each).into_iter().map(|(node, _)| node)
        };
        CandidateGenerator {
            past,
            vectors,
            destinations,
            popular: MEMORIES.par_iter().flat_map_iter(most_popular).collect(),
            each,
        }
    }

    /// The popular destinations, those near the source in the graph, and those whose texts suit it.
    pub fn of(&self, source: NodeId) -> Vec<NodeId> {
        let mut nodes = [nearby(self.past, source, self.each), self.similar(source), self.popular.clone()].concat();
        nodes.sort_unstable();
        nodes.dedup();
        nodes.retain(|node| self.destinations.binary_search(node).is_ok());
        nodes
    }

    /// Reads the vector of every destination, so it is kept for a source with too few events to go by.
    fn similar(&self, source: NodeId) -> Vec<NodeId> {
        let history = self.past.history(source);
        let texts = history.iter().map(|link| link.partner()).chain([source]).map(|node| self.past.node_text_id(node));
        let texts: Vec<_> = texts.take(TASTE + 1).filter(|&text| text != NO_TEXT).collect();
        if history.len() > TASTE || texts.is_empty() || self.vectors.width() == 0 {
            return Vec::new();
        }
        let vector = |text| self.vectors.vector(TextKind::Node, text);
        let mean =
            |index: usize| texts.iter().map(|&text| i32::from(vector(text)[index])).sum::<i32>() / texts.len() as i32;
        let taste: Vec<i16> = (0..self.vectors.width()).map(|index| mean(index) as i16).collect();
        // Neither vector is longer than 32767, so their product fits.
        let likeness = |&node: &NodeId| {
            let products = taste.iter().zip(vector(self.past.node_text_id(node)));
            (node, products.map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>() as f32)
        };
        top_k(self.destinations.iter().map(likeness), self.each).into_iter().map(|(node, _)| node).collect()
    }
}
