//! The nodes that a source is likely to go to, for training to draw negatives from.
//!
//! A list is decided among a few nodes near the source, which uniform draws from a large catalogue almost never meet.

use cross_graph::{NodeId, Past};
use cross_models::TextVectors;

use crate::{
    Context, Query,
    features::{asked_type, nearby, rare_words},
    index::NodeWords,
    top_k,
};

/// The nodes that each way of being near a source contributes.
const EACH_WAY: usize = 64;
/// A node's weight is the inverse of its rank plus this.
const FLATNESS: f32 = 6.0;

/// Finds the rivals of training queries. It only steers draws whose bias is taken out again, and no score depends on it.
pub struct Rivals {
    is_candidate: Vec<bool>,
    words: Option<NodeWords>,
}

impl Rivals {
    /// Rivals among the nodes that are marked by id, with the words that those have at the end of training.
    pub fn new(training: Past, vectors: &dyn TextVectors, is_candidate: Vec<bool>) -> Rivals {
        let is_indexed = is_candidate.iter().filter(|&&own| own).count() <= rare_words::INDEXED;
        Rivals { words: is_indexed.then(|| NodeWords::among(training, vectors, &is_candidate)), is_candidate }
    }

    /// A query's rivals, with weights. A node is listed once for each way in which it is near.
    pub fn of(&self, query: &Query, context: Context) -> Vec<(NodeId, f32)> {
        let (past, Some(source)) = (query.past, query.source) else { return Vec::new() };
        let mut rivals = Vec::new();
        let mut add = |weights: &mut dyn Iterator<Item = (NodeId, f32)>| {
            let best =
                top_k(weights.filter(|&(node, weight)| weight > 0.0 && self.is_candidate[node as usize]), EACH_WAY);
            rivals.extend(
                best.into_iter().zip(0u8..).map(|((node, _), rank)| (node, (FLATNESS + f32::from(rank)).recip())),
            );
        };
        let near = nearby::proximities(past, source, context.facts, None);
        for way in nearby::WAYS {
            add(&mut near.entries().iter().map(|(node, own)| (*node, way(own))));
        }
        if let Some(words) = &self.words {
            let overlaps = rare_words::overlaps(past, source, context, words);
            add(&mut overlaps.entries().iter().map(|&(node, own)| (node, own.iter().sum())));
        }
        if query.event_type.is_some() {
            add(&mut asked_type::usual_answers(past, query.event_type, query.backward, EACH_WAY)
                .entries()
                .iter()
                .copied());
        }
        rivals
    }
}
