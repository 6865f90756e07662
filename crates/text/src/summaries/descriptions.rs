//! Which nodes a language model describes from their own text and columns, and from when.
//!
//! Whether a node has a description at a time depends on the [`Reach`], on what the node is then and on the number of its
//! earlier events. Otherwise, having one would tell a model how the node goes on.

use cross_graph::{Graph, NodeId, Random, Time};
use serde::{Deserialize, Serialize};

use super::{history::Window, schedule::Training};
use crate::excerpt::BYTES_PER_TOKEN;

/// How little a description would add, in this order: the node's events so far, the length of its text, and a lot.
type Need = (usize, usize, u32);

/// The descriptions that a budget affords, if it does not afford them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reach {
    /// No node is described earlier. By this time, the events have shown which nodes are rare.
    pub from: Time,
    /// The last node that is described.
    last: Need,
}

/// The times from `from` on at which the node may be described anew, in order.
fn changes(graph: &Graph, node: NodeId, from: Time) -> Vec<Time> {
    let later = graph.nodes().timeline(node).into_iter().flat_map(|own| own.times()).filter(|&time| time > from);
    let mut times = Vec::from_iter(later.chain([from]));
    times.sort_unstable();
    times.dedup();
    times
}

/// `None` if the node has no text then, or one too long for a prompt, which says enough by itself.
fn need(graph: &Graph, (time, node): (Time, NodeId), window: Window) -> Option<Need> {
    let past = graph.before(time);
    let length = past.node_text(node).trim().len();
    let is_short = (1..=window.text_tokens.saturating_mul(BYTES_PER_TOKEN)).contains(&length);
    is_short.then(|| (past.history(node).len(), length, Random::named(0, past.name(node)).bits() as u32))
}

/// The (time, node)s at which a description is written, oldest first, and those at which one lapses without a successor.
pub(super) fn slots(graph: &Graph, nodes: &[NodeId], reach: Option<Reach>, window: Window) -> [Vec<(Time, NodeId)>; 2] {
    let (mut written, mut lapses) = (Vec::new(), Vec::new());
    for &node in nodes {
        let mut has_one = false;
        for time in changes(graph, node, reach.map_or(Time::MIN, |reach| reach.from)) {
            let is_due = need(graph, (time, node), window).is_some_and(|need| reach.is_none_or(|own| need <= own.last));
            if is_due {
                written.push((time, node));
            } else if has_one {
                lapses.push((time, node));
            }
            has_one = is_due;
        }
    }
    written.sort_unstable_by_key(|&(time, node)| (time, graph.nodes().name(node)));
    [written, lapses]
}

impl Reach {
    /// What `calls` afford, judging by the training period alone; `None` if they afford every description. Otherwise
    /// descriptions begin halfway through that period, so that a model still learns from them.
    pub(super) fn fitted(calls: usize, graph: &Graph, training: Training, window: Window) -> Option<Reach> {
        let events = graph.through(training.end).events();
        // Each need comes with the calls that it stands for. Nodes are taken to go on changing as they did after `start`.
        let needs = |from: Time, start: Time, share_by_start: f64| {
            let growth = (1.0 - share_by_start) / (training.share - share_by_start);
            let of_node = |node| changes(graph, node, from).into_iter().map(move |time| (time, node));
            let known = (0..graph.nodes().len() as NodeId).flat_map(of_node).filter(|slot| slot.0 <= training.end);
            let weighed = |slot| Some((need(graph, slot, window)?, if slot.0 > start { growth } else { 1.0 }));
            Vec::from_iter(known.filter_map(weighed))
        };
        let time_of = |index: usize| events.get(index).map_or(Time::MIN, |event| event.time);
        if needs(Time::MIN, time_of(0), 0.0).iter().map(|(_, calls)| calls).sum::<f64>() <= calls as f64 {
            return None;
        }
        let from = time_of(events.len() / 2);
        let mut needs = needs(from, from, training.share / 2.0);
        needs.sort_unstable_by_key(|&(need, _)| need);
        let mut left = calls as f64;
        let afforded = needs.into_iter().take_while(|(_, calls)| {
            left -= calls;
            left >= 0.0
        });
        Some(Reach { from, last: afforded.last().map_or_else(Need::default, |(need, _)| need) })
    }

    /// The most events that a node may have had when it is described.
    pub fn max_events(&self) -> usize {
        self.last.0
    }
}
