//! A unit vector for each node, whose cosines say how alike two nodes are.
//!
//! It has three parts: the meaning of the node's texts, their words, and its [`behaviour`]. Each part is as long as the
//! evidence behind it, so a new question is placed by its text, and a much rated film by who rated it.

use cross_data::End;
use cross_graph::{
    NO_TEXT, NodeId, Random, Roles, TextId,
    lexical::{Idf, Term, words},
};
use cross_models::{TextKind, TextVectors};
use cross_nn::simd::add_scaled;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    Corpus,
    behaviour::{self, behaviour, normalise},
};
use crate::serving::NodeVectors;

/// The dimensions that TF-IDF vectors are projected onto, beside an encoder's and without one, and how many of them
/// each term touches.
const WORDS_WIDTHS: [usize; 2] = [256, 640];
const SPREAD: usize = 8;
/// The latest events of a node whose texts are read, and the heaviest terms of each text.
const EVENTS: usize = 48;
const TERMS: usize = 48;
/// A longer text weighs no more than one of this many words. A row of features weighs as much.
const FULL_TEXT: usize = 48;
/// A text that more events than this have is a kind of event, such as a rating, and weighs that much less.
const SHARED_BY: f32 = 10.0;
/// The lengths of the parts, given ample evidence.
const MEANING: f32 = 1.0;
const WORDS: f32 = 0.6;
const BEHAVIOUR: f32 = 1.0;
/// The words, and the events, at which a part has half that length.
const HALF_WORDS: f32 = 3.0;
const HALF_EVENTS: f32 = 3.0;

/// The vectors of one time, with what it takes to explain them.
pub struct Profiles {
    pub vectors: NodeVectors,
    pub(super) roles: Roles,
    pub(super) idf: Idf,
    /// By text: how many events have it.
    uses: Vec<u32>,
}

/// What one text adds to a node's profile, beside its vector.
struct Reading {
    terms: Vec<(Term, f32)>,
    /// The number of its words, up to [`FULL_TEXT`].
    words: f32,
}

impl Profiles {
    /// Makes the vectors of all nodes that have a text or an event.
    pub fn new(corpus: Corpus) -> Profiles {
        let Corpus { prepared, past, .. } = corpus;
        let graph = &prepared.graph;
        let nodes = corpus.nodes();
        let mut uses = vec![0; graph.texts().len()];
        past.events().iter().for_each(|event| uses[event.text as usize] += 1);
        let mut texts: Vec<TextId> =
            nodes.iter().flat_map(|&node| texts_of(corpus, &uses, node)).map(|(text, _)| text).collect();
        texts.sort_unstable();
        texts.dedup();
        let idf = Idf::learn(texts.iter().map(|&text| graph.texts().get(text)));
        let read = |&id: &TextId| {
            let text = graph.texts().get(id);
            let words = if graph.features().width() > 0 { FULL_TEXT } else { words(text).take(FULL_TEXT).count() };
            (id, Reading { terms: idf.vector(text, TERMS), words: words as f32 })
        };
        let readings: FxHashMap<TextId, Reading> = texts.par_iter().map(read).collect();

        let roles = Roles::of(past.events());
        let group = |node| corpus.end(&roles, node).map_or(2, |end: End| end as usize);
        let behaviour = behaviour(past, graph.nodes().len(), group);
        let meanings = Meanings::new(corpus, &nodes, &texts, &uses, group);
        let meaning_width = prepared.width();
        let words_width = if graph.has_text() { WORDS_WIDTHS[usize::from(meaning_width == 0)] } else { 0 };
        let words_length = if meaning_width == 0 { MEANING.hypot(WORDS) } else { WORDS };
        let width = meaning_width + words_width + behaviour::WIDTH;
        let mut values = vec![0.0; nodes.len() * width];
        values.par_chunks_mut(width).zip(&nodes).for_each(|(row, &node)| {
            let (meaning, rest) = row.split_at_mut(meaning_width);
            let (terms, own_behaviour) = rest.split_at_mut(words_width);
            let mut word_count = 0.0;
            for (text, weight) in texts_of(corpus, &uses, node) {
                let reading = &readings[&text];
                word_count += weight * reading.words;
                let weight = weight * reading.words.sqrt();
                meanings.add(meaning, weight, text, (text == past.node_text_id(node)).then(|| group(node)));
                project(terms, weight, &reading.terms);
            }
            own_behaviour.copy_from_slice(&behaviour[node as usize * behaviour::WIDTH..][..behaviour::WIDTH]);
            let of_text = word_count / (word_count + HALF_WORDS);
            let events = past.history(node).len() as f32;
            let of_events = events / (events + HALF_EVENTS);
            for (part, length) in
                [(meaning, MEANING * of_text), (terms, words_length * of_text), (own_behaviour, BEHAVIOUR * of_events)]
            {
                normalise(part);
                part.iter_mut().for_each(|value| *value *= length);
            }
            normalise(row);
        });
        Profiles { vectors: NodeVectors { nodes, values, width }, roles, idf, uses }
    }

