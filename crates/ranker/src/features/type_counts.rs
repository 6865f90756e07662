//! How common each type is among the latest events of a pair, of its two ends and of all. Its candidates are types.

use std::sync::Arc;

use cross_graph::{EventId, NO_TYPE, NodeId, Past};
use cross_models::{Facets, NodeFacet, amount};
use cross_nn::simd::{ln_1p, vectorised};

use crate::{Context, FeatureGroup, Features, Kind, Query, Role, Row, Rows, index::freshness};

/// The events that give the types' overall shares, twice: the latest, and some spread over all.
const SAMPLE: usize = 4096;
/// The latest events of a node, and of the pair, that are read.
const WINDOW: usize = 512;
const PAIR_WINDOW: usize = 256;
/// An event's share of the next one's weight in the fresh counts of a node, and of the pair.
const DECAY: f32 = 0.9;
const PAIR_DECAY: f32 = 0.6;
/// The age at which an event's weight has halved in the pair's timed counts, as a share of the training period.
const MEMORY: f64 = 0.01;
/// The overall shares count for this many of a node's events, and the two ends' shares for this many of the pair's.
const SMOOTHING: f32 = 8.0;
const PAIR_SMOOTHING: f32 = 4.0;
/// Logarithms of shares are scaled by this.
const SCALE: f32 = 0.3;

/// A node's counts are of the events that it sent and received, each lasting and fresh.
const OF_NODE: usize = 4;
/// A pair's are of each direction: plain, decayed by rank, decayed by time, and at the last time.
const OF_PAIR: usize = 8;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "type-counts",
    role: Role::Types,
    shared: 4 + 4,
    kinds: &[Kind::new("the types of earlier events", 3 + 2 * OF_NODE + OF_PAIR)],
    rule: &[1.0 / SCALE],
    prepare: |query, context| Some(Box::new(TypeCounts::new(query, context))),
};

/// By type, its lasting and its latest share of all events.
struct Overall(Vec<[f32; 2]>);

impl NodeFacet for Overall {
    fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }
}

/// By type, how many times its overall share it has among a node's events.
struct Lifts {
    by_type: Vec<[f32; OF_NODE]>,
    /// The events that the node has sent, and received.
    totals: [f32; 2],
}

impl NodeFacet for Lifts {
    fn bytes(&self) -> usize {
        size_of_val(&self.by_type[..])
    }
}

struct TypeCounts {
    overall: Arc<Overall>,
    ends: [Arc<Lifts>; 2],
    pair: Vec<[f32; OF_PAIR]>,
    /// For each direction, the number of the pair's events and how fresh the last is.
    links: [[f32; 2]; 2],
}

/// The number of entries of a table by type.
fn slots(past: Past) -> usize {
    past.schema().type_count() + 1
}

impl Overall {
    fn of(past: Past) -> Overall {
        let (events, mut shares) = (past.events().len(), vec![[0f32; 2]; slots(past)]);
        let spread = (0..events).step_by(events.div_ceil(SAMPLE).max(1));
        spread.for_each(|event| shares[usize::from(past.event_type(event as EventId))][0] += 1.0);
        (events.saturating_sub(SAMPLE)..events)
            .for_each(|event| shares[usize::from(past.event_type(event as EventId))][1] += 1.0);
        let totals = [0, 1].map(|way| 1.0 + shares[1..].iter().map(|own| own[way]).sum::<f32>());
        let share = |[spread, latest]: [f32; 2]| {
            [(spread + latest + 0.3) / (totals[0] + totals[1]), (latest + 0.15) / totals[1]]
        };
        Overall(shares.into_iter().map(share).collect())
    }
}

impl Lifts {
    fn of(past: Past, node: Option<NodeId>, overall: &Overall) -> Lifts {
        let (mut by_type, mut totals, mut weights) = (vec![[0.0; OF_NODE]; slots(past)], [0.0; OF_NODE], [1.0; 2]);
        for link in node.map_or(&[][..], |node| past.recent(node, WINDOW)).iter().rev() {
            let (own, side) = (past.event_type(link.event()), usize::from(!link.outgoing()));
            if own != NO_TYPE {
                for sums in [&mut by_type[usize::from(own)], &mut totals] {
                    sums[2 * side] += 1.0;
                    sums[2 * side + 1] += weights[side];
                }
                weights[side] = if weights[side] > 1e-4 { weights[side] * DECAY } else { 0.0 };
            }
        }
        for (own, [share, _]) in by_type.iter_mut().zip(&overall.0) {
            *own = std::array::from_fn(|way| (own[way] / share + SMOOTHING) / (totals[way] + SMOOTHING));
        }
        Lifts { by_type, totals: [totals[0], totals[2]] }
    }
}

impl TypeCounts {
    fn new(&Query { past, source, destination, .. }: &Query, context: Context) -> TypeCounts {
        // The overall shares are the same for every pair, so the cache holds them under the first node.
        let overall = Facets::of(context.cache, &[0]).next(0, || Overall::of(past));
        let ends = [source, destination].map(|end| match end {
            Some(node) => Facets::of(context.cache, &[node]).next(node, || Lifts::of(past, end, &overall)),
            None => Arc::new(Lifts::of(past, None, &overall)),
        });
        let between =
            source.zip(destination).map_or(&[][..], |(source, destination)| past.between(source, destination));
        let (mut pair, mut links) = (vec![[0.0; OF_PAIR]; slots(past)], [[0.0; 2]; 2]);
        let (mut weights, mut latest) = ([1.0; 2], [None; 2]);
        for &link in between.iter().rev().take(PAIR_WINDOW).filter(|link| past.event_type(link.event()) != NO_TYPE) {
            let (side, age) = (usize::from(!link.outgoing()), past.age(link));
            let last = *latest[side].get_or_insert(age);
            let timed = (1.0 + age / (MEMORY * context.facts.span)).recip() as f32;
            let sums = &mut pair[usize::from(past.event_type(link.event()))][4 * side..];
            let added = [1.0, 3.0 * weights[side], 10.0 * timed, 3.0 * f32::from(age == last)];
            sums.iter_mut().zip(added).for_each(|(sum, own)| *sum += own);
            weights[side] = if weights[side] > 1e-4 { weights[side] * PAIR_DECAY } else { 0.0 };
            links[side] = [links[side][0] + 1.0, freshness(last, context.facts)];
        }
        TypeCounts { overall, ends, pair, links }
    }
}

impl Features for TypeCounts {
    fn share(&self, row: &mut Row) {
        self.ends.iter().for_each(|end| row.write(end.totals.map(amount)));
        self.links.iter().for_each(|&[count, freshness]| row.write([amount(count), freshness]));
    }

    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        vectorised(
            #[inline(always)]
            || {
                for (&own, mut row) in candidates.iter().zip(rows) {
                    let ([lasting, latest], pair) = (self.overall.0[own as usize], self.pair[own as usize]);
                    let [source, destination] = self.ends.each_ref().map(|end| end.by_type[own as usize]);
                    let prior = lasting * (source[0] * destination[2]).sqrt();
                    let smoothed = (pair[0] + PAIR_SMOOTHING * prior) / (self.links[0][0] + PAIR_SMOOTHING);
                    row.write([smoothed, lasting, latest].map(|share| SCALE * ln_1p(1e5 * share) - 1.0));
                    for lifts in [source, destination] {
                        row.write(lifts.map(|lift| SCALE * ln_1p(100.0 * lift) - 1.4));
                    }
                    row.write(pair.map(amount));
                }
            },
        )
    }
}
