//! The nodes that the graph's structure and their texts bring close to a source: the personal part of a short list.

use std::sync::Arc;

use cross_data::End;
use cross_graph::{NodeId, Past, prefetch};
use cross_models::{Facts, NodeCache, Tally, Transitions};
use cross_nn::simd::{ln_1p, vectorised};

use crate::{
    Catalogue, Context, FeatureGroup, Features, Kind, Role, Rows,
    index::{NodeTexts, Profile, freshness},
    top_by_name, top_k,
};

/// The latest events of the source that are followed.
const SOURCE_WINDOW: usize = 1024;
/// For the second and the third step: the nodes that a walk goes on from, and the latest events of each that it follows.
const STEPS: [(usize, usize); 2] = [(40, 64), (48, 48)];

/// The source's latest partners whose texts make its profile.
const PROFILED: usize = 16;
/// Finding the destinations whose texts suit a source reads every vector. It is done among up to this many destinations,
/// and among more for a source with at most this many events.
pub(super) const TEXTS_SCANNED: usize = 20_000;
const FEW_EVENTS: usize = 2;
/// The nodes most alike in text that lend a source their latest partners, and how many each lends.
const LENDERS: usize = 16;
const LENT: usize = 32;
/// The columns that come from the graph, and not from texts.
const NEAR_FEATURES: usize = 8;

/// The ways of being near a source without having met it.
pub(crate) const WAYS: [fn(&Proximity) -> f32; 3] =
    [|own| own.walks[1], |own| own.walks[2], |own| own.moves.iter().sum()];

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "nearby",
    role: Role::ShortList,
    shared: 0,
    kinds: &[Kind::new("nearness in the graph", NEAR_FEATURES), Kind::new("nearness in text", 2)],
    rule: &[],
    prepare: |query, context| Some(Box::new(Nearby::new(query.past, query.source?, context, context.catalogue?))),
};

struct Nearby<'a> {
    texts: NodeTexts<'a>,
    catalogue: &'a Catalogue,
    near: Tally<NodeId, Proximity>,
    /// A row for each entry of `near`, and then one for any other node.
    near_features: Vec<[f32; NEAR_FEATURES]>,
    /// The profile of the source's latest partners' texts, and that of its own.
    profiles: [Option<Profile>; 2],
    /// For each profile, its cosines by node, or none if the texts were not scanned.
    cosines: [Vec<f32>; 2],
}

impl<'a> Nearby<'a> {
    fn new(past: Past<'a>, source: NodeId, context: Context<'a>, catalogue: &'a Catalogue) -> Nearby<'a> {
        let near = proximities(past, source, context.facts, context.cache.filter(|_| context.config.evidence));
        let texts = NodeTexts::new(past, context);
        let links = past.recent(source, PROFILED);
        let profiles = [texts.profile(links.iter().map(|link| link.partner())), texts.profile([source])];
        let is_scanned = links.len() <= FEW_EVENTS || catalogue.count(End::Destination) <= TEXTS_SCANNED;
        let cosines = if is_scanned { catalogue.cosines(texts, &profiles) } else { Default::default() };
        let mut nearby = Nearby { texts, catalogue, near, near_features: Vec::new(), profiles, cosines };
        // A likeness of texts stands in for the first step of a walk.
        let lenders = nearby.suited(1, LENDERS + 1).into_iter().filter(|&node| node != source).take(LENDERS);
        for (rank, lender) in lenders.enumerate() {
            let mut partners = nearby.near.reserve(LENT);
            for link in past.recent(lender, LENT) {
                partners.at(link.partner()).walks[1] += 0.004 / (4 + rank) as f32;
            }
        }
        Nearby { near_features: near_features(past, source, context.facts, &nearby.near), ..nearby }
    }

    /// The `count` destinations whose texts are nearest to one of the profiles.
    fn suited(&self, profile: usize, count: usize) -> Vec<NodeId> {
        let cosines = (0..).zip(self.cosines[profile].iter().copied());
        let best =
            top_by_name(self.texts.past, cosines.filter(|&(node, _)| self.catalogue.is_destination(node)), count);
        best.into_iter().map(|(node, _)| node).collect()
    }
}

impl Features for Nearby<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        vectorised(
            #[inline(always)]
            || {
                for (&node, mut row) in candidates.iter().zip(rows) {
                    row.write(self.near_features[self.near.index_of(node)]);
                    for (cosines, profile) in self.cosines.iter().zip(&self.profiles) {
                        row.write([match (cosines.get(node as usize), profile) {
                            (Some(&cosine), _) => cosine,
                            (None, Some(profile)) => self.texts.cosine(profile, node),
                            (None, None) => 0.0,
                        }]);
                    }
                }
            },
        )
    }

    /// The destinations that the source has met, and the best by each way of being near it.
    fn suggest(&self, count: usize, keep: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        if self.catalogue.is_small() {
            return Vec::new();
        }
        let eligible: Vec<_> = self.near.entries().iter().filter(|(node, _)| keep(*node)).collect();
        let mut nodes = Vec::from_iter(eligible.iter().filter(|(_, own)| own.walks[0] > 0.0).map(|(node, _)| *node));
        for weight in WAYS {
            let weights = eligible.iter().map(|(node, own)| (*node, weight(own))).filter(|(_, weight)| *weight > 0.0);
            nodes.extend(top_k(weights, count).into_iter().map(|(node, _)| node));
        }
        nodes.extend([0, 1].into_iter().flat_map(|profile| self.suited(profile, count / 3)));
        nodes
    }
}

