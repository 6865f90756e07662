//! The nodes that there are at a cut.

use cross_data::{Dataset, End};
use cross_graph::{NodeId, Past, Time};

/// The nodes that could be at one end of an event, each with the first cut at which it is known.
///
/// A row in a table of nodes that has no time does not make a member: it may have been written because of a later event.
pub struct Population {
    /// In the order in which they became known.
    members: Vec<Member>,
}

#[derive(Clone, Copy)]
struct Member {
    node: NodeId,
    known: Time,
    /// The first cut at which it has been at that end, or has been born as a node of that kind.
    listed: Time,
}

impl Population {
    /// The population at every cut up to the end of `past`.
    pub fn new(dataset: &Dataset, past: Past, end: End) -> Population {
        let mut places = vec![u32::MAX; dataset.graph.nodes().len()];
        let mut members = Vec::<Member>::new();
        let mut meet = |node: NodeId, time: Time, is_listed: bool| {
            let place = &mut places[node as usize];
            if *place == u32::MAX {
                *place = members.len() as u32;
                members.push(Member { node, known: time, listed: Time::MAX });
            }
            let member = &mut members[*place as usize];
            member.known = member.known.min(time);
            member.listed = if is_listed { member.listed.min(time) } else { member.listed };
        };
        for together in past.events().chunk_by(|a, b| a.time == b.time) {
            let time = together[0].time.next();
            for event in together {
                meet(event.source, time, end == End::Source);
                meet(event.destination, time, end == End::Destination);
            }
        }
        for (node, timeline) in dataset.graph.nodes().timelines() {
            if let Some(birth) = timeline.birth.filter(|&birth| birth <= past.now()) {
                meet(node, birth, dataset.kind(node) == Some(end));
            }
        }
        members.retain(|member| dataset.kind(member.node) != Some(end.other()));
        members.sort_by_key(|member| member.known);
        Population { members }
    }

    /// Every node that exists at the cut, and whether it is [listed](Population::listed).
    pub(super) fn at(&self, cut: Time) -> impl Iterator<Item = (NodeId, bool)> + Clone {
        let known = self.members.partition_point(|member| member.known <= cut);
        self.members[..known].iter().map(move |member| (member.node, member.listed <= cut))
    }

    /// The nodes that a test and a forecast for all are about: those that have been at that end before the cut, however
    /// long ago, and those of that kind that a dated row has introduced.
    pub fn listed(&self, cut: Time) -> Vec<NodeId> {
        self.at(cut).filter_map(|(node, is_listed)| is_listed.then_some(node)).collect()
    }
}
