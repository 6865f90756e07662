//! Where a node's topics turned.

use std::fmt;

use cross_graph::{Graph, NodeId, Summary, lexical::Term};
use serde::Serialize;

use super::span::Span;

/// Fewer messages than this say too little about their topics.
const MIN_MESSAGES: usize = 6;
/// A span is known by this many of its keywords.
const MAIN_WORDS: usize = 12;
/// Two spans whose main words have a lower cosine are about different things.
const MAX_COSINE: f64 = 0.2;
/// A change within a span shows only against the span before the last.
const SPANS_COMPARED: usize = 2;
const WORDS_SHOWN: usize = 3;

/// A change of topics between two summaries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Turn {
    /// The main words that faded.
    pub from: Vec<String>,
    /// The main words that rose.
    pub to: Vec<String>,
}

impl fmt::Display for Turn {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} → {}", self.from.join(", "), self.to.join(", "))
    }
}

/// A span with the words that recur most in it.
struct Topics<'a> {
    span: Span<'a>,
    words: Vec<(Term, &'a str)>,
}

impl Topics<'_> {
    fn turn_to(&self, later: &Topics) -> Option<Turn> {
        let mut terms = Vec::from_iter(self.words.iter().chain(&later.words).map(|word| word.0));
        terms.sort_unstable();
        terms.dedup();
        let dot = |a: &Span, b: &Span| terms.iter().map(|&term| (a.count(term) * b.count(term)) as f64).sum::<f64>();
        let lengths = (dot(&self.span, &self.span) * dot(&later.span, &later.span)).sqrt();
        (dot(&self.span, &later.span) < MAX_COSINE * lengths)
            .then(|| Turn { from: self.words_against(later), to: later.words_against(self) })
    }

    /// The first main words that are at least twice as frequent here as in `other`.
    fn words_against(&self, other: &Topics) -> Vec<String> {
        let share = |topics: &Topics, term| topics.span.count(term) as f64 / topics.span.messages.len() as f64;
        let own = self.words.iter().filter(|word| share(self, word.0) >= 2.0 * share(other, word.0));
        own.take(WORDS_SHOWN).map(|word| word.1.to_owned()).collect()
    }
}

/// For each summary of a node's `chain`, the turn that its topics took since the summaries before, if they took one.
///
/// Turns are judged from the words of the node's events up to each summary, so they do not depend on the writer.
pub fn turns(graph: &Graph, node: NodeId, chain: &[Summary]) -> Vec<Option<Turn>> {
    let mut since_turn: Vec<Topics> = Vec::new();
    let mut start = 0;
    let mut turn_at = |summary: &Summary| {
        let past = graph.through(summary.time);
        let span = Span::new(past, node, start);
        let recurring = span.keywords().into_iter().filter(|word| span.count(word.0) > 1);
        let words = Vec::from_iter(recurring.take(MAIN_WORDS));
        // A span that says too little is joined to the next.
        if span.messages.len() < MIN_MESSAGES || words.is_empty() {
            return None;
        }
        start = past.history(node).len();
        let topics = Topics { span, words };
        let turn = since_turn.iter().rev().take(SPANS_COMPARED).find_map(|earlier| earlier.turn_to(&topics));
        if turn.is_some() {
            since_turn.clear();
        }
        since_turn.push(topics);
        turn
    };
    chain.iter().map(&mut turn_at).collect()
}
