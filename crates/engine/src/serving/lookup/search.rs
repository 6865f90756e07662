//! The nodes that are about something, by meaning and by exact words.
//!
//! Each visible text gets a relevance from 0 to 1. A node scores by its id, by its own text, or by its few best events
//! and summaries.

use cross_data::{format_time, readable_id};
use cross_graph::{
    Graph, Link, NO_TEXT, NodeId, Roles, Summary, TextId, Texts,
    lexical::{Segmenter::Unicode, Term, term, words},
};
use cross_models::{TextKind, TextVectors};
use cross_nn::simd::vectorised;
use cross_ranker::{TermIndex, node_name, rarity, short};
use cross_text::Vectors;
use rayon::prelude::*;

use super::{Corpus, Hits, Lookup};

/// A text with none of the words counts from this cosine on. Unrelated texts stay below it.
const LEAST_COSINE: f32 = 0.3;
/// The weights of a node's best matches. One match makes it a hit, and several make it a better one. They add up to
/// less than 1, so that a node comes before those that only mention its text.
const MATCH_WEIGHTS: [f32; 4] = [0.55, 0.18, 0.1, 0.07];
/// What an event counts for its destination, since its words are the source's.
const RECEIVED: f32 = 0.95;
/// The characters of a text that are shown, and how many of them come before the word that was found.
const SHOWN: usize = 200;
const LEAD: usize = 40;

/// The words of all of a graph's texts and summaries, by their ids.
#[derive(Default)]
pub struct TextIndex {
    texts: TermIndex,
    summaries: TermIndex,
}

impl TextIndex {
    /// Indexes a graph.
    pub fn new(graph: &Graph) -> TextIndex {
        let mut index = TextIndex::default();
        index.catch_up(graph);
        index
    }

    /// Adds the texts that the graph has gained.
    pub fn catch_up(&mut self, graph: &Graph) {
        for (index, texts) in [(&mut self.texts, graph.texts()), (&mut self.summaries, graph.chains().texts())] {
            (index.documents()..texts.len())
                .for_each(|text| index.push(&Unicode.term_counts(texts.get(text as TextId))));
        }
    }
}

/// One table of texts under a query.
struct Table<'a> {
    index: &'a TermIndex,
    kind: TextKind,
    /// By text: whether the past has it.
    visible: Vec<bool>,
}

impl<'a> Table<'a> {
    fn new(index: &'a TermIndex, kind: TextKind, texts: impl Iterator<Item = TextId>) -> Table<'a> {
        let mut visible = vec![false; index.documents()];
        texts.filter(|&text| text != NO_TEXT).for_each(|text| visible[text as usize] = true);
        Table { index, kind, visible }
    }

    fn frequency(&self, term: Term) -> usize {
        self.index.postings(term).iter().filter(|posting| self.visible[posting.document as usize]).count()
    }

    /// By text: the mean of the share of the query's weight that it has, and of its cosine with the query. As in BM25, a
    /// word counts for more if it is repeated, and for less in a long text.
    fn relevance(&self, terms: &[(Term, f32)], meaning: Option<&[f32]>, vectors: &dyn TextVectors) -> Vec<f32> {
        let mut relevance = vec![0.0; self.visible.len()];
        for &(term, share) in terms {
            for posting in self.index.postings(term) {
                let half = 0.1 + self.index.norm(posting.document) / 20.0;
                relevance[posting.document as usize] += share * posting.weight / (posting.weight + half);
            }
        }
        let Some(meaning) = meaning else { return relevance };
        let meaning: Vec<i16> = meaning.iter().map(|value| (value * Vectors::SCALE) as i16).collect();
        relevance.par_iter_mut().enumerate().filter(|&(text, _)| self.visible[text]).for_each(|(text, relevance)| {
            let cosine = cosine(&meaning, vectors.vector(self.kind, text as TextId));
            if *relevance > 0.0 || cosine >= LEAST_COSINE {
                *relevance = 0.5 * (*relevance + cosine.max(0.0));
            }
        });
        relevance
    }
}

/// The product of two unit vectors in 16 bits a number.
fn cosine(a: &[i16], b: &[i16]) -> f32 {
    let product = vectorised(
        #[inline(always)]
        || a.iter().zip(b).fold(0i32, |sum, (&a, &b)| sum.wrapping_add(i32::from(a) * i32::from(b))),
    );
    product as f32 / Vectors::SCALE.powi(2)
}

/// Where a node's best match is.
#[derive(Clone, Copy)]
enum Place {
    Id,
    Own,
    Summary(Summary),
    Event(Link),
}

/// The relevance of every text to one query.
struct Matches<'a> {
    corpus: Corpus<'a>,
    /// The query's terms that the past has, each with its share of their IDF, the rarest first.
    terms: Vec<(Term, f32)>,
    /// All of the query's terms, in ascending order.
    asked: Vec<Term>,
    texts: Vec<f32>,
    summaries: Vec<f32>,
}

