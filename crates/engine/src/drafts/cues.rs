//! Single words of a draft that point to a node: a greeting, a rare name, or the node's own name.

use cross_graph::{
    NodeId,
    lexical::{Term, term, words},
};
use rustc_hash::FxHashMap;

use super::{
    index::{Field, Messages},
    share,
};
use crate::text::rarity;

/// Each kind of cue: the part of the draft, and the part of earlier messages in which its words are looked for.
const KINDS: [(Field, Field); 3] =
    [(Field::Opening, Field::Opening), (Field::Opening, Field::Closing), (Field::Whole, Field::Whole)];
/// The rarest words of a part that are followed, the latest documents of each, and the latest events of each of those.
const TERMS: usize = 16;
const DOCUMENTS: usize = 48;
const EVENTS: usize = 8;
/// The first words of a candidate's own text that are looked for in the draft, beside those of its name.
const OWN_WORDS: usize = 16;

/// As a destination, as a source, and as the partner of the draft's source.
const ROLES: usize = 3;
pub const FEATURES: usize = KINDS.len() * ROLES + 2;

/// What a draft's words say, one at a time.
pub struct Cues {
    /// For each kind and role, the highest share of one word's messages that the node had that role in.
    shares: FxHashMap<NodeId, [f32; KINDS.len() * ROLES]>,
    /// The draft's words, each with its IDF and whether it is in the opening.
    words: FxHashMap<Term, (f32, bool)>,
}

impl Cues {
    pub fn new(messages: Messages, text: &str, source: NodeId) -> Cues {
        let mut shares = FxHashMap::<NodeId, [f32; KINDS.len() * ROLES]>::default();
        let mut counts = FxHashMap::<NodeId, [f32; ROLES]>::default();
        for (kind, (ours, theirs)) in KINDS.into_iter().enumerate() {
            let mut lists: Vec<_> = ours.terms(text).iter().map(|&(term, _)| messages.postings(theirs, term)).collect();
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
                            .find_map(|(one, other)| (one == source).then_some(other));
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
        let opening = Field::Opening.terms(text);
        let word = |(term, _)| {
            let weight = rarity(messages.postings(Field::Whole, term).len(), messages.documents);
            (term, (weight, opening.contains(&(term, 1))))
        };
        Cues { shares, words: Field::Whole.terms(text).into_iter().map(word).collect() }
    }

    /// Each node that a word points to, and a rough sum of the cues.
    pub fn voted(&self) -> impl Iterator<Item = (NodeId, f32)> {
        self.shares.iter().map(|(&node, shares)| (node, 0.3 * shares.iter().sum::<f32>()))
    }

    pub fn describe(&self, messages: Messages, candidate: NodeId, out: &mut Vec<f32>) {
        let shares = self.shares.get(&candidate).copied().unwrap_or_default();
        out.extend(shares.map(|part| 0.4 * share(part) + 2.0 * part));
        let past = messages.past;
        let own = words(past.name(candidate)).take(OWN_WORDS).chain(words(past.node_text(candidate)).take(OWN_WORDS));
        let mut best = [0f32; 2];
        for &(weight, is_opening) in own.filter_map(|word| self.words.get(&term(word))) {
            best = [best[0].max(weight), best[1].max(if is_opening { weight } else { 0.0 })];
        }
        out.extend(best.map(|weight| 0.3 * weight));
    }
}
