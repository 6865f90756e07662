//! Each node's events in time order, and again grouped by partner.

use std::{ops::Range, sync::OnceLock};

use crate::{Event, EventId, NodeId};

/// An event as one of its endpoints sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    partner: NodeId,
    event_and_direction: u32,
}

impl Link {
    /// The event's other endpoint.
    #[inline]
    pub fn partner(self) -> NodeId {
        self.partner
    }

    /// The event's index in time order.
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

/// All nodes' links in two flat arrays. A node moves to lists of its own when its links first change.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimeIndex {
    starts: Vec<u32>,
    by_time: Vec<Link>,
    /// Built on first use, since many commands never ask about a pair.
    by_partner: OnceLock<Vec<Link>>,
    /// By node. It is empty until the first change.
    moved: Vec<Option<Box<Lists>>>,
}

/// One node's links.
#[derive(Clone, Debug)]
struct Lists {
    by_time: Vec<Link>,
    by_partner: Vec<Link>,
}

/// An event's links with their owners. A loop is one link.
fn ends(id: usize, event: &Event) -> impl Iterator<Item = (NodeId, Link)> + use<> {
    let link = |partner, outgoing| Link { partner, event_and_direction: (id as u32) << 1 | outgoing };
    let both = [(event.source, link(event.destination, 1)), (event.destination, link(event.source, 0))];
    both.into_iter().take(if event.source == event.destination { 1 } else { 2 })
}

impl TimeIndex {
    pub fn new(events: &[Event], nodes: usize) -> TimeIndex {
        let links = || events.iter().enumerate().flat_map(|(id, event)| ends(id, event));
        let mut starts = vec![0u32; nodes + 1];
        links().for_each(|(node, _)| starts[node as usize + 1] += 1);
        for node in 0..nodes {
            starts[node + 1] += starts[node];
        }
        let mut next = starts.clone();
        let mut by_time = vec![Link::default(); starts[nodes] as usize];
        links().for_each(|(node, link)| {
            by_time[next[node as usize] as usize] = link;
            next[node as usize] += 1;
        });
        TimeIndex { starts, by_time, ..TimeIndex::default() }
    }

    /// The links of `node` among the first `end` events.
    #[inline]
    pub fn history(&self, node: NodeId, end: EventId) -> &[Link] {
        let links = self.moved(node).map_or_else(|| &self.by_time[self.range(node)], |own| &own.by_time[..]);
        // A prediction sees every event, and then needs no search.
        if links.last().is_none_or(|link| link.event() < end) {
            return links;
        }
        &links[..links.partition_point(|link| link.event() < end)]
    }

    /// The links of `node` with `partner` among the first `end` events.
    #[inline]
    pub fn between(&self, node: NodeId, partner: NodeId, end: EventId) -> &[Link] {
        let links = self.moved(node).map_or_else(|| &self.by_partner()[self.range(node)], |own| &own.by_partner[..]);
        let links = &links[links.partition_point(|link| link.partner < partner)..];
        if links.first().is_none_or(|link| link.partner != partner) {
            return &[];
        }
        &links[..links.partition_point(|link| link.partner == partner && link.event() < end)]
    }

    /// Adds the links of an event that comes after all others.
    pub fn push(&mut self, id: usize, event: &Event) {
        for (node, link) in ends(id, event) {
            let own = self.lists(node);
            own.by_time.push(link);
            own.by_partner.insert(own.by_partner.partition_point(|other| *other < link), link);
        }
    }

    /// Removes the links of the last event.
    pub fn pop(&mut self, id: usize, event: &Event) {
        for (node, link) in ends(id, event) {
            let own = self.lists(node);
            own.by_time.pop();
            own.by_partner.remove(own.by_partner.partition_point(|other| *other < link));
        }
    }

    #[inline]
    fn moved(&self, node: NodeId) -> Option<&Lists> {
        self.moved.get(node as usize)?.as_deref()
    }

    fn lists(&mut self, node: NodeId) -> &mut Lists {
        let links = &self.by_time[self.range(node)];
        if self.moved.len() <= node as usize {
            self.moved.resize(self.starts.len().max(node as usize + 1), None);
        }
        self.moved[node as usize].get_or_insert_with(|| {
            let mut by_partner = links.to_vec();
            by_partner.sort_unstable();
            Box::new(Lists { by_time: links.to_vec(), by_partner })
        })
    }

    /// A node's part of the flat arrays, which is empty for one that was added later.
    #[inline]
    fn range(&self, node: NodeId) -> Range<usize> {
        match self.starts.get(node as usize..node as usize + 2) {
            Some(&[start, end]) => start as usize..end as usize,
            _ => 0..0,
        }
    }

    fn by_partner(&self) -> &[Link] {
        self.by_partner.get_or_init(|| {
            let mut links = self.by_time.clone();
            for range in self.starts.windows(2) {
                links[range[0] as usize..range[1] as usize].sort_unstable();
            }
            links
        })
    }
}