    /// A node's vector; `None` if it had no text and no event.
    pub(super) fn row(&self, node: NodeId) -> Option<&[f32]> {
        let NodeVectors { nodes, values, width } = &self.vectors;
        Some(&values[nodes.binary_search(&node).ok()? * width..][..*width])
    }

    /// The terms behind a node's vector, each with its weight.
    pub(super) fn terms(&self, corpus: Corpus, node: NodeId) -> FxHashMap<Term, f32> {
        let mut terms = FxHashMap::default();
        for (text, weight) in self.texts(corpus, node) {
            let vector = self.idf.vector(text, TERMS);
            vector.into_iter().for_each(|(term, value)| *terms.entry(term).or_default() += weight * value);
        }
        terms
    }

    /// The texts behind a node's vector, each with its weight.
    pub(super) fn texts<'a>(&self, corpus: Corpus<'a>, node: NodeId) -> impl Iterator<Item = (&'a str, f32)> {
        let texts = corpus.prepared.graph.texts();
        texts_of(corpus, &self.uses, node).into_iter().map(|(text, weight)| (texts.get(text), weight))
    }
}

/// A node's own text and those of its latest events, each once, with its weight.
fn texts_of(corpus: Corpus, uses: &[u32], node: NodeId) -> Vec<(TextId, f32)> {
    let past = corpus.past;
    let of_events = past.recent(node, EVENTS).iter().map(|&link| past.event(link).text);
    let of_events = of_events.map(|text| (text, (SHARED_BY / uses[text as usize] as f32).min(1.0)));
    let mut texts: Vec<(TextId, f32)> = Vec::new();
    for (text, weight) in [(past.node_text_id(node), 1.0)].into_iter().chain(of_events) {
        if text != NO_TEXT && texts.iter().all(|&(other, _)| other != text) {
            texts.push((text, weight));
        }
    }
    texts
}

/// Adds a sparse vector's random projection to `sum`.
fn project(sum: &mut [f32], weight: f32, terms: &[(Term, f32)]) {
    for &(term, value) in terms {
        let mut random = Random::new(term.into());
        for _ in 0..SPREAD {
            let slot = random.below(2 * sum.len());
            sum[slot / 2] += if slot.is_multiple_of(2) { weight * value } else { -weight * value };
        }
    }
}

/// The encoder's vectors less the mean of their kind. Texts of one kind share much of their vectors, which would make
/// unrelated nodes look alike.
struct Meanings<'a> {
    vectors: &'a dyn TextVectors,
    /// The mean of the nodes' own texts in each of the three groups, and then that of the events' texts.
    means: [Vec<f32>; 4],
}

impl<'a> Meanings<'a> {
    fn new(
        corpus: Corpus<'a>,
        nodes: &[NodeId],
        texts: &[TextId],
        uses: &[u32],
        group: impl Fn(NodeId) -> usize,
    ) -> Meanings<'a> {
        let vectors: &dyn TextVectors = corpus.prepared;
        let own = nodes.iter().map(|&node| (group(node), corpus.past.node_text_id(node)));
        let of_events = texts.iter().filter(|&&text| uses[text as usize] > 0).map(|&text| (3, text));
        let mut sums: [Vec<i64>; 4] = std::array::from_fn(|_| vec![0; vectors.width()]);
        // One more than there are, so that a text that is the only one of its kind keeps its direction.
        let mut counts = [1.0; 4];
        for (kind, text) in own.chain(of_events).filter(|&(_, text)| text != NO_TEXT) {
            let vector = vectors.vector(TextKind::Event, text);
            sums[kind].iter_mut().zip(vector).for_each(|(sum, &value)| *sum += i64::from(value));
            counts[kind] += 1.0;
        }
        let means =
            std::array::from_fn(|kind| sums[kind].iter().map(|&sum| (sum as f64 / counts[kind]) as f32).collect());
        Meanings { vectors, means }
    }

    /// Adds a text's vector to `sum`. `group` is the node's if the text is its own.
    fn add(&self, sum: &mut [f32], weight: f32, text: TextId, group: Option<usize>) {
        let weight = weight / f32::from(i16::MAX);
        let vector = self.vectors.vector(TextKind::Event, text);
        sum.iter_mut().zip(vector).for_each(|(sum, &value)| *sum += weight * f32::from(value));
        add_scaled(sum, -weight, &self.means[group.unwrap_or(3)]);
    }
}
