//! Single words of a draft that point to a node: a greeting, a rare name, or the node's own name.

use cross_graph::{NodeId, lexical::Term};
use rustc_hash::FxHashMap;

use super::draft::{most_voted, share};
use crate::{
    FeatureGroup, Features, Kind, Role, Rows,
    index::{Field, Messages},
    rarity,
};

/// Each kind of mention: the part of the draft, and the part of earlier messages in which its words are looked for.
const KINDS: [(Field, Field); 3] =
    [(Field::Opening, Field::Opening), (Field::Opening, Field::Closing), (Field::Whole, Field::Whole)];
/// The rarest words of a part that are followed, the latest documents of each, and the latest events of each of those.
const TERMS: usize = 16;
const DOCUMENTS: usize = 48;
const EVENTS: usize = 8;
/// The first words of a candidate's own text that are looked for in the draft, beside those of its name.
const OWN_WORDS: usize = 16;

/// A node is counted as a destination, as a source, and as the partner of the draft's source.
const ROLES: usize = 3;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "mentions",
    role: Role::Draft,
    shared: 0,
    kinds: &[Kind::new("greetings and rare words", KINDS.len() * ROLES), Kind::new("its name in the draft", 2)],
    rule: &[],
    prepare: |query, context| {
        Some(Box::new(Mentions::new(context.messages?.within(query.past), query.text?, query.source)))
    },
};

/// What a draft's words say, one at a time.
struct Mentions<'a> {
    messages: Messages<'a>,
    /// For each kind and role, the highest share of one word's messages that the node had that role in.
    shares: FxHashMap<NodeId, [f32; KINDS.len() * ROLES]>,
    /// The draft's words, each with its IDF and whether it is in the opening.
    words: FxHashMap<Term, (f32, bool)>,
}

impl<'a> Mentions<'a> {
    fn new(messages: Messages<'a>, text: &str, source: Option<NodeId>) -> Mentions<'a> {
        let terms = |field: Field| field.terms(messages.segmenter(), text);
        let mut shares = FxHashMap::<NodeId, [f32; KINDS.len() * ROLES]>::default();
        let mut counts = FxHashMap::<NodeId, [f32; ROLES]>::default();
        for (kind, (ours, theirs)) in KINDS.into_iter().enumerate() {
            let mut lists: Vec<_> = terms(ours).iter().map(|&(term, _)| messages.postings(theirs, term)).collect();
            lists.retain(|postings| !postings.is_empty());
            lists.sort_by_key(|postings| postings.len());
            for postings in lists.into_iter().take(TERMS) {
                // One more than there are, so that a word that was seen once is no proof.
                let mut totals = [1.0; ROLES];
                for posting in postings.iter().rev().take(DOCUMENTS) {
                    let events = messages.events(posting.document, EVENTS);
                    let part = (events.len() as f32).recip();
                    for event in events {
                        let partner = [(event.source, event.destination), (event.destination, event.source)]
                            .into_iter()
                            .find_map(|(one, other)| (Some(one) == source).then_some(other));
                        let nodes = [Some(event.destination), Some(event.source), partner];
                        for (role, node) in nodes.into_iter().enumerate().filter_map(|(role, node)| Some((role, node?)))
                        {
                            counts.entry(node).or_default()[role] += part;
                            totals[role] += part;
                        }
                    }
                }
                for (node, counts) in counts.drain() {
                    let best = &mut shares.entry(node).or_default()[kind * ROLES..][..ROLES];
                    (0..ROLES).for_each(|role| best[role] = best[role].max(counts[role] / totals[role]));
                }
            }
        }
        let opening = terms(Field::Opening);
        let word = |(term, _)| {
            let weight = rarity(messages.postings(Field::Whole, term).len(), messages.documents);
            (term, (weight, opening.contains(&(term, 1))))
        };
        Mentions { messages, shares, words: terms(Field::Whole).into_iter().map(word).collect() }
    }
}

impl Features for Mentions<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        let (past, segmenter) = (self.messages.past, self.messages.segmenter());
        for (&candidate, mut row) in candidates.iter().zip(rows) {
            let shares = self.shares.get(&candidate).copied().unwrap_or_default();
            row.write(shares.map(|part| 0.4 * share(part) + 2.0 * part));
            let own =
                [past.name(candidate), past.node_text(candidate)].map(|text| segmenter.words(text).take(OWN_WORDS));
            let mut best = [0f32; 2];
            for &(weight, is_opening) in
                own.into_iter().flatten().filter_map(|word| self.words.get(&segmenter.term(word)))
            {
                best = [best[0].max(weight), best[1].max(if is_opening { weight } else { 0.0 })];
            }
            row.write(best.map(|weight| 0.3 * weight));
        }
    }

    fn suggest(&self, count: usize, keep: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        most_voted(
            self.messages.past,
            self.shares.iter().map(|(&node, shares)| (node, shares.iter().sum())),
            count,
            keep,
        )
    }
}
