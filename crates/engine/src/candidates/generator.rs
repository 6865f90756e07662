//! A source's likely destinations among very many, each with a few cheap features.

use std::borrow::Cow;

use cross_graph::{NO_TEXT, NodeId, Past};
use cross_models::{Facts, Inputs, NO_ID, Proximity, TextKind, nearby, top_k};
use cross_nn::simd::{add_scaled, dot_i16, ln_1p, vectorised};
use rustc_hash::FxHashMap;

use super::{
    catalogue::Catalogue,
    popularity::{ACTIVITY_FEATURES, Popular, Popularity, freshness},
};

/// How many nodes each way of counting popularity gives, and how many each way of being near the source.
const POPULAR: usize = 300;
const NEAR: usize = 300;
/// Up to this many destinations, every pool holds them all, which the pre-ranker reads in under a millisecond.
const WHOLE_POOL: usize = 4000;
/// The source's latest partners that stand for its taste.
const TASTE: usize = 16;
/// Finding the destinations whose texts suit a source reads every vector. It is done among up to this many destinations,
/// and among more for a source with at most this many events.
const TEXTS_SCANNED: usize = 20_000;
const FEW_EVENTS: usize = 2;
/// The nodes most alike in text that lend a source their latest partners, and how many each lends.
const ALIKE: usize = 16;
const LENT: usize = 32;
/// How many destinations each of the source's tastes gives.
const SUITED: usize = 100;

/// Those of the source and of its latest destinations, which a pool's rows share.
pub(super) const SOURCE_FEATURES: usize = 2 * ACTIVITY_FEATURES;
/// Those of the destination and of the pair.
pub(super) const FEATURES: usize = (ACTIVITY_FEATURES + 1) + PAIR_FEATURES;
const PAIR_FEATURES: usize = 10;

/// Some destinations of one source, in order of id, with a row of features for each.
pub struct CandidatePool {
    /// The destinations.
    pub nodes: Vec<NodeId>,
    /// Their rows, end to end.
    pub features: Vec<f32>,
    /// The features of the source.
    pub source: Vec<f32>,
}

/// Gathers the pools of any sources at one time. What concerns the destinations alone is worked out once.
pub struct CandidateGenerator<'a> {
    past: Past<'a>,
    inputs: Inputs<'a>,
    facts: &'a Facts,
    catalogue: &'a Catalogue,
    popularity: &'a Popularity,
    /// The popular destinations in order of id, with their own features.
    popular: Cow<'a, [Popular]>,
    /// Whether those are all the destinations.
    is_whole: bool,
    /// What the sizes above are multiplied by.
    scale: usize,
}

/// A difference of text vectors from their mean, halved so that products fit 32 bits.
struct Taste {
    values: Vec<i16>,
    /// Its product with the mean, and the inverse of its length.
    offset: f32,
    scale: f32,
}

impl Taste {
    /// About the cosine with a text's vector.
    #[inline(always)]
    fn cosine(&self, vector: &[i16]) -> f32 {
        self.scale * (dot_i16(&self.values, vector) - self.offset)
    }
}

