//! Texts as sparse TF-IDF vectors, which keep the names and rare words that a dense encoder drops.
//!
//! ```
//! use cross_graph::lexical::{Idf, cosine};
//!
//! let idf = Idf::learn(["the budget", "the lunch", "the budget of ERCOT"]);
//! let [query, near, far] = ["ercot", "The ERCOT call", "The call"].map(|text| idf.vector(text, 32));
//! assert!(cosine(&query, &near) > cosine(&query, &far));
//! ```

mod segmenter;

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
pub use segmenter::{Segmenter, Term};
use serde::{Deserialize, Serialize};

/// An [`Idf`] keeps this many of the commonest terms. Any other counts as having occurred once.
const MAX_VOCABULARY: usize = 50_000;

/// The words of a text in any script.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    Segmenter::Unicode.words(text)
}

/// The term of a word, whatever its case and accents.
pub fn term(word: &str) -> Term {
    Segmenter::Unicode.term(word)
}

/// Whether this is an English word that names no topic. Cached summaries depend on the answer, so it never changes.
pub fn is_common(word: &str) -> bool {
    static COMMON: LazyLock<FxHashSet<Term>> =
        LazyLock::new(|| include_str!("common_words.txt").split_whitespace().map(term).collect());
    COMMON.contains(&Segmenter::Letters.term(word))
}

/// The dot product of two vectors from [`Idf::vector`].
pub fn cosine(a: &[(Term, f32)], b: &[(Term, f32)]) -> f32 {
    let in_b = |term| b.binary_search_by_key(&term, |&(term, _)| term).map_or(0.0, |index| b[index].1);
    a.iter().map(|&(term, weight)| weight * in_b(term)).sum()
}

/// The inverse document frequencies of a fixed collection of texts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Idf {
    #[serde(default)]
    segmenter: Segmenter,
    documents: u32,
    /// The terms that are in more than one document, in ascending order.
    terms: Vec<Term>,
    /// The number of documents that each of those is in.
    frequencies: Vec<u32>,
}

impl Idf {
    /// Counts the documents that each term is in.
    pub fn learn<'a>(documents: impl IntoIterator<Item = &'a str>) -> Idf {
        let segmenter = Segmenter::Unicode;
        // Each term has its count, and the last document that it was counted for.
        let mut counts = FxHashMap::<Term, (u32, u32)>::default();
        let mut total = 0;
        for document in documents {
            total += 1;
            for word in segmenter.words(document) {
                let (count, last) = counts.entry(segmenter.term(word)).or_default();
                *count += u32::from(std::mem::replace(last, total) != total);
            }
        }
        let counts = counts.into_iter().map(|(term, (count, _))| (term, count));
        let mut frequencies: Vec<_> = counts.filter(|&(_, count)| count > 1).collect();
        frequencies.sort_unstable_by_key(|&(term, count)| (std::cmp::Reverse(count), term));
        frequencies.truncate(MAX_VOCABULARY);
        frequencies.sort_unstable();
        let (terms, frequencies) = frequencies.into_iter().unzip();
        Idf { segmenter, documents: total, terms, frequencies }
    }

    /// ln((2 + documents) / (1 + documents with the term)), which is near 0 for a term that every document has.
    pub fn weight(&self, term: Term) -> f32 {
        let found = self.terms.binary_search(&term).ok().and_then(|index| self.frequencies.get(index));
        let frequency = found.copied().unwrap_or(1);
        ((2 + self.documents.max(1)) as f32 / (1 + frequency) as f32).ln()
    }

    /// The unit vector of a text's `max_terms` heaviest terms, in ascending order of term. A count enters as
    /// 1 + its logarithm.
    pub fn vector(&self, text: &str, max_terms: usize) -> Vec<(Term, f32)> {
        let weigh = |(term, count): (Term, u32)| (term, (1.0 + (count as f32).ln()) * self.weight(term));
        let mut vector: Vec<_> = self.segmenter.term_counts(text).into_iter().map(weigh).collect();
        if vector.len() > max_terms {
            vector.sort_by(|a, b| b.1.total_cmp(&a.1));
            vector.truncate(max_terms);
            vector.sort_unstable_by_key(|&(term, _)| term);
        }
        let length = vector.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        vector.iter_mut().for_each(|(_, weight)| *weight /= length);
        vector
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cosine_matches_one_worked_by_hand() {
        let idf = Idf::learn(["a b", "a c", "a b", "d"]);
        let [a, b, c] = [1.5f32.ln(), 2f32.ln(), 3f32.ln()];
        let twice = 1.0 + 2f32.ln();
        let expected = a * twice * a / (a.hypot(b) * (twice * a).hypot(c));
        assert!((cosine(&idf.vector("a b", 8), &idf.vector("A c a", 8)) - expected).abs() < 1e-6);
        assert_eq!(idf.vector("a b c", 1), [(term("c"), 1.0)]);
        assert_eq!(idf.vector(" - ", 8), []);
    }
}
