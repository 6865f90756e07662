//! Which types the earlier events of a pair and of its ends had, so that a return does not count as a purchase.

use cross_graph::{EventType, Link, NO_TYPE, NodeId, Past};
use cross_models::{COMMON_TYPES, amount};

use crate::{Explained, FeatureGroup, Features, Kind, Role, Row, Rows, Support};

/// Each of training's commonest types has a slot, and all others share the last.
const SLOTS: usize = COMMON_TYPES + 1;
/// The latest events of a node or a pair that are read.
const WINDOW: usize = 32;
/// The types that an explanation names.
const NAMED: usize = 3;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "types",
    role: Role::Evidence,
    shared: SLOTS,
    kinds: &[Kind { name: "the types of earlier events", columns: 4 * SLOTS, support }],
    rule: &[],
    prepare: |query, context| {
        let (past, names) = (query.past, &context.facts.records.types);
        let common = std::array::from_fn(|slot| names.get(slot).and_then(|name| past.schema().find_type(name)));
        Some(Box::new(Types { past, source: query.source?, common }))
    },
};

struct Types<'a> {
    past: Past<'a>,
    source: NodeId,
    common: [Option<EventType>; COMMON_TYPES],
}

impl Types<'_> {
    /// The slots of the latest links in one direction, the latest first.
    fn slots(&self, links: &[Link], outgoing: bool) -> impl Iterator<Item = usize> {
        let latest = links.iter().rev().take(WINDOW).filter(move |link| link.outgoing() == outgoing);
        let types = latest.map(|link| self.past.event_type(link.event())).filter(|&own| own != NO_TYPE);
        types.map(|own| self.common.iter().position(|&common| common == Some(own)).unwrap_or(COMMON_TYPES))
    }

    fn shares(&self, node: NodeId, outgoing: bool) -> [f32; SLOTS] {
        let counts = counts(self.slots(self.past.history(node), outgoing));
        counts.map(|count| 3.0 * count / (counts.iter().sum::<f32>() + 2.0))
    }
}

fn counts(slots: impl Iterator<Item = usize>) -> [f32; SLOTS] {
    let mut counts = [0.0; SLOTS];
    slots.for_each(|slot| counts[slot] += 1.0);
    counts
}

impl Features for Types<'_> {
    fn share(&self, row: &mut Row) {
        row.write(self.shares(self.source, true));
    }

    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        for (&candidate, mut row) in candidates.iter().zip(rows) {
            let links = self.past.between(self.source, candidate);
            row.write(self.shares(candidate, false));
            row.write(counts(self.slots(links, true)).map(amount));
            [true, false].into_iter().for_each(|outgoing| row.write(counts(self.slots(links, outgoing).take(1))));
        }
    }
}

/// The commonest types of the pair's earlier links, or else of the destination's.
fn support(&Explained { past, source, destination, .. }: &Explained) -> Support {
    let own = past.between(source, destination);
    let (links, whose) = if own.is_empty() { (past.history(destination), "the destination's") } else { (own, "their") };
    let types = links.iter().rev().take(WINDOW).map(|link| past.schema().type_name(past.event_type(link.event())));
    let mut types = Vec::from_iter(types.filter(|name| !name.is_empty()));
    types.sort_unstable();
    let mut counted = Vec::from_iter(types.chunk_by(|a, b| a == b));
    counted.sort_by_key(|same| std::cmp::Reverse(same.len()));
    let named = Vec::from_iter(counted.iter().take(NAMED).map(|same| format!("{} × {}", same.len(), same[0])));
    if named.is_empty() { Support::default() } else { format!("{whose} latest: {}", named.join(", ")).into() }
}
