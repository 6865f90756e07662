//! Each node's events in time order, and again grouped by partner.

use std::sync::OnceLock;

use crate::{Event, EventId, NodeId};

/// An event as one of its endpoints sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    partner: NodeId,
    event_and_direction: u32,
}

impl Link {
    #[inline]
    pub fn partner(self) -> NodeId {
        self.partner
    }

    #[inline]
    pub fn event(self) -> EventId {
        self.event_and_direction >> 1
    }

    /// Whether the node whose history this is was the source.
    #[inline]
    pub fn outgoing(self) -> bool {
        self.event_and_direction & 1 == 1
    }
}

#[derive(Debug)]
pub(crate) struct TimeIndex {
    starts: Vec<u32>,
    by_time: Vec<Link>,
    /// Built on first use, since many commands never ask about a pair.
    by_partner: OnceLock<Vec<Link>>,
}

/// An event's links with their owners. A loop is one link.
fn ends(id: usize, event: &Event) -> impl Iterator<Item = (usize, Link)> {
    let link = |partner, outgoing| Link { partner, event_and_direction: (id as u32) << 1 | outgoing };
    let both =
        [(event.source as usize, link(event.destination, 1)), (event.destination as usize, link(event.source, 0))];
    both.into_iter().take(if event.source == event.destination { 1 } else { 2 })
}

impl TimeIndex {
    pub fn new(events: &[Event], nodes: usize) -> TimeIndex {
        let links = || events.iter().enumerate().flat_map(|(id, event)| ends(id, event));
        let mut starts = vec![0u32; nodes + 1];
        links().for_each(|(node, _)| starts[node + 1] += 1);
        for node in 0..nodes {
            starts[node + 1] += starts[node];
        }
        let mut next = starts.clone();
        let mut by_time = vec![Link::default(); starts[nodes] as usize];
        links().for_each(|(node, link)| {
            by_time[next[node] as usize] = link;
            next[node] += 1;
        });
        TimeIndex { starts, by_time, by_partner: OnceLock::new() }
    }

    /// The links of `node` among the first `end` events.
    #[inline]
    pub fn history(&self, node: NodeId, end: EventId) -> &[Link] {
        let links = &self.by_time[self.range(node)];
        &links[..links.partition_point(|link| link.event() < end)]
    }

    /// The links of `node` with `partner` among the first `end` events.
    #[inline]
    pub fn between(&self, node: NodeId, partner: NodeId, end: EventId) -> &[Link] {
        let links = &self.by_partner()[self.range(node)];
        let links = &links[links.partition_point(|link| link.partner < partner)..];
        if links.first().is_none_or(|link| link.partner != partner) {
            return &[];
        }
        &links[..links.partition_point(|link| link.partner == partner && link.event() < end)]
    }

    #[inline]
    fn range(&self, node: NodeId) -> std::ops::Range<usize> {
        self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize
    }

    fn by_partner(&self) -> &[Link] {
        self.by_partner.get_or_init(|| {
            let mut links = self.by_time.clone();
            for node in 0..self.starts.len() - 1 {
                links[self.range(node as NodeId)].sort_unstable();
            }
            links
        })
    }
}
