//! The lexical side of a chain: TF-IDF vectors of a node's own text, its summaries and its live token.

use cross_graph::{NO_TEXT, NodeId, Past, TextId, lexical::Term};
use cross_nn::simd::{exp, ln_1p};
use rustc_hash::FxHashMap;

use crate::{Facts, ModelConfig, TextKind, TextVectors, node_cache::NodeFacet};

/// The number of vectors that stand for a chain.
pub const VIEWS: usize = 8;
/// A number for each view: the node's own text, its summaries, its events' texts (lasting, fresh), and its partners'
/// texts (lasting, fresh, those that it went to, the very latest). The last six are the live token.
pub type Views = [f32; VIEWS];

/// The latest events in the live token of a source, and in that of a candidate, of which a query has many.
pub const SOURCE_EVENTS: usize = 256;
pub const CANDIDATE_EVENTS: usize = 32;
/// The latest summaries that are read, each with this share of the next one's weight.
const SUMMARIES: usize = 8;
const SUMMARY_DECAY: f32 = 0.8;
/// The age at which an event's weight has fallen to 1/e in the lasting and the fresh views, as shares of the training period.
const MEMORIES: [f64; 2] = [0.1, 0.005];
/// The weight that an event keeps in the lasting views, however old it is.
const LEAST_WEIGHT: f32 = 0.03;
/// An event's share of the next one's weight, in the view of the very latest partners.
const RANK_DECAY: f32 = 0.7;
/// This is added to a view's squared length, so that its cosines fade once all its texts are old.
const LENGTH_FLOOR: f32 = 0.05;

/// The parts of a chain that a model reads, and how fast it forgets.
pub struct Reading {
    summaries: usize,
    has_live_token: bool,
    /// The inverses of the [`MEMORIES`], in the data's unit of time.
    rates: [f64; 2],
}

impl Reading {
    pub fn new(config: &ModelConfig, facts: &Facts) -> Reading {
        Reading {
            summaries: if config.chain > 1 { SUMMARIES } else { 0 },
            has_live_token: config.live_token,
            rates: MEMORIES.map(|share| 1.0 / (share * facts.span)),
        }
    }
}

/// A chain's views as sparse vectors over the same terms. Its buffers serve one node after another.
#[derive(Default)]
pub struct Profile {
    texts: Sums<Phrase>,
    terms: Sums<Term>,
}

/// Some words of a chain. A node without a text has those of its name, so that its partners can still tell it from others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Phrase {
    Text(TextId),
    Name(NodeId),
}

impl Phrase {
    #[inline(always)]
    fn of_node(past: Past, node: NodeId) -> Phrase {
        match past.node_text_id(node) {
            NO_TEXT => Phrase::Name(node),
            text => Phrase::Text(text),
        }
    }

    #[inline(always)]
    fn terms(self, vectors: &dyn TextVectors) -> &[(Term, f32)] {
        match self {
            // Nodes and events share one table of texts.
            Phrase::Text(text) => vectors.terms(TextKind::Node, text),
            Phrase::Name(node) => vectors.name_terms(node),
        }
    }
}

/// A candidate's views, without the means to look a term up.
pub struct Words {
    terms: Vec<(Term, Views)>,
    /// The inverse length of each view.
    pub scales: Views,
}

impl NodeFacet for Words {
    fn bytes(&self) -> usize {
        size_of_val(&self.terms[..])
    }
}

/// Running sums by key. They stay in the order of first addition, so no result depends on the table's size.
struct Sums<K> {
    indices: FxHashMap<K, u32>,
    entries: Vec<(K, Views)>,
}

impl<K> Default for Sums<K> {
    fn default() -> Self {
        Sums { indices: FxHashMap::default(), entries: Vec::new() }
    }
}

impl<K: Copy + Eq + std::hash::Hash> Sums<K> {
    #[inline(always)]
    fn add(&mut self, key: K, scale: f32, values: &Views) {
        let index = *self.indices.entry(key).or_insert_with(|| {
            self.entries.push((key, [0.0; VIEWS]));
            self.entries.len() as u32 - 1
        });
        add(&mut self.entries[index as usize].1, scale, values);
    }

    fn clear(&mut self) {
        self.indices.clear();
        self.entries.clear();
    }
}

#[inline(always)]
fn add(sums: &mut Views, scale: f32, values: &Views) {
    for view in 0..VIEWS {
        sums[view] += scale * values[view];
    }
}

