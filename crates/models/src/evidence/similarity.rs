//! How alike the texts around the source and the candidate are.

use cross_graph::{NO_TEXT, NodeId, Past, TextId};
use cross_nn::simd::{dot, vectorised};

use crate::{Facts, TextKind, TextVectors, reasons::Kind};

/// The latest events that make the source's profile, and a candidate's.
const SOURCE_WINDOW: usize = 64;
const WINDOW: usize = 16;

/// The views of a node: its own text, its partners' texts, its events' texts, its last summary, and, for the source
/// only, the last two of those over its very latest events.
const OWN: usize = 0;
const PARTNERS: usize = 1;
const EVENTS: usize = 2;
const SUMMARY: usize = 3;
const LATEST_PARTNERS: usize = 4;
const LATEST_EVENTS: usize = 5;
const LATEST: usize = 3;

/// (view of the source, view of the candidate).
const COMPARED: [(usize, usize); 14] = [
    (OWN, OWN),
    (OWN, PARTNERS),
    (PARTNERS, OWN),
    (PARTNERS, PARTNERS),
    (EVENTS, OWN),
    (EVENTS, EVENTS),
    (LATEST_PARTNERS, OWN),
    (LATEST_PARTNERS, PARTNERS),
    (LATEST_EVENTS, OWN),
    (LATEST_EVENTS, EVENTS),
    (OWN, SUMMARY),
    (EVENTS, SUMMARY),
    (SUMMARY, OWN),
    (SUMMARY, SUMMARY),
];

pub const FEATURES: usize = COMPARED.len();
pub const KINDS: &[Kind] = &[("similar texts", FEATURES - 4), ("similar summaries", 4)];

pub struct Similarity<'a> {
    reader: Reader<'a>,
    source: [Vec<f32>; 6],
    candidate: [Vec<f32>; 4],
}

struct Reader<'a> {
    past: Past<'a>,
    vectors: &'a dyn TextVectors,
    facts: &'a Facts,
}

impl Reader<'_> {
    /// Makes `profile` the unit vector along a weighted sum of texts, the latest first; zero if there are none.
    #[inline(always)]
    fn profile(&self, profile: &mut [f32], kind: TextKind, texts: impl Iterator<Item = TextId>) {
        profile.fill(0.0);
        for (rank, text) in texts.enumerate() {
            if text != NO_TEXT {
                self.facts.centre(kind).add_to(
                    profile,
                    1.0 / (1.0 + 0.1 * rank as f32),
                    self.vectors.vector(kind, text),
                );
            }
        }
        // The floor leaves near zero a profile that is only rounding error, as when all texts are the same.
        let scale = (dot(profile, profile) + 1e-2).sqrt().recip();
        for value in profile {
            *value *= scale;
        }
    }

    #[inline(always)]
    fn neighbourhood(&self, node: NodeId, window: usize, profiles: &mut [Vec<f32>]) {
        let links = self.past.recent(node, window).iter().rev();
        self.profile(
            &mut profiles[0],
            TextKind::Node,
            links.clone().map(|link| self.past.node_text_id(link.partner())),
        );
        self.profile(&mut profiles[1], TextKind::Event, links.map(|&link| self.past.event(link).text));
    }

    #[inline(always)]
    fn views(&self, node: NodeId, window: usize, views: &mut [Vec<f32>]) {
        self.profile(&mut views[OWN], TextKind::Node, [self.past.node_text_id(node)].into_iter());
        self.neighbourhood(node, window, &mut views[PARTNERS..]);
        let summary = self.past.chain(node).last().map(|summary| summary.text);
        self.profile(&mut views[SUMMARY], TextKind::Summary, summary.into_iter());
    }
}

impl<'a> Similarity<'a> {
    pub fn to(past: Past<'a>, source: NodeId, vectors: &'a dyn TextVectors, facts: &'a Facts) -> Similarity<'a> {
        let (reader, zeros) = (Reader { past, vectors, facts }, |_| vec![0.0; facts.text_width()]);
        let mut views: [Vec<f32>; 6] = std::array::from_fn(zeros);
        if facts.text_width() > 0 {
            vectorised(
                #[inline(always)]
                || {
                    reader.views(source, SOURCE_WINDOW, &mut views);
                    reader.neighbourhood(source, LATEST, &mut views[LATEST_PARTNERS..]);
                },
            );
        }
        Similarity { reader, source: views, candidate: std::array::from_fn(zeros) }
    }

    #[inline(always)]
    pub fn describe(&mut self, candidate: NodeId, out: &mut Vec<f32>) {
        if self.reader.facts.text_width() > 0 {
            self.reader.views(candidate, WINDOW, &mut self.candidate);
        }
        for (of_source, of_candidate) in COMPARED {
            out.push(4.0 * dot(&self.source[of_source], &self.candidate[of_candidate]));
        }
    }
}
