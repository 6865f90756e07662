//! An inverted index that grows and shrinks at its end.

use cross_graph::lexical::Term;
use rustc_hash::FxHashMap;

/// For each term, the documents that have it. Documents are numbered in the order in which they are added.
///
/// It stores nothing that depends on the whole collection, such as a term's IDF, so a reader can ignore later documents.
#[derive(Clone, Default)]
pub struct TermIndex {
    postings: FxHashMap<Term, Vec<Posting>>,
    /// The length of each document's vector of weights.
    norms: Vec<f32>,
}

/// A term in one document.
#[derive(Clone, Copy)]
pub struct Posting {
    /// The number of the document.
    pub document: u32,
    /// The weight of the term's count there: 1 plus its logarithm.
    pub weight: f32,
}

/// The weight of a term that a text has `count` times.
pub(crate) fn term_weight(count: u32) -> f32 {
    1.0 + (count as f32).ln()
}

/// The IDF of a term that `frequency` of the `documents` have. It is above 0 even if all do.
pub fn rarity(frequency: usize, documents: usize) -> f32 {
    ((documents + 1) as f32 / (frequency as f32 + 0.5)).ln()
}

impl TermIndex {
    /// The number of documents.
    pub fn documents(&self) -> usize {
        self.norms.len()
    }

    /// Adds a document, given as its distinct terms with their counts.
    pub fn push(&mut self, counts: &[(Term, u32)]) {
        self.push_weighted(counts.iter().map(|&(term, count)| (term, term_weight(count))));
    }

    /// Adds a document whose terms have their weights already.
    pub(crate) fn push_weighted(&mut self, weights: impl Iterator<Item = (Term, f32)>) {
        let (document, mut squares) = (self.norms.len() as u32, 0.0);
        for (term, weight) in weights {
            self.postings.entry(term).or_default().push(Posting { document, weight });
            squares += weight.powi(2);
        }
        self.norms.push(squares.sqrt());
    }

    /// Removes the last document, given as it was added.
    pub fn pop(&mut self, counts: &[(Term, u32)]) {
        counts.iter().for_each(|(term, _)| _ = self.postings.get_mut(term).and_then(Vec::pop));
        self.norms.pop();
    }

    /// The documents that have a term, in order.
    pub fn postings(&self, term: Term) -> &[Posting] {
        self.postings.get(&term).map_or(&[], Vec::as_slice)
    }

    /// The length of a document's vector of weights.
    pub fn norm(&self, document: u32) -> f32 {
        self.norms[document as usize]
    }
}
