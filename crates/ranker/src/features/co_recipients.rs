//! Who has been addressed beside the destinations that a draft has already.

use cross_graph::{Event, NodeId, Past};
use cross_models::{Facts, amount};
use rustc_hash::FxHashMap;

use super::draft::{most_voted, recency, share};
use crate::{FeatureGroup, Features, Kind, Query, Role, Rows};

/// The latest events of each chosen destination that are read, and the most fellow recipients of one event.
pub(super) const EVENTS: usize = 128;
const FELLOWS: usize = 32;

/// A tie is being a fellow recipient of any message or of the source's own, writing to a chosen one, or hearing from one.
const TIES: usize = 4;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "co-recipients",
    role: Role::Draft,
    shared: 0,
    kinds: &[Kind::new("ties with the chosen destinations", 2 * TIES + 4)],
    rule: &[],
    prepare: |query, context| {
        let mut group = CoRecipients { past: query.past, facts: context.facts, ties: None };
        group.choose(query);
        Some(Box::new(group))
    },
};

#[derive(Clone, Copy, Default)]
struct Ties {
    /// For each kind of tie, its mean share of a chosen destination's events, plain and weighted by recency.
    shares: [[f32; 2]; TIES],
    /// The messages in which the node was addressed beside a chosen one, and the recency of the latest.
    messages: f32,
    latest: f32,
    /// The share of the chosen ones that it has been addressed beside, and that it has any tie with.
    beside: f32,
    tied: f32,
}

/// The ties of other nodes with a draft's chosen destinations.
struct CoRecipients<'a> {
    past: Past<'a>,
    facts: &'a Facts,
    /// It is `None` while no destination is chosen.
    ties: Option<FxHashMap<NodeId, Ties>>,
}

impl Features for CoRecipients<'_> {
    fn choose(&mut self, query: &Query) {
        let chosen = query.compared();
        let part = (chosen.len() as f32).recip();
        let mut merged = FxHashMap::<NodeId, Ties>::default();
        for &node in &chosen {
            let (ties, totals) = ties_of(self.past, query.source, node, self.facts);
            for (other, own) in ties {
                let all = merged.entry(other).or_default();
                let sums = own.shares.as_flattened().iter().zip(totals.as_flattened());
                for (all, (own, total)) in all.shares.as_flattened_mut().iter_mut().zip(sums) {
                    *all += part * own / total;
                }
                all.messages += own.messages;
                all.latest = all.latest.max(own.latest);
                all.beside += if own.messages > 0.0 { part } else { 0.0 };
                all.tied += part;
            }
        }
        self.ties = (!chosen.is_empty()).then_some(merged);
    }

    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        for (candidate, mut row) in candidates.iter().zip(rows) {
            let Some(ties) = self.ties.as_ref().and_then(|ties| ties.get(candidate)) else { continue };
            row.write(ties.shares.map(|shares| shares.map(share)).as_flattened());
            row.write([amount(ties.messages), share(ties.latest), 2.0 * ties.beside, 2.0 * ties.tied]);
        }
    }

    fn suggest(&self, count: usize, keep: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        let votes = self.ties.iter().flatten().map(|(&node, ties)| (node, ties.shares.as_flattened().iter().sum()));
        most_voted(self.past, votes, count, keep)
    }

    fn objection(&self, candidate: NodeId) -> Option<&'static str> {
        (!self.ties.as_ref()?.contains_key(&candidate)).then_some("it has no recent tie with the other recipients")
    }
}

/// The ties of one chosen node as sums, with what each is a share of.
fn ties_of(
    past: Past,
    source: Option<NodeId>,
    node: NodeId,
    facts: &Facts,
) -> (FxHashMap<NodeId, Ties>, [[f32; 2]; TIES]) {
    let mut ties = FxHashMap::<NodeId, Ties>::default();
    let mut totals = [[1.0, 0.05]; TIES];
    for &link in past.recent(node, EVENTS) {
        let event = past.event(link);
        let recency = recency(past.age(link), facts);
        let count = |sums: &mut [f32; 2]| *sums = [sums[0] + 1.0, sums[1] + recency];
        let direct = 2 + usize::from(link.outgoing());
        count(&mut ties.entry(link.partner()).or_default().shares[direct]);
        count(&mut totals[direct]);
        if link.outgoing() {
            continue;
        }
        let kinds = 1 + usize::from(Some(event.source) == source);
        totals[..kinds].iter_mut().for_each(count);
        for fellow in recipients(past, event).filter(|&other| other != node).take(FELLOWS) {
            let own = ties.entry(fellow).or_default();
            own.shares[..kinds].iter_mut().for_each(count);
            own.messages += 1.0;
            own.latest = recency;
        }
    }
    (ties, totals)
}

/// The destinations of the message that an event is part of: those with its source, time and text.
fn recipients<'a>(past: Past<'a>, event: &'a Event) -> impl Iterator<Item = NodeId> {
    let history = past.history(event.source);
    let simultaneous = history[history.partition_point(|&link| past.event(link).time < event.time)..].iter();
    let simultaneous = simultaneous.take_while(move |&&link| past.event(link).time == event.time).take(16 * FELLOWS);
    simultaneous.filter(move |&&link| link.outgoing() && past.event(link).text == event.text).map(|link| link.partner())
}
