//! The earlier messages that are most like a draft, and their votes for who sent and received them.

use cross_graph::{Link, NodeId};
use cross_models::{Facts, top_k};
use rustc_hash::FxHashMap;

use super::{
    NO_NODE,
    index::{Field, Messages},
    recency, share,
};
use crate::text::{rarity, term_weight};

/// The heaviest terms of a draft that are looked up, and the latest documents of each that are read.
const TERMS: usize = 64;
const POSTINGS: usize = 4_000;
/// A term that weighs less than this share of the heaviest cannot change the order, and is the costliest to read.
const NEGLIGIBLE: f32 = 0.02;
/// The documents that vote, and the latest events of each.
const VOTERS: usize = 100;
const EVENTS: usize = 48;
/// The latest events of a candidate, and of the pair, that are compared with the draft one by one.
const OWN_EVENTS: usize = 32;
const PAIR_EVENTS: usize = 16;

pub const FEATURES: usize = 3 * 3 + 6;

/// The votes for a node in one role.
#[derive(Clone, Copy, Default)]
struct Tally {
    plain: f32,
    recent: f32,
    /// The likeness of the most alike message.
    best: f32,
}

impl Tally {
    fn add(&mut self, likeness: f32, weight: f32, recency: f32) {
        self.plain += weight;
        self.recent += weight * recency;
        self.best = self.best.max(likeness);
    }
}

/// The roles in which a node gets votes: as a destination, as a source, and as either in the draft's source's messages.
type Votes = [Tally; 3];

/// How like a draft each earlier text is, in one field.
pub struct Alike {
    /// By document: the product of the two TF-IDF vectors, over the draft's with itself.
    likeness: Vec<f32>,
    votes: FxHashMap<NodeId, Votes>,
    totals: Votes,
}

impl Alike {
    pub fn new(messages: Messages, field: Field, text: &str, source: NodeId, facts: &Facts) -> Alike {
        let (likeness, touched) = compare(messages, field, text);
        // Of equally alike texts, the later ones vote.
        let best = top_k(touched.into_iter().map(|document| (!document, likeness[document as usize])), VOTERS);
        let mut alike = Alike { likeness, votes: FxHashMap::default(), totals: Votes::default() };
        for (document, likeness) in best {
            let events = messages.events(!document, EVENTS);
            let is_own = events.clone().any(|event| event.source == source || event.destination == source);
            let mut last = None;
            for event in events {
                let (weight, recency) = (likeness * likeness, recency(messages.past.now().since(event.time), facts));
                let mut vote = |node, role: usize| {
                    let votes = alike.votes.entry(node).or_default();
                    votes[role].add(likeness, weight, recency);
                    if is_own {
                        votes[2].add(likeness, weight, recency);
                    }
                };
                vote(event.destination, 0);
                // A message to several counts once for its source, and once in the totals.
                if last.replace((event.source, event.time)) != Some((event.source, event.time)) {
                    vote(event.source, 1);
                    let roles = if is_own { 3 } else { 2 };
                    alike.totals[..roles].iter_mut().for_each(|total| total.add(likeness, weight, recency));
                }
            }
        }
        alike
    }

    /// The likeness of the most alike message, and of the most alike one of the source's own.
    pub fn best(&self) -> [f32; 2] {
        [self.totals[0].best, self.totals[2].best].map(scaled)
    }

    /// Whether one of the most alike messages was from or to this node.
    pub fn has_voted_for(&self, node: NodeId) -> bool {
        self.votes.contains_key(&node)
    }

    /// Each node with votes, and a rough sum of them.
    pub fn voted(&self) -> impl Iterator<Item = (NodeId, f32)> {
        let sum = |votes: &Votes| {
            let shares = votes.iter().zip(&self.totals).map(|(own, total)| own.recent / (total.recent + 1e-6));
            shares.sum()
        };
        self.votes.iter().map(move |(&node, votes)| (node, sum(votes)))
    }

    pub fn describe(&self, messages: Messages, source: NodeId, candidate: NodeId, facts: &Facts, out: &mut Vec<f32>) {
        let votes = self.votes.get(&candidate).copied().unwrap_or_default();
        for (own, total) in votes.iter().zip(&self.totals) {
            out.extend([share(own.plain / (total.plain + 1e-3)), share(own.recent / (total.recent + 1e-4))]);
            out.push(scaled(own.best));
        }

        let past = messages.past;
        let likeness = |link: &Link| self.likeness.get(messages.document(link.event())).copied().unwrap_or(0.0);
        let mut best = [0f32; 2];
        let mut sum = 0.0;
        let own = past.recent(candidate, OWN_EVENTS);
        for link in own {
            let likeness = likeness(link);
            best[usize::from(link.outgoing())] = best[usize::from(link.outgoing())].max(likeness);
            sum += likeness;
        }
        out.extend([best[0], best[1], 4.0 * sum / (own.len() + 2) as f32].map(scaled));

        let pair = if source == NO_NODE { &[] } else { past.between(source, candidate) };
        let mut best = [0f32; 3];
        for link in pair.iter().rev().take(PAIR_EVENTS) {
            let likeness = likeness(link);
            best[usize::from(link.outgoing())] = best[usize::from(link.outgoing())].max(likeness);
            best[2] = best[2].max(likeness * recency(past.age(*link), facts));
        }
        out.extend(best.map(scaled));
    }
}

/// A likeness on the scale of the other features.
fn scaled(likeness: f32) -> f32 {
    2.5 * likeness.sqrt()
}

/// The likeness of every earlier document, and the documents for which it is above 0. Only the draft's side has IDF,
/// squared, so that a document's length does not change as the collection grows.
fn compare(messages: Messages, field: Field, text: &str) -> (Vec<f32>, Vec<u32>) {
    let counts = field.terms(text);
    let norm = counts.iter().map(|&(_, count)| term_weight(count).powi(2)).sum::<f32>().sqrt();
    let mut own = 0.0;
    let mut terms = Vec::new();
    for (term, count) in counts {
        let postings = messages.postings(field, term);
        let weight = term_weight(count) * rarity(postings.len().max(1), messages.documents).powi(2);
        own += weight * term_weight(count) / norm;
        terms.extend((!postings.is_empty()).then_some((weight, postings)));
    }
    terms.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = terms.first().map_or(0.0, |&(weight, _)| NEGLIGIBLE * weight);

    let mut likeness = vec![0f32; if terms.is_empty() { 0 } else { messages.documents }];
    let mut touched = Vec::new();
    for &(weight, postings) in terms.iter().take(TERMS).filter(|&&(weight, _)| weight >= least) {
        for posting in &postings[postings.len().saturating_sub(POSTINGS)..] {
            let sum = &mut likeness[posting.document as usize];
            if *sum == 0.0 {
                touched.push(posting.document);
            }
            *sum += weight * posting.weight;
        }
    }
    for &document in &touched {
        let sum = &mut likeness[document as usize];
        *sum = (*sum / (own * messages.norm(field, document))).min(1.5);
    }
    (likeness, touched)
}