impl Profile {
    /// Reads a node's chain, with its latest `events` as the live token.
    ///
    /// The decayed weights of one text are summed, and the sum enters as its logarithm, so that no habit drowns the rest.
    #[inline(always)]
    pub fn read(&mut self, reading: &Reading, vectors: &dyn TextVectors, past: Past, node: NodeId, events: usize) {
        self.texts.clear();
        self.terms.clear();
        let mut by_rank = 1.0;
        for &link in past.recent(node, if reading.has_live_token { events } else { 0 }).iter().rev() {
            let event = past.event(link);
            let age = past.now().since(event.time);
            // The cap keeps weights clear of the subnormal numbers, which are slow.
            let lasting = exp(-(age * reading.rates[0]).min(20.0) as f32) + LEAST_WEIGHT;
            let fresh = exp(-(age * reading.rates[1]).min(20.0) as f32);
            let outgoing = if link.outgoing() { lasting } else { 0.0 };
            if event.text != NO_TEXT {
                self.texts.add(Phrase::Text(event.text), 1.0, &[0.0, 0.0, lasting, fresh, 0.0, 0.0, 0.0, 0.0]);
            }
            let partner = Phrase::of_node(past, link.partner());
            self.texts.add(partner, 1.0, &[0.0, 0.0, 0.0, 0.0, lasting, fresh, outgoing, by_rank]);
            by_rank = if by_rank > 1e-4 { by_rank * RANK_DECAY } else { 0.0 };
        }
        for (text, sums) in &self.texts.entries {
            let mut weights = *sums;
            for weight in &mut weights {
                *weight = ln_1p(*weight);
            }
            for &(term, value) in text.terms(vectors) {
                self.terms.add(term, value, &weights);
            }
        }
        for &(term, value) in Phrase::of_node(past, node).terms(vectors) {
            self.terms.add(term, value, &[1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        }
        let mut weight = 1.0;
        for summary in past.chain(node).iter().rev().take(reading.summaries) {
            for &(term, value) in vectors.terms(TextKind::Summary, summary.text) {
                self.terms.add(term, value, &[0.0, weight, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
            }
            weight *= SUMMARY_DECAY;
        }
    }

    /// The views as a candidate's are kept.
    #[inline(always)]
    pub fn words(&self) -> Words {
        Words { terms: self.terms.entries.clone(), scales: self.scales() }
    }

    /// The inverse length of each view.
    #[inline(always)]
    pub fn scales(&self) -> Views {
        let mut squares = [LENGTH_FLOOR; VIEWS];
        for (_, values) in &self.terms.entries {
            for view in 0..VIEWS {
                squares[view] += values[view] * values[view];
            }
        }
        squares.map(|square| square.sqrt().recip())
    }

    /// The dot product of each of its views with each of the other's.
    #[inline(always)]
    pub fn products(&self, other: &Words) -> [Views; VIEWS] {
        let mut products = [[0.0; VIEWS]; VIEWS];
        for (term, theirs) in &other.terms {
            if let Some(&index) = self.terms.indices.get(term) {
                for (row, &own) in products.iter_mut().zip(&self.terms.entries[index as usize].1) {
                    add(row, own, theirs);
                }
            }
        }
        products
    }
}

#[cfg(test)]
mod tests {
    use cross_graph::{Chains, GraphBuilder, Time};

    use super::*;

    /// Each text is one term of its own. Summary 1 has the words of text 1.
    struct OneTerm(Vec<[(Term, f32); 1]>);

    impl TextVectors for OneTerm {
        fn width(&self) -> usize {
            0
        }

        fn vector(&self, _: TextKind, _: TextId) -> &[i16] {
            &[]
        }

        fn terms(&self, _: TextKind, text: TextId) -> &[(Term, f32)] {
            if text == NO_TEXT { &[] } else { &self.0[text as usize] }
        }
    }

    #[test]
    fn the_views_match_a_case_worked_by_hand() {
        let mut builder = GraphBuilder::default();
        let [bob, ann, _] = ["bob", "ann", "cy"].map(|name| builder.node(name, name));
        builder.event("ann", "bob", 0.into(), "gas");
        builder.event("bob", "ann", 10.into(), "gas");
        builder.event("ann", "cy", 10.into(), "lunch");
        builder.event("ann", "bob", 20.into(), "gas");
        let summaries = vec![(ann, Time::from(10), "bob"), (ann, Time::from(20), "too late")];
        let graph = builder.build().with_chains(Chains::new(summaries));
        let vectors = OneTerm((0..8).map(|term| [(term, 1.0)]).collect());
        let read = |node, has_live_token| {
            let mut profile = Profile::default();
            let reading = Reading { summaries: SUMMARIES, has_live_token, rates: [0.1, 0.2] };
            profile.read(&reading, &vectors, graph.before(20.into()), node, SOURCE_EVENTS);
            profile
        };
        let lasting = |age: f32| (-0.1 * age).exp() + LEAST_WEIGHT;
        let twice = (lasting(20.0) + lasting(10.0)).ln_1p();
        let products = read(ann, true).products(&read(bob, true).words());
        let expected = [
            ("her summary and his name", products[1][0], 1.0),
            ("their events", products[2][2], twice * twice),
            ("her partners and his name", products[4][0], twice),
            ("her fresh partners and his name", products[5][0], ((-4f32).exp() + (-2f32).exp()).ln_1p()),
            ("her destinations and his name", products[6][0], lasting(20.0).ln_1p()),
            ("the two names", products[0][0], 0.0),
            (
                "her events' length",
                read(ann, true).scales()[2].powi(-2),
                twice.powi(2) + lasting(10.0).ln_1p().powi(2) + LENGTH_FLOOR,
            ),
        ];
        for (what, found, expected) in expected {
            assert!((found - expected).abs() < 2e-3, "{what}: {found} for {expected}");
        }
        let written = read(ann, false).products(&read(bob, false).words());
        assert_eq!((written[1][0], written.as_flattened().iter().sum::<f32>()), (1.0, 1.0));
    }
}
