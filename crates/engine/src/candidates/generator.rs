//! A source's likely destinations among very many, each with a few cheap features.

use std::borrow::Cow;

use cross_graph::{NodeId, Past};
use cross_models::{Facts, Inputs, NO_ID, NodeCache, Proximity, Tally, nearby, top_k};
use cross_nn::{
    buffers,
    simd::{add_scaled, ln_1p, vectorised},
};

use super::{
    catalogue::Catalogue,
    likeness::{NodeTexts, Taste},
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
const PAIR_FEATURES: usize = NEAR_FEATURES + 2;
/// Those of a pair that come from the graph, and not from texts.
const NEAR_FEATURES: usize = 8;

/// Some destinations of one source, with what their [features](CandidateGenerator::features) are made from.
pub struct CandidatePool {
    /// The destinations, in order of id.
    pub nodes: Vec<NodeId>,
    /// The features of the source.
    pub source: Vec<f32>,
    near: Tally<NodeId, Proximity>,
    /// For each entry of `near`, and then for any other node.
    near_features: Vec<[f32; NEAR_FEATURES]>,
    /// Of the source's latest partners, and its own.
    tastes: [Option<Taste>; 2],
    /// For each taste, its cosines by node, or none if the texts were not scanned.
    cosines: [Vec<f32>; 2],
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
    /// That of the model that will score the short lists.
    cache: Option<&'a NodeCache>,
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
        CandidateGenerator { past, inputs, facts, catalogue, popularity, popular, is_whole, scale, cache: None }
    }

    /// The same generator, which stores each source's transitions in `cache` for the model's evidence to read.
    pub(crate) fn sharing(self, cache: Option<&'a NodeCache>) -> CandidateGenerator<'a> {
        CandidateGenerator { cache, ..self }
    }

    /// The popular destinations, those near the source in the graph, and those whose texts suit it, as far as `keep` agrees.
    pub fn pool(&self, source: NodeId, keep: impl Fn(NodeId) -> bool) -> CandidatePool {
        let mut near = nearby(self.past, source, self.facts, self.cache);
        let links = self.past.recent(source, TASTE);
        let texts = self.texts();
        let tastes = [texts.taste(links.iter().map(|link| link.partner())), texts.taste([source])];
        let is_scanned = links.len() <= FEW_EVENTS || self.catalogue.destinations() <= TEXTS_SCANNED;
        let cosines = if is_scanned { self.scan(&tastes) } else { Default::default() };
        let suited = |taste: usize, count: usize| {
            let own =
                (0..).zip(cosines[taste].iter().copied()).filter(|&(node, _)| self.catalogue.is_destination(node));
            top_k(own, count).into_iter().map(|(node, _)| node)
        };
        // A likeness of texts stands in for the first step of a walk.
        for (rank, alike) in suited(1, ALIKE + 1).filter(|&node| node != source).take(ALIKE).enumerate() {
            let mut partners = near.reserve(LENT);
            for link in self.past.recent(alike, LENT) {
                partners.at(link.partner()).walks[1] += 0.004 / (4 + rank) as f32;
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
        let near_features = self.near_features(source, &near);
        CandidatePool { nodes, source: self.source_features(source).concat(), near, near_features, tastes, cosines }
    }

    /// A row for each of these nodes of a pool, end to end. The nodes must be in order of id.
    pub fn features(&self, pool: &CandidatePool, nodes: &[NodeId]) -> Vec<f32> {
        let first = self.popular.partition_point(|(node, _)| Some(node) < nodes.first());
        let mut popular = self.popular[first..].iter().peekable();
        let mut features = buffers::zeros(nodes.len() * FEATURES);
        let texts = self.texts();
        vectorised(
            #[inline(always)]
            || {
                for (&node, row) in nodes.iter().zip(features.as_chunks_mut::<FEATURES>().0) {
                    while popular.next_if(|(other, _)| *other < node).is_some() {}
                    row[..ACTIVITY_FEATURES].copy_from_slice(&match popular.peek() {
                        Some((other, features)) if *other == node => *features,
                        _ => self.popularity.features(self.past, node, self.facts),
                    });
                    row[ACTIVITY_FEATURES] = f32::from(self.inputs.ids[node as usize] != NO_ID);
                    let (near, alike) = row[FEATURES - PAIR_FEATURES..].split_at_mut(NEAR_FEATURES);
                    near.copy_from_slice(&pool.near_features[pool.near.index_of(node)]);
                    for (feature, (cosines, taste)) in alike.iter_mut().zip(pool.cosines.iter().zip(&pool.tastes)) {
                        *feature = match (cosines.get(node as usize), taste) {
                            (Some(&cosine), _) => cosine,
                            (None, Some(taste)) => texts.cosine(taste, node),
                            (None, None) => 0.0,
                        };
                    }
                }
            },
        );
        features
    }

    /// For each node near the source, the weights of its walks and moves, and how lately the two met. Zeros follow.
    fn near_features(&self, source: NodeId, near: &Tally<NodeId, Proximity>) -> Vec<[f32; NEAR_FEATURES]> {
        let weights = near.entries().iter().map(|&(_, Proximity { walks, sent, moves })| {
            [walks[0], sent, walks[1], walks[2], 10.0 * moves[0], 10.0 * moves[1], 10.0 * moves[2], 0.0]
        });
        let mut rows = Vec::from_iter(weights.chain([[0.0; NEAR_FEATURES]]));
        vectorised(
            #[inline(always)]
            || {
                for weight in rows.as_flattened_mut() {
                    *weight = 0.4 * ln_1p(1000.0 * *weight);
                }
            },
        );
        for (row, &(node, _)) in rows.iter_mut().zip(near.entries()).filter(|(_, (_, own))| own.walks[0] > 0.0) {
            let latest = self.past.between(source, node).last();
            row[NEAR_FEATURES - 1] = latest.map_or(0.0, |&link| freshness(self.past.age(link), self.facts));
        }
        rows
    }

    /// The destinations that the source has met, and the best by each way of being near it.
    fn nearest(&self, near: &Tally<NodeId, Proximity>) -> Vec<NodeId> {
        let eligible: Vec<_> = near.entries().iter().filter(|(node, _)| self.catalogue.is_destination(*node)).collect();
        let mut nodes = Vec::from_iter(eligible.iter().filter(|(_, own)| own.walks[0] > 0.0).map(|(node, _)| *node));
        let ways: [fn(&Proximity) -> f32; 3] = [|own| own.walks[1], |own| own.walks[2], |own| own.moves.iter().sum()];
        for weight in ways {
            let weights = eligible.iter().map(|(node, own)| (*node, weight(own))).filter(|(_, weight)| *weight > 0.0);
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

    #[inline(always)]
    fn texts(&self) -> NodeTexts<'a> {
        NodeTexts { past: self.past, inputs: self.inputs, facts: self.facts }
    }

    /// For each taste that there is, the cosines of every destination, by node.
    fn scan(&self, tastes: &[Option<Taste>; 2]) -> [Vec<f32>; 2] {
        let (texts, products) = (self.texts(), self.catalogue.products(self.past));
        let nodes = self.catalogue.nodes();
        let mut all = tastes.each_ref().map(|taste| vec![0.0; taste.as_ref().map_or(0, |_| nodes as usize)]);
        let mut each =
            Vec::from_iter(tastes.iter().zip(&mut all).filter_map(|(taste, all)| Some((taste.as_ref()?, all))));
        if products.are_kept() {
            each.iter_mut().for_each(|(taste, cosines)| products.fill_cosines(texts, taste, cosines));
        } else if !each.is_empty() {
            vectorised(
                #[inline(always)]
                || {
                    for node in (0..nodes).filter(|&node| self.catalogue.is_destination(node)) {
                        for (taste, cosines) in &mut each {
                            cosines[node as usize] = texts.cosine(taste, node);
                        }
                    }
                },
            );
        }
        all
    }
}
