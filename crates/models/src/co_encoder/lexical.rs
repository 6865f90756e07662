//! The lexical side of a chain: TF-IDF vectors of a node's own text, its summaries and its live token.

use cross_graph::{NO_TEXT, NodeId, Past, TextId, lexical::Term};
use cross_nn::simd::{exp, ln_1p};
use rustc_hash::FxHashMap;

use super::knob;
use crate::{Facts, ModelConfig, TextKind, TextVectors};

/// The number of vectors that stand for a chain.
pub const VIEWS: usize = 8;
/// A number for each view: the node's own text, its summaries, its events' texts (lasting, fresh), and its partners'
/// texts (lasting, fresh, those that it went to, the very latest). The last six are the live token.
pub type Views = [f32; VIEWS];

/// What a profile reads, and how fast it forgets.
#[derive(Clone, Copy)]
pub struct Reading {
    summaries: usize,
    /// The latest events that a source's live token holds.
    pub source_events: usize,
    /// The same for a candidate, of which a query has many.
    pub candidate_events: usize,
    /// The inverse of the age at which an event's weight has fallen to 1/e, in the lasting and the fresh views.
    rates: [f64; 2],
    floor: f32,
    rank: f32,
    tail: f32,
}

impl Reading {
    pub fn new(config: &ModelConfig, facts: &Facts) -> Reading {
        let events = |count: f32| if config.live_token { count as usize } else { 0 };
        Reading {
            summaries: if config.chain > 1 { knob("SM", 8.0) as usize } else { 0 },
            source_events: events(knob("SW", 256.0)),
            candidate_events: events(knob("CW", 64.0)),
            rates: [knob("T0", 0.1), knob("T1", 0.005)].map(|share| 1.0 / (f64::from(share) * facts.span)),
            floor: knob("FL", 0.05),
            rank: knob("RK", 0.7),
            tail: knob("TL", 0.0),
        }
    }
}

/// A chain's views as sparse vectors over the same terms. Its buffers serve one node after another.
#[derive(Default)]
pub struct Profile {
    texts: Sums<TextId>,
    terms: Sums<Term>,
}

/// Running sums by key. They stay in the order of first addition, so no result depends on the table's size.
#[derive(Default)]
struct Sums<K> {
    indices: FxHashMap<K, u32>,
    entries: Vec<(K, Views)>,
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
        for &link in past.recent(node, events).iter().rev() {
            let event = past.event(link);
            let age = past.now().since(event.time);
            let lasting = exp(-(age * reading.rates[0]) as f32) + reading.tail;
            let fresh = exp(-(age * reading.rates[1]).min(20.0) as f32);
            let outgoing = if link.outgoing() { lasting } else { 0.0 };
            if event.text != NO_TEXT {
                self.texts.add(event.text, 1.0, &[0.0, 0.0, lasting, fresh, 0.0, 0.0, 0.0, 0.0]);
            }
            let partner = past.node_text_id(link.partner());
            if partner != NO_TEXT {
                self.texts.add(partner, 1.0, &[0.0, 0.0, 0.0, 0.0, lasting, fresh, outgoing, by_rank]);
            }
            by_rank = if by_rank > 1e-4 { by_rank * reading.rank } else { 0.0 };
        }
        for (text, sums) in &self.texts.entries {
            let mut weights = *sums;
            for weight in &mut weights {
                *weight = ln_1p(*weight);
            }
            // Nodes and events share one table of texts.
            for &(term, value) in vectors.terms(TextKind::Node, *text) {
                self.terms.add(term, value, &weights);
            }
        }
        for &(term, value) in vectors.terms(TextKind::Node, past.node_text_id(node)) {
            self.terms.add(term, value, &[1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        }
        let mut weight = 1.0;
        for summary in past.chain(node).iter().rev().take(reading.summaries) {
            for &(term, value) in vectors.terms(TextKind::Summary, summary.text) {
                self.terms.add(term, value, &[0.0, weight, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
            }
            weight *= 0.8;
        }
    }

    /// The inverse length of each view. The floor lets a view fade once all its texts are old.
    #[inline(always)]
    pub fn scales(&self, reading: &Reading) -> Views {
        let mut squares = [reading.floor; VIEWS];
        for (_, values) in &self.terms.entries {
            for view in 0..VIEWS {
                squares[view] += values[view] * values[view];
            }
        }
        squares.map(|square| square.sqrt().recip())
    }

    /// The dot product of each of its views with each of the other's.
    #[inline(always)]
    pub fn products(&self, other: &Profile) -> [Views; VIEWS] {
        let mut products = [[0.0; VIEWS]; VIEWS];
        for (term, theirs) in &other.terms.entries {
            if let Some(&index) = self.terms.indices.get(term) {
                for (row, &own) in products.iter_mut().zip(&self.terms.entries[index as usize].1) {
                    add(row, own, theirs);
                }
            }
        }
        products
    }
}
