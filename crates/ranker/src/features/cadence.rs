//! How much and how regularly a source acts, and how much of that has gone to the destination.

use cross_graph::{Link, NodeId, Past};
use cross_models::{Facets, NodeFacet, Tally, amount};
use cross_nn::simd::exp;

use crate::{Context, Explained, FeatureGroup, Features, Kind, Role, Rows, Support, top_k};

/// The ages at which an event's weight has fallen to 1/e, as shares of the training period.
const MEMORIES: [f64; 4] = [0.6, 0.02, 0.12, 3.0];
/// The latest events of a source, and of a pair, that are read.
const WINDOW: usize = 1024;
const PAIR_WINDOW: usize = 64;
/// The busiest sources are found in a sample of this many events, from this last share of the training period's number.
const SAMPLE: usize = 16_000;
const LATE: f64 = 0.3;

const DECAYED: usize = 2 * MEMORIES.len();
const OWN: usize = DECAYED + 4;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "cadence",
    role: Role::Sources,
    shared: 0,
    kinds: &[
        Kind { name: "earlier links to the destination", columns: DECAYED, support: links },
        Kind { name: "how much and how regularly the source acts", columns: OWN, support: occasions },
    ],
    rule: &[2.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.5],
    prepare: |query, context| Some(Box::new(Cadence { past: query.past, destination: query.destination?, context })),
};

struct Cadence<'a> {
    past: Past<'a>,
    destination: NodeId,
    context: Context<'a>,
}

/// The part of a source's row that is the same for every destination.
struct Habits([f32; OWN]);

impl NodeFacet for Habits {
    fn bytes(&self) -> usize {
        size_of::<Habits>()
    }
}

/// The sources of the sample, the busiest first.
struct Busiest(Vec<(NodeId, f32)>);

impl NodeFacet for Busiest {
    fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

impl Cadence<'_> {
    /// The ages of the distinct times at which the links were sent, in training periods and latest first, with their counts.
    fn occasions(&self, links: &[Link]) -> Vec<(f64, f32)> {
        let mut occasions: Vec<(f64, f32)> = Vec::new();
        for &link in links.iter().rev().filter(|link| link.outgoing()) {
            let age = self.past.age(link) / self.context.facts.span;
            match occasions.last_mut() {
                Some((last, count)) if *last == age => *count += 1.0,
                _ => occasions.push((age, 1.0)),
            }
        }
        occasions
    }

    fn habits(&self, source: NodeId) -> Habits {
        let links = self.past.recent(source, WINDOW);
        let occasions = self.occasions(links);
        let mut partners = Tally::<NodeId, ()>::default();
        let mut seen = partners.reserve(links.len());
        links.iter().filter(|link| link.outgoing()).for_each(|link| _ = seen.at(link.partner()));
        let (events, distinct) = (occasions.iter().map(|own| own.1).sum::<f32>(), partners.entries().len() as f32);
        let overdue = match occasions[..] {
            [(silence, _), .., (first, _)] => (silence * (occasions.len() - 1) as f64 / (first - silence)) as f32,
            _ => 0.0,
        };
        let mut own = [0.0; OWN];
        own[..DECAYED].copy_from_slice(&decayed(&occasions, 1.0));
        own[DECAYED..].copy_from_slice(&[
            amount(occasions.len() as f32),
            amount(distinct),
            2.0 * distinct / (events + 1.0),
            amount(overdue.min(100.0)),
        ]);
        Habits(own)
    }
}

/// For each memory, the decayed number of events, and then that of occasions.
fn decayed(occasions: &[(f64, f32)], scale: f32) -> [f32; DECAYED] {
    let mut sums = [0.0; DECAYED];
    for &(age, count) in occasions {
        for (index, memory) in MEMORIES.into_iter().enumerate() {
            let weight = exp(-(age / memory).min(20.0) as f32);
            sums[index] += count * weight;
            sums[MEMORIES.len() + index] += 3.0 * weight;
        }
    }
    sums.map(|sum| amount(scale * sum))
}

impl Features for Cadence<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        let mut known = Facets::of(self.context.cache, candidates);
        for (&source, mut row) in candidates.iter().zip(rows) {
            let links = self.past.between(source, self.destination);
            row.write(match links {
                [] => [0.0; DECAYED],
                _ => decayed(&self.occasions(&links[links.len().saturating_sub(PAIR_WINDOW)..]), 10.0),
            });
            row.write(known.next(source, || self.habits(source)).0);
        }
    }

    /// The destination's partners that have met it most lately and often, and the busiest sources.
    fn suggest(&self, count: usize, keep: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        let events = self.past.events();
        let late = (LATE * self.context.facts.events as f64) as usize + 1;
        let weight = |index: usize| (1.0 + 4.0 * (events.len() - index) as f32 / late as f32).recip();
        let links = self.past.recent(self.destination, 16 * count);
        let partners = sums(links.iter().map(|link| (link.partner(), weight(link.event() as usize))));
        // They are the same for every destination, so the cache holds them under the first node.
        let busiest = Facets::of(self.context.cache, &[0]).next(0, || {
            let sample = (events.len().saturating_sub(late)..events.len()).step_by(late.div_ceil(SAMPLE));
            Busiest(sums(sample.map(|index| (events[index].source, weight(index)))))
        });
        let first = |nodes: &[(NodeId, f32)]| {
            Vec::from_iter(nodes.iter().map(|&(node, _)| node).filter(|&node| keep(node)).take(count))
        };
        [first(&partners), first(&busiest.0)].concat()
    }
}

/// Each node with the sum of its weights, the highest first.
fn sums(weights: impl ExactSizeIterator<Item = (NodeId, f32)>) -> Vec<(NodeId, f32)> {
    let mut tally = Tally::<NodeId, f32>::default();
    let mut sums = tally.reserve(weights.len());
    weights.for_each(|(node, weight)| *sums.at(node) += weight);
    top_k(tally.entries().iter().copied(), usize::MAX)
}

fn links(pair: &Explained) -> Support {
    pair.count(pair.past.between(pair.source, pair.destination).iter().filter(|link| link.outgoing()), "link")
}

fn occasions(pair: &Explained) -> Support {
    let mut sent = Vec::from_iter(pair.past.history(pair.source).iter().filter(|link| link.outgoing()));
    sent.dedup_by_key(|link| pair.past.event(**link).time);
    pair.count(sent.into_iter(), "active moment")
}
