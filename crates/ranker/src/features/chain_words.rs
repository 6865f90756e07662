//! The lexical side of a chain: TF-IDF vectors of a node's own text, its summaries and its live token.

use cross_graph::{Link, NO_TEXT, NodeId, Past, TextId, lexical::Term, prefetch};
use cross_models::{Facets, Facts, NodeCache, NodeFacet, Tally, TextKind, TextVectors, share};
use cross_nn::simd::{exp, ln_1p, vectorised};

use crate::{FeatureGroup, Features, Kind, Role, Rows};

/// The number of vectors that stand for a chain.
pub const VIEWS: usize = 8;
/// A number for each view: the node's own text, its summaries, its events' texts (lasting, fresh), and its partners'
/// texts (lasting, fresh, those that it went to, the very latest). The last six are the live token.
type Views = [f32; VIEWS];

/// The latest events in the live token of a source, and in that of a candidate, of which a query has many.
const SOURCE_EVENTS: usize = 256;
const CANDIDATE_EVENTS: usize = 32;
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

/// Each cosine of a view of the source enters on two scales.
const PER_VIEW: usize = 2 * VIEWS;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "chain-words",
    role: Role::Comparison,
    shared: 0,
    kinds: &[
        Kind::new("words of the source's own text", PER_VIEW),
        Kind::new("words of the source's summaries", PER_VIEW),
        Kind::new("words of the source's latest events", 2 * PER_VIEW),
        Kind::new("words of the source's latest partners", 4 * PER_VIEW),
    ],
    rule: &[],
    prepare: |query, context| {
        let summaries = if context.config.chain > 1 { SUMMARIES } else { 0 };
        let reading =
            Reading { summaries, has_live_token: context.config.live_token, ..Reading::of_events(context.facts) };
        let (past, vectors, mut source) = (query.past, context.inputs.vectors, Profile::default());
        source.read(&reading, vectors, past, query.source?, SOURCE_EVENTS);
        Some(Box::new(ChainWords { past, vectors, cache: context.cache, reading, source }))
    },
};

struct ChainWords<'a> {
    past: Past<'a>,
    vectors: &'a dyn TextVectors,
    cache: Option<&'a NodeCache>,
    reading: Reading,
    source: Profile<'a>,
}

impl Features for ChainWords<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        let (mut known, mut other) = (Facets::of(self.cache, candidates), Profile::default());
        vectorised(
            #[inline(always)]
            || {
                let source_scales = self.source.scales();
                for (&node, mut row) in candidates.iter().zip(rows) {
                    let kept;
                    let (terms, scales) = if self.cache.is_some() {
                        kept = known.next(node, || {
                            other.read(&self.reading, self.vectors, self.past, node, CANDIDATE_EVENTS);
                            Words { terms: other.terms().to_vec(), scales: other.scales() }
                        });
                        (&kept.terms[..], kept.scales)
                    } else {
                        other.read(&self.reading, self.vectors, self.past, node, CANDIDATE_EVENTS);
                        (other.terms(), other.scales())
                    };
                    for (products, source_scale) in self.source.products(terms).into_iter().zip(source_scales) {
                        let mut features = [0.0; PER_VIEW];
                        for view in 0..VIEWS {
                            let cosine = products[view] * source_scale * scales[view];
                            features[view] = 4.0 * cosine.sqrt();
                            features[VIEWS + view] = share(cosine);
                        }
                        row.write(features);
                    }
                }
            },
        )
    }
}

/// The TF-IDF vector of a node's own text, or else of its name.
#[inline(always)]
pub(super) fn own_terms<'a>(past: Past, node: NodeId, vectors: &'a dyn TextVectors) -> &'a [(Term, f32)] {
    Phrase::of_node(past, node).terms(vectors)
}

#[inline(always)]
fn add(sums: &mut Views, scale: f32, values: &Views) {
    for view in 0..VIEWS {
        sums[view] += scale * values[view];
    }
}

/// The parts of a chain that a model reads, and how fast it forgets.
pub struct Reading {
    summaries: usize,
    has_live_token: bool,
    /// The inverses of the [`MEMORIES`], in the data's unit of time.
    rates: [f64; 2],
}

impl Reading {
    /// The reading of a node's own text and latest events, without its summaries.
    pub fn of_events(facts: &Facts) -> Reading {
        Reading { summaries: 0, has_live_token: true, rates: MEMORIES.map(|share| 1.0 / (share * facts.span)) }
    }
}

/// A chain's views as sparse vectors over the same terms. Its buffers serve one node after another.
#[derive(Default)]
pub struct Profile<'a> {
    texts: Tally<Phrase, Views>,
    /// The terms of each text, with the text's weight in each view.
    parts: Vec<(&'a [(Term, f32)], Views)>,
    terms: Tally<Term, Views>,
}

/// Some words of a chain. A node without a text has those of its name, so that its partners can still tell it from others.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Phrase(u64);

impl From<Phrase> for u64 {
    #[inline(always)]
    fn from(phrase: Phrase) -> u64 {
        phrase.0
    }
}

impl Phrase {
    /// The bit that tells a node's id from a text's.
    const NAME: u64 = 1 << 32;

    #[inline(always)]
    fn of_text(text: TextId) -> Phrase {
        Phrase(text.into())
    }

    #[inline(always)]
    fn of_node(past: Past, node: NodeId) -> Phrase {
        match past.node_content(node) {
            NO_TEXT => Phrase(Phrase::NAME | u64::from(node)),
            text => Phrase::of_text(text),
        }
    }

