//! Who has been addressed beside the destinations that a draft has already.

use cross_graph::{Event, NodeId, Past};
use cross_models::Facts;
use rustc_hash::FxHashMap;

use super::{amount, recency, share};

/// The chosen destinations that are read, the latest events of each, and the most fellow recipients of one event.
const CHOSEN: usize = 12;
const EVENTS: usize = 128;
const FELLOWS: usize = 32;

/// Fellow recipients of any message, and of the source's own; those who wrote to a chosen one, and were written to by one.
const TIES: usize = 4;
pub const FEATURES: usize = 2 * TIES + 4;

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
#[derive(Default)]
pub struct Company {
    ties: FxHashMap<NodeId, Ties>,
    /// The mean number of the chosen ones' events that were read.
    pub events: f32,
}

impl Company {
    pub fn new(past: Past, source: NodeId, with: &[NodeId], facts: &Facts) -> Company {
        // The order in which they were chosen makes no difference.
        let mut chosen = with.to_vec();
        chosen.sort_unstable_by_key(|&node| past.name(node));
        chosen.dedup();
        chosen.truncate(CHOSEN);
        let part = (chosen.len() as f32).recip();
        let mut company = Company::default();
        for node in chosen {
            let (ties, totals) = ties_of(past, source, node, facts);
            company.events += part * past.recent(node, EVENTS).len() as f32;
            for (other, own) in ties {
                let all = company.ties.entry(other).or_default();
                let sums = own.shares.as_flattened().iter().zip(totals.as_flattened());
                all.shares
                    .as_flattened_mut()
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(all, (own, total))| *all += part * own / total);
                all.messages += own.messages;
                all.latest = all.latest.max(own.latest);
                all.beside += if own.messages > 0.0 { part } else { 0.0 };
                all.tied += part;
            }
        }
        company
    }

    /// Whether a node has been addressed beside a chosen one, or has exchanged a message with one.
    pub fn is_tied(&self, node: NodeId) -> bool {
        self.ties.contains_key(&node)
    }

    /// Each node with a tie, and a rough sum of its ties.
    pub fn voted(&self) -> impl Iterator<Item = (NodeId, f32)> {
        self.ties.iter().map(|(&node, ties)| (node, ties.shares.as_flattened().iter().sum()))
    }

    pub fn describe(&self, candidate: NodeId, out: &mut Vec<f32>) {
        let ties = self.ties.get(&candidate).copied().unwrap_or_default();
        out.extend(ties.shares.as_flattened().iter().map(|&part| share(part)));
        out.extend([amount(ties.messages), share(ties.latest), 2.0 * ties.beside, 2.0 * ties.tied]);
    }
}

/// The ties of one chosen node as sums, with what each is a share of.
fn ties_of(past: Past, source: NodeId, node: NodeId, facts: &Facts) -> (FxHashMap<NodeId, Ties>, [[f32; 2]; TIES]) {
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
        let kinds = 1 + usize::from(event.source == source);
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
