//! Where others went around their visits to the places that a source has just been.

use cross_graph::{Link, NodeId, Past};
use cross_nn::simd::exp;

use super::Tally;
use crate::node_cache::NodeFacet;

/// The source's latest destinations that serve as contexts, and the steps within which two visits co-occur.
pub const CONTEXTS: usize = 5;

/// The latest visits to a context that are followed. With the scans below, this bounds the cost for a hub.
const VISITS: usize = 64;
const LONG_SCAN: usize = 256;
const SHORT_SCAN: usize = 16;
/// Most sources' visits are to fewer destinations than this.
const EXPECTED: usize = 512;

/// Decayed counts of one destination, or their totals.
#[derive(Clone, Copy, Default)]
pub struct Visits {
    /// The visits straight after each context, the latest first.
    pub next: [f32; CONTEXTS],
    /// The visits within [`CONTEXTS`] steps after any context.
    pub after: f32,
    /// The visits within as many steps before one.
    pub before: f32,
}

/// Where others went around their visits to one source's latest destinations.
pub struct Transitions {
    counts: Tally<NodeId, Visits>,
    /// The sums over all destinations.
    pub totals: Visits,
}

/// A source's transitions are counted once for its short list, and then taken from the cache by the evidence.
impl NodeFacet for Transitions {
    fn bytes(&self) -> usize {
        2 * size_of_val(self.entries()) + size_of::<(NodeId, Visits)>() * EXPECTED
    }
}

fn destinations<'a>(links: impl Iterator<Item = &'a Link>, scan: usize) -> impl Iterator<Item = NodeId> {
    links.take(scan).filter(|link| link.outgoing()).map(|link| link.partner()).take(CONTEXTS)
}

impl Transitions {
    /// A visit's weight falls to 1/e over `memory` events of the stream.
    pub fn of(past: Past, source: NodeId, memory: f32) -> Transitions {
        let (mut counts, mut totals) = (Tally::<NodeId, Visits>::with_capacity(EXPECTED), Visits::default());
        let mut followed = Vec::with_capacity(VISITS);
        for (context, place) in destinations(past.history(source).iter().rev(), LONG_SCAN).enumerate() {
            let visits = past.recent(place, LONG_SCAN).iter().rev().filter(|link| !link.outgoing()).map(|visit| {
                let history = past.history(visit.partner());
                (visit, history.split_at(history.partition_point(|link| link.event() < visit.event())))
            });
            // Someone who has done nothing since tells nothing of what comes next. The others are all found before any
            // is counted, so that the processor waits for several histories at once.
            followed.extend(visits.filter(|(_, (_, later))| later.len() > 1).take(VISITS));
            for (visit, (earlier, later)) in followed.drain(..) {
                let weight = exp(-past.events_since(*visit) / memory);
                let mut counts = counts.reserve(2 * CONTEXTS);
                for (step, node) in destinations(later[1..].iter(), SHORT_SCAN).enumerate() {
                    for visits in [counts.at(node), &mut totals] {
                        visits.next[context] += if step == 0 { weight } else { 0.0 };
                        visits.after += weight;
                    }
                }
                for node in destinations(earlier.iter().rev(), SHORT_SCAN) {
                    counts.at(node).before += weight;
                    totals.before += weight;
                }
            }
        }
        Transitions { counts, totals }
    }

    /// Each destination with its counts.
    pub fn entries(&self) -> &[(NodeId, Visits)] {
        self.counts.entries()
    }

    /// The counts of one destination.
    #[inline(always)]
    pub fn to(&self, node: NodeId) -> Visits {
        *self.counts.get(node)
    }
}