/// For each node near the source, the weights of its walks and moves, and how lately the two met. Zeros follow.
fn near_features(
    past: Past,
    source: NodeId,
    facts: &Facts,
    near: &Tally<NodeId, Proximity>,
) -> Vec<[f32; NEAR_FEATURES]> {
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
        let latest = past.between(source, node).last();
        row[NEAR_FEATURES - 1] = latest.map_or(0.0, |&link| freshness(past.age(link), facts));
    }
    rows
}

/// How strongly the graph's structure leads from a source to one node.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Proximity {
    /// The weight of the walks of one, two and three steps. A later event weighs more.
    walks: [f32; 3],
    /// The part of the one-step weight that the source sent.
    sent: f32,
    /// The shares of others' moves that lead there straight after the source's latest destination, soon after any of its
    /// last few, and soon before.
    moves: [f32; 3],
}

/// The nodes within three steps of a source, and those that others went to around its latest destinations. The cost does
/// not grow with the graph.
///
/// A model's evidence counts the same moves of others. With its `cache` for this past, they are stored there for it.
pub(crate) fn proximities(
    past: Past,
    source: NodeId,
    facts: &Facts,
    cache: Option<&NodeCache>,
) -> Tally<NodeId, Proximity> {
    let mut found = Tally::<NodeId, Proximity>::with_capacity(2048);
    let links = past.recent(source, SOURCE_WINDOW);
    let mut partners = found.reserve(links.len());
    for (age, &link) in links.iter().rev().enumerate() {
        let own = partners.at(link.partner());
        let weight = recency(age);
        own.walks[0] += weight;
        own.sent += if link.outgoing() { weight } else { 0.0 };
    }
    for (step, (beam, window)) in STEPS.into_iter().enumerate() {
        let reached = found.entries().iter().map(|(node, own)| (*node, own.walks[step]));
        let beam = top_k(reached.filter(|&(node, weight)| weight > 0.0 && node != source), beam);
        let beam = Vec::from_iter(beam.into_iter().map(|(node, weight)| (past.recent(node, window), weight)));
        beam.iter().for_each(|(links, _)| prefetch(links));
        for (links, weight) in beam {
            // The root keeps one busy pair from drowning the other partners.
            let share = weight.sqrt() / (links.len() as f32).sqrt();
            let mut partners = found.reserve(links.len());
            for (age, link) in links.iter().rev().enumerate() {
                partners.at(link.partner()).walks[step + 1] += share * recency(age / 4);
            }
        }
    }
    let transitions = Transitions::of(past, source, facts.visit_memory());
    let totals = transitions.totals;
    let mut visited = found.reserve(transitions.entries().len());
    for &(node, visits) in transitions.entries() {
        visited.at(node).moves = [
            visits.next[0] / (totals.next[0] + 1.0),
            visits.after / (totals.after + 1.0),
            visits.before / (totals.before + 1.0),
        ];
    }
    if let Some(cache) = cache {
        cache.keep(vec![(source, Arc::new(transitions))]);
    }
    found
}

/// The weight of an event that has this many later ones.
fn recency(later: usize) -> f32 {
    1.0 / (8 + later) as f32
}
