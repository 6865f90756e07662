//! How much a source has gone to the destinations that are like the given one. It places one that has no history.

use cross_graph::{NodeId, prefetch};
use cross_models::{Tally, amount};

use super::{
    neighbours::{by_vectors, by_visitors, by_words},
    words::shared_words,
};
use crate::{Explained, FeatureGroup, Features, Kind, Role, Row, Rows, Support, top_k};

/// The ways of being alike: in words, in meaning and in visitors. Each gives this many neighbours.
const NEIGHBOURS: [usize; WAYS] = [64, 24, 48];
const WAYS: usize = 3;
/// The latest events of a neighbour that are read.
const WINDOW: usize = 192;
/// The events over which a visit's weight halves in the fresh and the lasting sums, as shares of the training period's.
const MEMORIES: [f32; 2] = [0.1, 1.5];

/// For each way: the fresh and the lasting sum of likenesses, the lasting sum of their cubes, and the highest likeness.
type Affinity = [[f32; 4]; WAYS];

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "affinity",
    role: Role::Sources,
    shared: 2 * WAYS,
    kinds: &[
        Kind { name: "links to destinations with the same words", columns: 4, support },
        Kind::new("links to destinations with similar texts", 4),
        Kind { name: "links to destinations with the same visitors", columns: 4, support: visited },
    ],
    rule: &[0.0, 0.5, 0.5, 0.5, 0.0, 0.25, 0.0, 0.0, 0.0, 0.5],
    prepare: |query, context| {
        let (past, destination) = (query.past, query.destination?);
        let found = [
            by_words(past, context, destination, NEIGHBOURS[0]),
            by_vectors(past, context, destination, NEIGHBOURS[1]),
            by_visitors(past, destination, NEIGHBOURS[2]),
        ];
        let mut neighbours = Tally::<NodeId, [f32; WAYS]>::default();
        let mut likenesses = neighbours.reserve(NEIGHBOURS.iter().sum());
        for (way, found) in found.iter().enumerate() {
            found.iter().for_each(|&(node, likeness)| likenesses.at(node)[way] = likeness);
        }
        let visits = Vec::from_iter(neighbours.entries().iter().map(|&(node, own)| (past.recent(node, WINDOW), own)));
        visits.iter().for_each(|(links, _)| prefetch(links));
        let rates = MEMORIES.map(|share| (share * context.facts.events as f32 + 1.0).recip());
        let mut sources = Tally::<NodeId, Affinity>::with_capacity(2048);
        for (links, likenesses) in visits {
            let mut sums = sources.reserve(links.len());
            for link in links.iter().filter(|link| !link.outgoing()) {
                let age = past.events_since(*link);
                let [fresh, lasting] = rates.map(|rate| (1.0 + 0.41 * age * rate).powi(-2));
                for (sums, own) in sums.at(link.partner()).iter_mut().zip(likenesses) {
                    let cubed = 4.0 * own * own * own;
                    *sums =
                        [sums[0] + own * fresh, sums[1] + own * lasting, sums[2] + cubed * lasting, sums[3].max(own)];
                }
            }
        }
        let strengths = found
            .map(|found| [found.first().map_or(0.0, |own| 2.0 * own.1), amount(found.iter().map(|own| own.1).sum())]);
        Some(Box::new(Affinities { sources, strengths }))
    },
};

struct Affinities {
    sources: Tally<NodeId, Affinity>,
    /// For each way, the nearest neighbour's likeness, and the sum of all.
    strengths: [[f32; 2]; WAYS],
}

impl Features for Affinities {
    fn share(&self, row: &mut Row) {
        row.write(self.strengths.as_flattened());
    }

    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        for (&source, mut row) in candidates.iter().zip(rows) {
            for &[fresh, lasting, close, best] in self.sources.get(source) {
                row.write([amount(20.0 * fresh), amount(10.0 * lasting), amount(10.0 * close), 2.0 * best]);
            }
        }
    }

    fn suggest(&self, count: usize, keep: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        let strength = |own: &Affinity| own.iter().map(|sums| sums[0] + sums[1] + sums[2]).sum();
        let sources = self.sources.entries().iter().filter(|(node, _)| keep(*node));
        top_k(sources.map(|(node, own)| (*node, strength(own))), count).into_iter().map(|(node, _)| node).collect()
    }
}

fn support(pair: &Explained) -> Support {
    let shared = shared_words(pair, [pair.past.node_text(pair.destination)].into_iter());
    shared.map(|shared| format!("the source has lately met the words {shared}")).unwrap_or_default().into()
}

fn visited(pair: &Explained) -> Support {
    let neighbours = by_visitors(pair.past, pair.destination, NEIGHBOURS[2]).into_iter().map(|(node, _)| node);
    let met = Vec::from_iter(neighbours.filter(|&node| pair.past.has_met(pair.source, node)).take(3));
    let names = Vec::from_iter(met.iter().map(|&node| pair.name(node))).join(", ");
    if met.is_empty() { Support::default() } else { format!("the source has gone to {names}").into() }
}