impl<'a> CandidateGenerator<'a> {
    /// For pools that are large enough to find the `top` best in.
    pub fn new(
        past: Past<'a>,
        inputs: Inputs<'a>,
        facts: &'a Facts,
        catalogue: &'a Catalogue,
        top: usize,
    ) -> CandidateGenerator<'a> {
        let scale = top.div_ceil(POPULAR / 10);
        let is_whole = catalogue.destinations() <= WHOLE_POOL;
        let popular = catalogue.popular(past, facts, (!is_whole).then_some(POPULAR * scale));
        let popularity = catalogue.popularity(past, facts);
        CandidateGenerator { past, inputs, facts, catalogue, popularity, popular, is_whole, scale }
    }

    /// The popular destinations, those near the source in the graph, and those whose texts suit it, as far as `keep` agrees.
    pub fn pool(&self, source: NodeId, keep: impl Fn(NodeId) -> bool) -> CandidatePool {
        let mut near = nearby(self.past, source, self.facts);
        let links = self.past.recent(source, TASTE);
        let tastes = [self.taste(links.iter().map(|link| link.partner())), self.taste([source].into_iter())];
        let is_scanned = links.len() <= FEW_EVENTS || self.catalogue.destinations() <= TEXTS_SCANNED;
        let cosines = if is_scanned && tastes.iter().any(Option::is_some) { self.scan(&tastes) } else { Vec::new() };
        let suited = |taste: usize, count: usize| {
            let own = (0..).zip(&cosines).filter(|&(node, _)| self.catalogue.is_destination(node));
            let count = if tastes[taste].is_some() { count } else { 0 };
            top_k(own.map(|(node, cosines)| (node, cosines[taste])), count).into_iter().map(|(node, _)| node)
        };
        // A likeness of texts stands in for the first step of a walk.
        for (rank, alike) in suited(1, ALIKE + 1).filter(|&node| node != source).take(ALIKE).enumerate() {
            for link in self.past.recent(alike, LENT) {
                near.entry(link.partner()).or_default().walks[1] += 0.004 / (4 + rank) as f32;
            }
        }

        let mut nodes: Vec<NodeId> = self.popular.iter().map(|&(node, _)| node).collect();
        if !self.is_whole {
            nodes.extend([0, 1].into_iter().flat_map(|taste| suited(taste, SUITED * self.scale)));
            nodes.extend(self.nearest(&near));
            nodes.sort_unstable();
            nodes.dedup();
        }
        nodes.retain(|&node| keep(node));

        let mut popular = self.popular.iter().peekable();
        let mut features = Vec::with_capacity(nodes.len());
        vectorised(
            #[inline(always)]
            || {
                for &node in &nodes {
                    let mut row = [0.0; FEATURES];
                    while popular.next_if(|(other, _)| *other < node).is_some() {}
                    row[..ACTIVITY_FEATURES].copy_from_slice(&match popular.peek() {
                        Some((other, features)) if *other == node => *features,
                        _ => self.popularity.features(self.past, node, self.facts),
                    });
                    row[ACTIVITY_FEATURES] = f32::from(self.inputs.ids[node as usize] != NO_ID);
                    let pair = &mut row[FEATURES - PAIR_FEATURES..];
                    if let Some(&Proximity { walks, sent, age, moves }) = near.get(&node) {
                        let weights = [
                            walks[0],
                            sent,
                            walks[1],
                            walks[2],
                            10.0 * moves[0],
                            10.0 * moves[1],
                            10.0 * moves[2],
                            0.0,
                        ];
                        for (feature, weight) in pair.iter_mut().zip(weights) {
                            *feature = 0.4 * ln_1p(1000.0 * weight);
                        }
                        pair[7] = age.map_or(0.0, |age| freshness(age, self.facts));
                    }
                    pair[8..].copy_from_slice(&match cosines.get(node as usize) {
                        Some(cosines) => *cosines,
                        None => self.cosines(&tastes, node),
                    });
                    features.push(row);
                }
            },
        );
        CandidatePool { nodes, features: features.into_flattened(), source: self.source_features(source).concat() }
    }

    /// The destinations that the source has met, and the best by each way of being near it.
    fn nearest(&self, near: &FxHashMap<NodeId, Proximity>) -> Vec<NodeId> {
        let eligible: Vec<_> = near.iter().filter(|(node, _)| self.catalogue.is_destination(**node)).collect();
        let mut nodes = Vec::from_iter(eligible.iter().filter(|(_, own)| own.age.is_some()).map(|(node, _)| **node));
        let ways: [fn(&Proximity) -> f32; 3] = [|own| own.walks[1], |own| own.walks[2], |own| own.moves.iter().sum()];
        for weight in ways {
            let weights = eligible.iter().map(|(node, own)| (**node, weight(own))).filter(|(_, weight)| *weight > 0.0);
            nodes.extend(top_k(weights, NEAR * self.scale).into_iter().map(|(node, _)| node));
        }
        nodes
    }

    /// The source's own activity, and the mean activity of its latest destinations.
    fn source_features(&self, source: NodeId) -> [[f32; ACTIVITY_FEATURES]; 2] {
        let features = |node| self.popularity.features(self.past, node, self.facts);
        let chosen = self.past.recent(source, 4 * TASTE).iter().rev().filter(|link| link.outgoing()).take(TASTE / 2);
        let mut mean = [0.0; ACTIVITY_FEATURES];
        let share = 1.0 / chosen.clone().count() as f32;
        chosen.for_each(|link| add_scaled(&mut mean, share, &features(link.partner())));
        [features(source), mean]
    }

    /// The mean text of some nodes, if they have any.
    fn taste(&self, nodes: impl Iterator<Item = NodeId>) -> Option<Taste> {
        let mean = self.facts.mean_node_vector();
        let texts: Vec<_> = nodes.map(|node| self.past.node_input(node)).filter(|&text| text != NO_TEXT).collect();
        if texts.is_empty() || mean.is_empty() {
            return None;
        }
        let mut sums = vec![0; mean.len()];
        for &text in &texts {
            sums.iter_mut()
                .zip(self.inputs.vectors.vector(TextKind::Node, text))
                .for_each(|(sum, &value)| *sum += i32::from(value));
        }
        let values: Vec<i16> = sums
            .iter()
            .zip(mean)
            .map(|(sum, &mean)| ((sum / texts.len() as i32 - i32::from(mean)) / 2) as i16)
            .collect();
        let scale = 1.0 / (f32::from(i16::MAX) * (dot_i16(&values, &values) + 1e5).sqrt());
        Some(Taste { offset: dot_i16(&values, mean), scale, values })
    }

    /// How well a node's text suits each taste, on the scale of the other features.
    #[inline(always)]
    fn cosines(&self, tastes: &[Option<Taste>; 2], node: NodeId) -> [f32; 2] {
        let mut cosines = [0.0; 2];
        let text = if tastes.iter().any(Option::is_some) { self.past.node_input(node) } else { NO_TEXT };
        if text != NO_TEXT {
            let vector = self.inputs.vectors.vector(TextKind::Node, text);
            for (cosine, taste) in cosines.iter_mut().zip(tastes) {
                if let Some(taste) = taste {
                    *cosine = 4.0 * taste.cosine(vector);
                }
            }
        }
        cosines
    }

    /// The cosines of every destination, by node.
    fn scan(&self, tastes: &[Option<Taste>; 2]) -> Vec<[f32; 2]> {
        let mut all = vec![[0.0; 2]; self.catalogue.nodes() as usize];
        vectorised(
            #[inline(always)]
            || {
                for (node, cosines) in (0..).zip(&mut all).filter(|&(node, _)| self.catalogue.is_destination(node)) {
                    *cosines = self.cosines(tastes, node);
                }
            },
        );
        all
    }
}