    #[inline(always)]
    fn terms(self, vectors: &dyn TextVectors) -> &[(Term, f32)] {
        match self.0 & Phrase::NAME {
            // Nodes and events share one table of texts.
            0 => vectors.terms(TextKind::Node, self.0 as TextId),
            _ => vectors.name_terms(self.0 as NodeId),
        }
    }
}

/// A candidate's views, without the means to look a term up.
struct Words {
    terms: Vec<(Term, Views)>,
    /// The inverse length of each view.
    scales: Views,
}

impl NodeFacet for Words {
    fn bytes(&self) -> usize {
        size_of_val(&self.terms[..])
    }
}

impl<'a> Profile<'a> {
    /// Reads a node's chain, with its latest `events` as the live token.
    ///
    /// The decayed weights of one text are summed, and the sum enters as its logarithm, so that no habit drowns the rest.
    pub fn read(&mut self, reading: &Reading, vectors: &'a dyn TextVectors, past: Past, node: NodeId, events: usize) {
        vectorised(
            #[inline(always)]
            || {
                self.weigh_events(reading, past, past.recent(node, if reading.has_live_token { events } else { 0 }));
                self.parts.clear();
                for (text, sums) in self.texts.entries() {
                    let mut weights = *sums;
                    for weight in &mut weights {
                        *weight = ln_1p(*weight);
                    }
                    self.parts.push((text.terms(vectors), weights));
                }
                self.parts.push((own_terms(past, node, vectors), [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]));
                let mut weight = 1.0;
                for summary in past.chain(node).iter().rev().take(reading.summaries) {
                    let terms = vectors.terms(TextKind::Summary, summary.text);
                    self.parts.push((terms, [0.0, weight, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]));
                    weight *= SUMMARY_DECAY;
                }
                // The texts' terms lie all over the memory, and waiting for each in turn would be most of the work.
                for (terms, _) in &self.parts {
                    prefetch(terms);
                }
                let mut sums = self.terms.restart(self.parts.iter().map(|(terms, _)| terms.len()).sum());
                for (terms, weights) in &self.parts {
                    for &(term, value) in *terms {
                        add(sums.at(term), value, weights);
                    }
                }
            },
        )
    }

    /// Sums the decayed weights of the links' texts and partners.
    #[inline(always)]
    fn weigh_events(&mut self, reading: &Reading, past: Past, links: &[Link]) {
        const AT_ONCE: usize = 16;
        let mut sums = self.texts.restart(2 * links.len());
        let mut by_rank = 1.0;
        for links in links.rchunks(AT_ONCE) {
            let mut ages = [0.0; AT_ONCE];
            for (age, &link) in ages.iter_mut().zip(links) {
                *age = past.age(link);
            }
            let mut decays = [[0.0; AT_ONCE]; 2];
            for (decays, rate) in decays.iter_mut().zip(reading.rates) {
                for (decay, age) in decays.iter_mut().zip(ages) {
                    // The cap keeps weights clear of the subnormal numbers, which are slow.
                    *decay = exp(-(age * rate).min(20.0) as f32);
                }
            }
            for (index, &link) in links.iter().enumerate().rev() {
                let (lasting, fresh) = (decays[0][index] + LEAST_WEIGHT, decays[1][index]);
                let outgoing = if link.outgoing() { lasting } else { 0.0 };
                let text = past.event(link).text;
                if text != NO_TEXT {
                    add(sums.at(Phrase::of_text(text)), 1.0, &[0.0, 0.0, lasting, fresh, 0.0, 0.0, 0.0, 0.0]);
                }
                let partner = Phrase::of_node(past, link.partner());
                add(sums.at(partner), 1.0, &[0.0, 0.0, 0.0, 0.0, lasting, fresh, outgoing, by_rank]);
                by_rank = if by_rank > 1e-4 { by_rank * RANK_DECAY } else { 0.0 };
            }
        }
    }

    /// Each term with its value in each view.
    #[inline(always)]
    pub fn terms(&self) -> &[(Term, Views)] {
        self.terms.entries()
    }

    /// A term's value in each view.
    #[inline(always)]
    pub fn weights(&self, term: Term) -> &Views {
        self.terms.get(term)
    }

    /// The inverse length of each view.
    #[inline(always)]
    pub fn scales(&self) -> Views {
        let mut squares = [LENGTH_FLOOR; VIEWS];
        for (_, values) in self.terms() {
            for view in 0..VIEWS {
                squares[view] += values[view] * values[view];
            }
        }
        for square in &mut squares {
            *square = square.sqrt().recip();
        }
        squares
    }

    /// The dot product of each of its views with each of those that these terms make.
    #[inline(always)]
    pub fn products(&self, terms: &[(Term, Views)]) -> [Views; VIEWS] {
        const AT_ONCE: usize = 128;
        let mut products = [[0.0; VIEWS]; VIEWS];
        for terms in terms.chunks(AT_ONCE) {
            // Whether a term is shared cannot be predicted, so the shared ones are picked out without a branch.
            let (mut shared, mut count) = ([(0, 0); AT_ONCE], 0);
            for (index, &(term, _)) in terms.iter().enumerate() {
                let own = self.terms.index_of(term);
                shared[count] = (own as u32, index as u32);
                count += usize::from(own < self.terms().len());
            }
            for &(own, index) in &shared[..count] {
                for (row, &own) in products.iter_mut().zip(&self.terms()[own as usize].1) {
                    add(row, own, &terms[index as usize].1);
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
        let products = read(ann, true).products(read(bob, true).terms());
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
        let written = read(ann, false).products(read(bob, false).terms());
        assert_eq!((written[1][0], written.as_flattened().iter().sum::<f32>()), (1.0, 1.0));
    }
}
