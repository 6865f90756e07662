//! An inverted index of the events' texts, in time order.

use cross_graph::{
    Event, EventId, Graph, NO_TEXT, Past, TextId,
    lexical::{Segmenter, Term},
};
use rustc_hash::FxHashMap;

use crate::{Posting, TermIndex};

/// The words of a title, and those at either end of a text, that are read.
const TITLE_WORDS: usize = 24;
const EDGE_WORDS: usize = 3;
const NO_DOCUMENT: u32 = u32::MAX;

/// A part of a text that is indexed on its own.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    Whole,
    /// The first line, which a thread's messages share.
    Title,
    /// The first words after the title, where a message names whom it is for.
    Opening,
    /// The last words, where it names whom it is from.
    Closing,
}

impl Field {
    const ALL: [Field; 4] = [Field::Whole, Field::Title, Field::Opening, Field::Closing];

    /// The distinct terms of this part of a text, with their counts.
    pub fn terms(self, segmenter: Segmenter, text: &str) -> Vec<(Term, u32)> {
        let (words, term) = (|text| segmenter.words(text), |word| segmenter.term(word));
        let text = text.trim();
        let (title, body) = text.split_once('\n').unwrap_or((text, text));
        let mut terms: Vec<Term> = match self {
            Field::Whole => return segmenter.term_counts(text),
            Field::Title => words(title).take(TITLE_WORDS).map(term).collect(),
            Field::Opening => words(body).take(EDGE_WORDS).map(term).collect(),
            Field::Closing => body.split_whitespace().rev().flat_map(words).take(EDGE_WORDS).map(term).collect(),
        };
        terms.sort_unstable();
        terms.dedup();
        terms.into_iter().map(|term| (term, 1)).collect()
    }
}

/// A distinct text with the events that have it.
struct Document {
    text: TextId,
    events: Vec<EventId>,
}

/// The distinct texts of a graph's events, in order of first use. The part that a [`Past`] may see is a prefix, so one
/// index serves every time.
#[derive(Default)]
pub struct MessageIndex {
    pub(crate) segmenter: Segmenter,
    documents: Vec<Document>,
    of_text: FxHashMap<TextId, u32>,
    of_event: Vec<u32>,
    fields: [TermIndex; Field::ALL.len()],
}

impl MessageIndex {
    /// Indexes all of a graph's events by the words that a head was fitted on.
    pub fn new(graph: &Graph, segmenter: Segmenter) -> MessageIndex {
        let mut index = MessageIndex { segmenter, ..MessageIndex::default() };
        index.catch_up(graph, 0);
        index
    }

    /// Whether no event has a text.
    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    /// Catches up with a graph whose events from index `first` on have changed.
    pub fn catch_up(&mut self, graph: &Graph, first: usize) {
        while self.of_event.len() > first {
            self.pop(graph);
        }
        graph.events()[first..].iter().for_each(|event| self.push(graph, event.text));
    }

    fn push(&mut self, graph: &Graph, text: TextId) {
        if text == NO_TEXT {
            return self.of_event.push(NO_DOCUMENT);
        }
        let document = *self.of_text.entry(text).or_insert_with(|| {
            Field::ALL.iter().for_each(|&field| {
                self.fields[field as usize].push(&field.terms(self.segmenter, graph.texts().get(text)))
            });
            self.documents.push(Document { text, events: Vec::new() });
            self.documents.len() as u32 - 1
        });
        self.documents[document as usize].events.push(self.of_event.len() as EventId);
        self.of_event.push(document);
    }

    fn pop(&mut self, graph: &Graph) {
        let Some(document) = self.of_event.pop().and_then(|id| self.documents.get_mut(id as usize)) else { return };
        document.events.pop();
        if document.events.is_empty() {
            let text = document.text;
            Field::ALL.iter().for_each(|&field| {
                self.fields[field as usize].pop(&field.terms(self.segmenter, graph.texts().get(text)))
            });
            self.of_text.remove(&text);
            self.documents.pop();
        }
    }

    /// The part of the index that `past` may see.
    pub(crate) fn within<'a>(&'a self, past: Past<'a>) -> Messages<'a> {
        let documents = self.documents.partition_point(|document| (document.events[0] as usize) < past.events().len());
        Messages { index: self, past, documents }
    }
}

/// The earlier messages. No method reveals a later one, not even through a count.
#[derive(Clone, Copy)]
pub(crate) struct Messages<'a> {
    index: &'a MessageIndex,
    pub past: Past<'a>,
    /// The number of distinct texts.
    pub documents: usize,
}

impl<'a> Messages<'a> {
    pub fn segmenter(&self) -> Segmenter {
        self.index.segmenter
    }

    /// The documents that have a term in this field, oldest first.
    pub fn postings(&self, field: Field, term: Term) -> &'a [Posting] {
        let postings = self.index.fields[field as usize].postings(term);
        &postings[..postings.partition_point(|posting| (posting.document as usize) < self.documents)]
    }

    pub fn norm(&self, field: Field, document: u32) -> f32 {
        self.index.fields[field as usize].norm(document)
    }

    /// The document of an earlier event; an index past the last if it has no text.
    pub fn document(&self, event: EventId) -> usize {
        self.index.of_event[event as usize] as usize
    }

    /// The latest `max_events` events that have a document's text, oldest first.
    pub fn events(&self, document: u32, max_events: usize) -> impl ExactSizeIterator<Item = &'a Event> + Clone {
        let (all, events) = (&self.index.documents[document as usize].events, self.past.events());
        let end = all.partition_point(|&event| (event as usize) < events.len());
        all[end.saturating_sub(max_events)..end].iter().map(move |&event| &events[event as usize])
    }
}
