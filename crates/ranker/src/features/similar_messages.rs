//! The earlier messages that are most like a draft, and their votes for who sent and received them.

use cross_graph::{Link, NodeId};
use cross_models::Facts;
use rustc_hash::FxHashMap;

use super::draft::{between, most_voted, recency, share};
use crate::{
    FeatureGroup, Features, Kind, Role, Row, Rows,
    index::{Field, Messages, term_weight},
    rarity, top_k,
};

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

/// The columns of one field.
const FEATURES: usize = 3 * 3 + 6;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "similar-messages",
    role: Role::Draft,
    shared: 4,
    kinds: &[Kind::new("messages with the same words", FEATURES), Kind::new("messages with the same title", FEATURES)],
    rule: &[],
    prepare: |query, context| {
        let messages = context.messages?.within(query.past);
        let text = query.text.filter(|text| messages.segmenter().words(text).next().is_some())?;
        let (source, facts) = (query.source, context.facts);
        let fields = [Field::Whole, Field::Title].map(|field| FieldVotes::new(messages, field, text, source, facts));
        Some(Box::new(SimilarMessages { messages, source, facts, fields }))
    },
};

struct SimilarMessages<'a> {
    messages: Messages<'a>,
    source: Option<NodeId>,
    facts: &'a Facts,
    /// The votes by the whole text, and by the title.
    fields: [FieldVotes; 2],
}

impl Features for SimilarMessages<'_> {
    /// For each field, the likeness of the most alike message, and of the most alike one of the source's own.
    fn share(&self, row: &mut Row) {
        self.fields.iter().for_each(|field| row.write([field.totals[0].best, field.totals[2].best].map(scaled)));
    }

    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        for (&candidate, mut row) in candidates.iter().zip(rows) {
            self.fields.iter().for_each(|field| field.describe(self, candidate, &mut row));
        }
    }

    fn suggest(&self, count: usize, keep: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        let of_field = |field: &FieldVotes| {
            let sum = |votes: &Votes| {
                votes.iter().zip(&field.totals).map(|(own, all)| own.recent / (all.recent + 1e-6)).sum()
            };
            most_voted(self.messages.past, field.votes.iter().map(|(&node, votes)| (node, sum(votes))), count, keep)
        };
        self.fields.iter().flat_map(of_field).collect()
    }

    fn objection(&self, candidate: NodeId) -> Option<&'static str> {
        let has_votes = self.fields.iter().any(|field| field.votes.contains_key(&candidate));
        (!has_votes).then_some("it had no part in the most alike messages")
    }
}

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
struct FieldVotes {
    /// By document: the product of the two TF-IDF vectors, over the draft's with itself.
    likeness: Vec<f32>,
    votes: FxHashMap<NodeId, Votes>,
    totals: Votes,
}

impl FieldVotes {
    fn new(messages: Messages, field: Field, text: &str, source: Option<NodeId>, facts: &Facts) -> FieldVotes {
        let (likeness, touched) = compare(messages, field, text);
        // Of equally alike texts, the later ones vote.
        let best = top_k(touched.into_iter().map(|document| (!document, likeness[document as usize])), VOTERS);
        let mut alike = FieldVotes { likeness, votes: FxHashMap::default(), totals: Votes::default() };
        for (document, likeness) in best {
            let events = messages.events(!document, EVENTS);
            let is_own = events.clone().any(|event| source == Some(event.source) || source == Some(event.destination));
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

    fn describe(&self, group: &SimilarMessages, candidate: NodeId, out: &mut Row) {
        let SimilarMessages { messages, source, facts, .. } = *group;
        let votes = self.votes.get(&candidate).copied().unwrap_or_default();
        for (own, total) in votes.iter().zip(&self.totals) {
            out.write([share(own.plain / (total.plain + 1e-3)), share(own.recent / (total.recent + 1e-4))]);
            out.write([scaled(own.best)]);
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
        out.write([best[0], best[1], 4.0 * sum / (own.len() + 2) as f32].map(scaled));

        let pair = between(past, source, candidate);
        let mut best = [0f32; 3];
        for link in pair.iter().rev().take(PAIR_EVENTS) {
            let likeness = likeness(link);
            best[usize::from(link.outgoing())] = best[usize::from(link.outgoing())].max(likeness);
            best[2] = best[2].max(likeness * recency(past.age(*link), facts));
        }
        out.write(best.map(scaled));
    }
}

/// A likeness on the scale of the other features.
fn scaled(likeness: f32) -> f32 {
    2.5 * likeness.sqrt()
}

/// The likeness of every earlier document, and the documents for which it is above 0. Only the draft's side has IDF,
/// squared, so that a document's length does not change as the collection grows.
fn compare(messages: Messages, field: Field, text: &str) -> (Vec<f32>, Vec<u32>) {
    let counts = field.terms(messages.segmenter(), text);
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