impl Matches<'_> {
    /// A node's score, and its best match. Of equal matches, that is the latest.
    fn of(&self, node: NodeId) -> (f32, Place) {
        let past = self.corpus.past;
        let mut best = [(0.0, Place::Own); MATCH_WEIGHTS.len()];
        let mut offer = |relevance: f32, place: Place| {
            if let Some(rank) = best.iter().position(|&(other, _)| relevance > other) {
                best[rank..].rotate_right(1);
                best[rank] = (relevance, place);
            }
        };
        // A message to several is one match, and so are a node's summaries, which repeat one another.
        let mut counted = Vec::new();
        for &link in past.history(node).iter().rev() {
            let event = past.event(link);
            let relevance = self.texts[event.text as usize];
            if relevance == 0.0 || counted.contains(&(event.time, event.text)) {
                continue;
            }
            counted.truncate(MATCH_WEIGHTS.len());
            counted.insert(0, (event.time, event.text));
            offer(if link.outgoing() { relevance } else { RECEIVED * relevance }, Place::Event(link));
        }
        let summaries = past.chain(node).iter().map(|&summary| (self.summaries[summary.text as usize], summary));
        if let Some((relevance, summary)) = summaries.max_by(|a, b| a.0.total_cmp(&b.0)) {
            offer(relevance, Place::Summary(summary));
        }
        let score: f32 = best.iter().zip(MATCH_WEIGHTS).map(|((relevance, _), weight)| weight * relevance).sum();
        let own = self.texts[past.node_text_id(node) as usize];
        let by_text = if own >= score { (own, Place::Own) } else { (score, best[0].1) };
        self.of_id(node).filter(|&by_id| by_id > by_text.0).map_or(by_text, |by_id| (by_id, Place::Id))
    }

    /// The relevance of an id that has every word of the query: from a half, to 1 if it has no other. The words of an
    /// address's domain count only beside one of its name, since a whole firm shares them.
    fn of_id(&self, node: NodeId) -> Option<f32> {
        let id = self.corpus.dataset.id(node);
        let name = id.split('@').next()?;
        let is_asked = |word: &&str| self.asked.binary_search(&term(word)).is_ok();
        let found = words(name).filter(is_asked).count();
        let has_all = || self.asked.iter().all(|&asked| words(id).any(|word| term(word) == asked));
        (found > 0 && has_all() && readable_id(id).is_some())
            .then(|| 0.5 + 0.5 * found as f32 / words(name).count() as f32)
    }

    fn why(&self, node: NodeId) -> String {
        let Corpus { dataset, prepared, past, is_timed } = self.corpus;
        let texts: &Texts = prepared.graph.chains().texts();
        let when = |time| if is_timed { format!(" at {}", format_time(time, past.clock())) } else { String::new() };
        let (place, text) = match self.of(node).1 {
            Place::Id => ("its id".to_owned(), dataset.id(node)),
            Place::Own => ("its own text".to_owned(), past.node_text(node)),
            Place::Summary(summary) => (format!("its summary{}", when(summary.time)), texts.get(summary.text)),
            Place::Event(link) => {
                let direction = if link.outgoing() { "to" } else { "from" };
                let partner = node_name(dataset, past, link.partner());
                (format!("{direction} {partner}{}", when(past.event(link).time)), past.event_text(link))
            }
        };
        let has_word = words(text).any(|word| self.asked.binary_search(&term(word)).is_ok());
        format!("{}{place}: {}", if has_word { "" } else { "by meaning alone, " }, self.snippet(text))
    }

    /// The part of a text around the rarest of the query's words in it, or else its start.
    fn snippet(&self, text: &str) -> String {
        let found = self.terms.iter().find_map(|&(wanted, _)| words(text).find(|word| term(word) == wanted));
        let offset = found.map_or(0, |word| word.as_ptr().addr() - text.as_ptr().addr());
        if offset < 2 * LEAD {
            return short(text, SHOWN);
        }
        let start = text.floor_char_boundary(offset - LEAD);
        let start = text[start..offset].find(char::is_whitespace).map_or(start, |space| start + space);
        format!("…{}", short(&text[start..], SHOWN))
    }
}

/// The nodes that match `query` best. `meaning` is its vector, if the corpus has vectors to compare it with.
pub fn search(corpus: Corpus, index: &TextIndex, query: &str, meaning: Option<&[f32]>, lookup: &Lookup) -> Hits {
    let past = corpus.past;
    let mut nodes = corpus.nodes();
    let texts = past.events().iter().map(|event| event.text).chain(nodes.iter().map(|&node| past.node_text_id(node)));
    let texts = Table::new(&index.texts, TextKind::Event, texts);
    let summaries = nodes.iter().flat_map(|&node| past.chain(node)).map(|summary| summary.text);
    let summaries = Table::new(&index.summaries, TextKind::Summary, summaries);

    let documents = [&texts, &summaries].iter().flat_map(|table| &table.visible).filter(|&&visible| visible).count();
    let asked = Vec::from_iter(Unicode.term_counts(query).into_iter().map(|(term, _)| term));
    let frequencies = asked.iter().map(|&term| (term, texts.frequency(term) + summaries.frequency(term)));
    let mut terms: Vec<_> =
        frequencies.filter(|&(_, count)| count > 0).map(|(term, count)| (term, rarity(count, documents))).collect();
    terms.sort_by(|a, b| b.1.total_cmp(&a.1));
    let total: f32 = terms.iter().map(|(_, weight)| weight).sum();
    terms.iter_mut().for_each(|(_, weight)| *weight /= total);

    let [texts, summaries] = [texts, summaries].map(|table| table.relevance(&terms, meaning, corpus.prepared));
    let matches = Matches { corpus, terms, asked, texts, summaries };
    if let Some(end) = lookup.among {
        let roles = Roles::of(past.events());
        nodes.retain(|&node| corpus.is_among(&roles, node, end));
    }
    let scored = nodes.par_iter().map(|&node| (node, matches.of(node).0)).filter(|&(_, score)| score > 0.0);
    Hits::best(past, scored.collect(), lookup.top, |node| matches.why(node))
}
