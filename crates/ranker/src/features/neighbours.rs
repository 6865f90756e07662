//! The destinations that are most like a given one: in words, in meaning, or in who goes to them.

use cross_data::End;
use cross_graph::{NodeId, Past, prefetch};
use cross_models::{Tally, TextKind};

use super::nearby::TEXTS_SCANNED;
use crate::{Context, index::NodeTexts, top_k};

/// The latest visits to a destination that are followed, and the visitor's events on either side of each that are read.
const VISITS: usize = 64;
const AROUND: usize = 12;

/// Some destinations, each with a likeness of 0 to 1, the most alike first.
pub(super) type Neighbours = Vec<(NodeId, f32)>;

/// At most `count` of the nodes but `own`. A tie at the cut is dropped whole, since ids differ between engines.
pub(super) fn nearest(own: NodeId, likeness: impl Iterator<Item = (NodeId, f32)>, count: usize) -> Neighbours {
    let mut best = top_k(likeness.filter(|&(node, likeness)| node != own && likeness > 0.0), count + 1);
    let cut = best.get(count).map_or(0.0, |&(_, likeness)| likeness);
    best.retain(|&(_, likeness)| likeness > cut);
    best
}

/// The destinations whose texts share the most words with the node's. It takes a catalogue to find any.
pub(super) fn by_words(past: Past, context: Context, node: NodeId, count: usize) -> Neighbours {
    let terms = context.inputs.vectors.terms(TextKind::Node, past.node_content(node));
    let Some(catalogue) = context.catalogue.filter(|_| !terms.is_empty()) else { return Vec::new() };
    let cosines = catalogue.words(past, context).cosines(terms);
    nearest(node, cosines.entries().iter().copied().filter(|&(other, _)| catalogue.is_destination(other)), count)
}

/// The destinations whose texts' vectors are closest to the node's. It takes a catalogue of moderate size to find any.
pub(super) fn by_vectors(past: Past, context: Context, node: NodeId, count: usize) -> Neighbours {
    let is_scanned = |catalogue: &&crate::Catalogue| catalogue.count(End::Destination) <= TEXTS_SCANNED;
    let Some(catalogue) = context.catalogue.filter(is_scanned) else { return Vec::new() };
    let texts = NodeTexts::new(past, context);
    let [cosines, _] = catalogue.cosines(texts, &[texts.profile([node]), None]);
    let cosines = (0..).zip(cosines).filter(|&(other, _)| catalogue.is_destination(other));
    nearest(node, cosines.map(|(other, cosine)| (other, 0.25 * cosine)), count)
}

/// The destinations that the node's visitors went to most, beside their popularity.
pub(super) fn by_visitors(past: Past, node: NodeId, count: usize) -> Neighbours {
    let company = Company::of(past, node);
    let counts = company.counts.entries().iter().map(|&(other, [before, after])| (other, before + after));
    let common = nearest(node, counts, 4 * count).into_iter();
    nearest(node, common.map(|(other, shared)| (other, company.cosine(past, other, shared))), count)
}

/// Where a destination's latest visitors went just before and just after.
pub(super) struct Company {
    /// For each other destination, the share of the visits that it came before, and after.
    pub counts: Tally<NodeId, [f32; 2]>,
    events: f32,
}

impl Company {
    pub fn of(past: Past, node: NodeId) -> Company {
        let visits = past.recent(node, 4 * VISITS).iter().rev().filter(|link| !link.outgoing()).take(VISITS);
        let visits = Vec::from_iter(visits.map(|visit| {
            let history = past.history(visit.partner());
            let place = history.partition_point(|link| link.event() < visit.event());
            let sides = [place.saturating_sub(AROUND)..place, place + 1..history.len().min(place + 1 + AROUND)];
            sides.map(|side| &history[side])
        }));
        visits.iter().flatten().for_each(|links| prefetch(links));
        let (mut counts, weight) = (Tally::<NodeId, [f32; 2]>::default(), 1.0 / (visits.len() + 2) as f32);
        let mut sums = counts.reserve(2 * AROUND * visits.len());
        for (side, links) in visits.iter().flat_map(|sides| sides.iter().enumerate()) {
            links.iter().filter(|link| link.outgoing()).for_each(|link| sums.at(link.partner())[side] += weight);
        }
        Company { counts, events: past.history(node).len() as f32 }
    }

    /// About the cosine between the visitors of the two, given the `other`'s share of the visits.
    pub fn cosine(&self, past: Past, other: NodeId, share: f32) -> f32 {
        (share * (self.events / (past.history(other).len() + 2) as f32).sqrt()).min(1.0)
    }
}
