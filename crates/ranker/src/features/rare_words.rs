//! The destinations whose texts share rare words with those of the source's latest partners, such as a film's sequels.

use cross_data::End;
use cross_graph::{NEWCOMER, NodeId, Past, lexical::Term};
use cross_models::{Distinct, Tally, TextKind};

use super::neighbours::nearest;
use crate::{Context, FeatureGroup, Features, Kind, Role, Rows, index::NodeWords};

/// The source's latest distinct partners whose texts are read, and the latest events in which they are looked for.
const PARTNERS: usize = 12;
const EVENTS: usize = 32;
/// A word is rare if at most this many nodes have it.
const RARE: usize = 400;
/// Among more destinations than this, indexing their words would take longer than a command should.
pub(crate) const INDEXED: usize = 200_000;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "rare-words",
    role: Role::ShortList,
    shared: 0,
    kinds: &[Kind::new("rare words in common", 3)],
    rule: &[],
    prepare: |query, context| {
        let (past, source) = (query.past, query.source?);
        let is_indexed = |catalogue: &&crate::Catalogue| catalogue.count(End::Destination) <= INDEXED;
        let catalogue = context.catalogue.filter(is_indexed).filter(|_| context.facts.idf.is_some())?;
        Some(Box::new(RareWords(overlaps(past, source, context, catalogue.words(past, context)))))
    },
};

/// The overlaps with the latest partner's text, with the latest few, and with all.
type Overlaps = [f32; 3];

/// The nodes that share a rare word with one of the source's latest partners.
pub(crate) fn overlaps(past: Past, source: NodeId, context: Context, words: &NodeWords) -> Tally<NodeId, Overlaps> {
    let (partners, _) = Distinct::of(past.recent(source, EVENTS).iter().rev().map(|link| link.partner()));
    let mut profile = Tally::<Term, Overlaps>::default();
    for (rank, &partner) in partners.iter().take(PARTNERS).enumerate() {
        let terms = context.inputs.vectors.terms(TextKind::Node, past.node_content(partner));
        let shares = [f32::from(rank == 0), 0.7f32.powi(rank as i32), 0.5];
        let mut sums = profile.reserve(terms.len());
        terms.iter().for_each(|&(term, weight)| add(sums.at(term), weight, shares));
    }
    let mut overlaps = Tally::<NodeId, Overlaps>::with_capacity(1024);
    for &(term, weights) in profile.entries() {
        let postings = words.postings(term, RARE);
        let mut sums = overlaps.reserve(postings.len());
        postings.iter().for_each(|posting| add(sums.at(posting.document), posting.weight, weights));
    }
    overlaps
}

fn add(sums: &mut Overlaps, scale: f32, values: Overlaps) {
    *sums = std::array::from_fn(|way| sums[way] + scale * values[way]);
}

struct RareWords(Tally<NodeId, Overlaps>);

impl Features for RareWords {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        for (&node, mut row) in candidates.iter().zip(rows) {
            row.write(self.0.get(node).map(|overlap| 2.5 * overlap.sqrt()));
        }
    }

    fn suggest(&self, count: usize, keep: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        let overlaps = self.0.entries().iter().filter(|(node, _)| keep(*node));
        let best = nearest(NEWCOMER, overlaps.map(|&(node, own)| (node, own.iter().sum())), count / 2);
        best.into_iter().map(|(node, _)| node).collect()
    }
}
