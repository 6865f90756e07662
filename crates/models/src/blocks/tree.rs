//! The (node, time)s whose states a stack of attention layers needs, and their recent events.

use std::ops::Range;

use cross_graph::{NodeId, Past, TextId, Time};

use super::{Described, Distinct, described, distinct_described};
use crate::{
    EmbeddingCache, Subject,
    embedding_cache::{Key, Row},
};

/// The kind of [`EmbeddingCache`] row that holds a node's embedding.
pub const EMBEDDING: u8 = 0;
/// The kind of row that holds a node's states after each layer but the last, side by side.
pub const LOWER_STATES: u8 = 1;

/// The time at which a neighbour is embedded.
#[derive(Clone, Copy)]
pub enum Seen {
    /// The time of the event that joins the two, which the neighbour does not see yet.
    AtEvent,
    /// Just after that event.
    ThroughEvent,
    /// The time of the node whose neighbour it is.
    Now,
}

/// The unrolled neighbourhoods of a batch.
#[derive(Default)]
pub struct Tree<'a> {
    /// The (node, time)s to embed. Those that a layer needs come before those that only lower layers need.
    pub subjects: Vec<Subject<'a>>,
    indices: Distinct<(NodeId, Time)>,
    /// How many subjects each layer embeds, the last layer first.
    pub sizes: Vec<usize>,
    /// Each subject's range among the links.
    pub sets: Vec<Range<usize>>,
    /// Each link's partner.
    pub partners: Vec<Described>,
    /// The text of each link's event.
    pub texts: Vec<TextId>,
    /// The age of each link's event.
    pub ages: Vec<f64>,
    /// Where each partner's states are. The first layer reads plain node features, so its own links have none.
    pub partner_states: Found,
}

/// Where the rows of some (node, time)s are: each is either cached or to be computed for a subject.
#[derive(Default)]
pub struct Found {
    /// The cached rows.
    pub remembered: Vec<Row>,
    /// For each, `Ok` with its index among the cached rows, or `Err` with its index among the subjects.
    indices: Vec<Result<u32, u32>>,
}

impl Found {
    /// The index of each, in a matrix of the cached rows followed by the subjects' rows.
    pub fn rows(&self) -> Vec<u32> {
        self.indices
            .iter()
            .map(|index| index.unwrap_or_else(|subject| self.remembered.len() as u32 + subject))
            .collect()
    }
}

impl<'a> Tree<'a> {
    /// A tree of those `roots` whose embeddings are not cached, and where each root's embedding is to be found.
    pub fn rooted_at(roots: &[Subject<'a>], cache: Option<&EmbeddingCache>) -> (Tree<'a>, Found) {
        let mut tree = Tree::default();
        let mut found = Found::default();
        for &Subject { node, past } in roots {
            tree.find(&mut found, cache, (EMBEDDING, node, past.now()), past);
        }
        (tree, found)
    }

    /// Adds the node at `time` to `found`, and makes it a subject unless its row is remembered.
    fn find(&mut self, found: &mut Found, cache: Option<&EmbeddingCache>, key: Key, past: Past<'a>) {
        let (_, node, time) = key;
        if let Some(row) = cache.and_then(|cache| cache.get(key)) {
            found.indices.push(Ok(found.remembered.len() as u32));
            return found.remembered.push(row);
        }
        let index = self.indices.index((node, time));
        if index as usize == self.subjects.len() {
            self.subjects.push(Subject { node, past: if time == past.now() { past } else { past.rewind(time) } });
        }
        found.indices.push(Err(index));
    }

    /// Adds each subject's recent events, and their partners as subjects, down to `layers` hops.
    pub fn grow(&mut self, layers: usize, neighbours: usize, seen: Seen, cache: Option<&EmbeddingCache>) {
        let mut found = Found::default();
        for layer in (0..layers).rev() {
            self.sizes.push(self.subjects.len());
            for subject in self.sets.len()..self.subjects.len() {
                let Subject { node, past } = self.subjects[subject];
                let start = self.partners.len();
                for &link in past.recent(node, neighbours) {
                    let partner = past.neighbour(link);
                    self.partners.push(described(past, partner));
                    self.texts.push(past.event(link).text);
                    self.ages.push(past.age(link));
                    if layer > 0 {
                        let time = match seen {
                            Seen::AtEvent => past.event(link).time,
                            Seen::ThroughEvent => past.event(link).time.next(),
                            Seen::Now => past.now(),
                        };
                        self.find(&mut found, cache, (LOWER_STATES, partner, time), past);
                    }
                }
                self.sets.push(start..self.partners.len());
            }
        }
        self.partner_states = found;
    }

    /// The distinct nodes and their texts, and the index among them of each subject and then of each partner.
    pub fn nodes(&self) -> (Vec<NodeId>, Vec<TextId>, Vec<u32>) {
        let subjects = self.subjects.iter().map(|subject| described(subject.past, subject.node));
        distinct_described(subjects.chain(self.partners.iter().copied()))
    }

    /// The cache key of each subject's row of this kind.
    pub fn keys(&self, kind: u8) -> impl Iterator<Item = Key> {
        self.subjects.iter().map(move |subject| (kind, subject.node, subject.past.now()))
    }
}
