//! An inverted index of the nodes' own texts.

use cross_graph::{NO_TEXT, NodeId, Past, TextId, lexical::Term};
use cross_models::{Tally, TextKind, TextVectors};

use super::{Posting, TermIndex};

/// A term that more nodes than this have says too little to be worth its postings.
const COMMON: usize = 5000;

/// The TF-IDF vectors of the texts that the nodes have at one time. A node's id is its document's number.
#[derive(Clone, Default)]
pub(crate) struct NodeWords {
    index: TermIndex,
    texts: Vec<TextId>,
}

impl NodeWords {
    pub fn new(past: Past, vectors: &dyn TextVectors, nodes: usize) -> NodeWords {
        NodeWords::default().extended(past, vectors, nodes)
    }

    /// The index of the nodes that are marked, by id.
    pub fn among(past: Past, vectors: &dyn TextVectors, marked: &[bool]) -> NodeWords {
        let texts =
            (0..).zip(marked).map(|(node, &is_marked)| if is_marked { past.node_content(node) } else { NO_TEXT });
        NodeWords::default().with(vectors, texts)
    }

    /// The index of a later time with this many nodes; `None` if one of the `changed` has another text than it had.
    pub fn updated(self, past: Past, vectors: &dyn TextVectors, nodes: usize, changed: &[NodeId]) -> Option<NodeWords> {
        let holds = |&node: &NodeId| self.texts.get(node as usize).is_none_or(|&text| text == past.node_content(node));
        changed.iter().all(holds).then(|| self.extended(past, vectors, nodes))
    }

    fn extended(self, past: Past, vectors: &dyn TextVectors, nodes: usize) -> NodeWords {
        let texts = (self.texts.len()..nodes).map(|node| past.node_content(node as NodeId));
        self.with(vectors, texts)
    }

    fn with(mut self, vectors: &dyn TextVectors, texts: impl Iterator<Item = TextId>) -> NodeWords {
        for text in texts {
            self.index.push_weighted(vectors.terms(TextKind::Node, text).iter().copied());
            self.texts.push(text);
        }
        self
    }

    /// The nodes that have a term, or none if there are more than `most`.
    pub fn postings(&self, term: Term, most: usize) -> &[Posting] {
        Some(self.index.postings(term)).filter(|all| all.len() <= most).unwrap_or_default()
    }

    /// The cosine of a TF-IDF vector with the text of each node that shares a term with it.
    pub fn cosines(&self, terms: &[(Term, f32)]) -> Tally<NodeId, f32> {
        let mut cosines = Tally::<NodeId, f32>::default();
        for &(term, weight) in terms {
            let postings = self.postings(term, COMMON);
            let mut sums = cosines.reserve(postings.len());
            postings.iter().for_each(|posting| *sums.at(posting.document) += weight * posting.weight);
        }
        cosines
    }
}
