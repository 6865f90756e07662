//! The cosines between the dense vectors of the texts around a source and a candidate.

use cross_graph::{NO_TEXT, NodeId, Past, TextId, prefetch};
use cross_models::{Distinct, Facets, Facts, NodeCache, NodeFacet, TextKind, TextVectors, amount};
use cross_nn::simd::{dot_i16, vectorised};

use super::words::{shared_words, texts_around};
use crate::{Context, Explained, FeatureGroup, Features, Kind, Query, Role, Rows, Support};

/// The latest events that make the source's profile, and a candidate's.
const SOURCE_WINDOW: usize = 64;
const WINDOW: usize = 16;
/// A candidate's text is compared one by one with those of this many of the source's latest partners.
const NEAREST: usize = 12;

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

const FEATURES: usize = COMPARED.len() + 4;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "dense",
    role: Role::Evidence,
    shared: 0,
    kinds: &[Kind { name: "similar texts", columns: FEATURES - 4, support }, Kind::new("similar summaries", 4)],
    rule: &[],
    prepare: |query, context| Similarity::prepare(query, context, true),
};

/// The dense cosines for the comparison of two chains, which reads events only if the chains have a live token.
pub static OF_CHAINS: FeatureGroup = FeatureGroup {
    name: "chain-vectors",
    role: Role::Comparison,
    prepare: |query, context| Similarity::prepare(query, context, context.config.live_token),
    ..GROUP
};

/// Whether a feature reads events or partners, and not only the two nodes' own texts and summaries.
fn reads_events(feature: usize) -> bool {
    let is_written = |view| view == OWN || view == SUMMARY;
    feature.checked_sub(4).is_none_or(|index| !is_written(COMPARED[index].0) || !is_written(COMPARED[index].1))
}

/// A source's views, ready to be compared with those of its candidates.
struct Similarity<'a> {
    cache: Option<&'a NodeCache>,
    reads_events: bool,
    reader: Reader<'a>,
    source: [Profile; 6],
    /// The own texts of the source's latest distinct partners.
    partners: Vec<Profile>,
}

/// A candidate's views.
#[derive(Default)]
struct Views([Profile; 4]);

impl Views {
    /// Starts reading them from memory, which takes longer than comparing them does.
    #[inline(always)]
    fn prefetch(&self) {
        for profile in &self.0 {
            prefetch(&profile.values);
        }
    }
}

impl NodeFacet for Views {
    const IS_LASTING: bool = true;

    fn bytes(&self) -> usize {
        self.0.iter().map(|profile| size_of::<Profile>() + size_of_val(&profile.values[..])).sum()
    }
}

/// Half the difference between a mean of texts and the centre of their kind. In 16 bits, sums and products are several
/// times faster than in floats, and halving leaves them room.
#[derive(Default)]
struct Profile {
    values: Vec<i16>,
    /// The inverse of its length; 0 if it holds no text.
    scale: f32,
}

impl Profile {
    /// The cosine, on the scale of the other features.
    #[inline(always)]
    fn cosine(&self, other: &Profile) -> f32 {
        let scale = self.scale * other.scale;
        if scale == 0.0 { 0.0 } else { 4.0 * scale * dot_i16(&self.values, &other.values) }
    }
}

struct Reader<'a> {
    past: Past<'a>,
    vectors: &'a dyn TextVectors,
    facts: &'a Facts,
    /// Room for the texts of one profile, with their weights.
    texts: Vec<(TextId, f32)>,
}

impl Reader<'_> {
    /// The texts come latest first, and later ones weigh more.
    #[inline(always)]
    fn profile(&mut self, profile: &mut Profile, kind: TextKind, texts: impl Iterator<Item = TextId>) {
        self.texts.clear();
        for (rank, text) in texts.enumerate().filter(|&(_, text)| text != NO_TEXT) {
            let weight = 1.0 / (1.0 + 0.1 * rank as f32);
            match self.texts.last_mut() {
                Some((last, sum)) if *last == text => *sum += weight,
                _ => self.texts.push((text, weight)),
            }
        }
        profile.scale = 0.0;
        if self.texts.is_empty() {
            return;
        }
        // The vectors lie all over a table that is larger than the cache.
        for &(text, _) in &self.texts[1..] {
            prefetch(self.vectors.vector(kind, text));
        }
        // Each term is rounded down, by a half on average.
        let (centre, rounding) = (self.facts.centre(kind), self.texts.len() as i16 / 2);
        profile.values.resize(centre.mean.len(), 0);
        for (value, mean) in profile.values.iter_mut().zip(&centre.mean) {
            *value = rounding - (mean >> 1);
        }
        let total: f32 = self.texts.iter().map(|(_, weight)| weight).sum();
        for &(text, weight) in &self.texts {
            let weight = (weight / total * f32::from(i16::MAX)) as i16;
            for (sum, &value) in profile.values.iter_mut().zip(self.vectors.vector(kind, text)) {
                *sum = sum.wrapping_add(((i32::from(value) * i32::from(weight)) >> 16) as i16);
            }
        }
        // The floor leaves near zero a profile that is only rounding error, as when all texts are the same.
        let floor = centre.mean.len() as f32 * (0.05 / centre.scale).powi(2);
        profile.scale = (dot_i16(&profile.values, &profile.values) + floor).sqrt().recip();
    }

    #[inline(always)]
    fn own(&mut self, node: NodeId, profile: &mut Profile) {
        self.profile(profile, TextKind::Node, [self.past.node_input(node)].into_iter());
    }

    #[inline(always)]
    fn neighbourhood(&mut self, node: NodeId, window: usize, profiles: &mut [Profile]) {
        let (past, links) = (self.past, self.past.recent(node, window).iter().rev());
        self.profile(&mut profiles[0], TextKind::Node, links.clone().map(|link| past.node_input(link.partner())));
        self.profile(&mut profiles[1], TextKind::Event, links.map(|&link| past.event(link).text));
    }

    #[inline(always)]
    fn views(&mut self, node: NodeId, window: usize, views: &mut [Profile]) {
        self.own(node, &mut views[OWN]);
        self.neighbourhood(node, window, &mut views[PARTNERS..]);
        let summary = self.past.chain(node).last().map(|summary| summary.text);
        self.profile(&mut views[SUMMARY], TextKind::Summary, summary.into_iter());
    }
}

impl Features for Similarity<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        let mut known = Facets::of(self.cache, candidates);
        vectorised(
            #[inline(always)]
            || {
                for (&candidate, mut row) in candidates.iter().zip(rows) {
                    let views = known.next(candidate, || self.views_of(candidate));
                    known.peek().inspect(|next| next.prefetch());
                    let mut features = self.features(&views);
                    if !self.reads_events {
                        (0..FEATURES).filter(|&index| reads_events(index)).for_each(|index| features[index] = 0.0);
                    }
                    row.write(features);
                }
            },
        )
    }
}

impl<'a> Similarity<'a> {
    fn prepare(query: &Query<'a>, context: Context<'a>, reads_events: bool) -> Option<Box<dyn Features + 'a>> {
        let (past, source) = (query.past, query.source.filter(|_| context.facts.text_width() > 0)?);
        let mut reader = Reader { past, vectors: context.inputs.vectors, facts: context.facts, texts: Vec::new() };
        let (mut views, mut partners) = (<[Profile; 6]>::default(), Vec::new());
        let (nodes, _) = Distinct::of(past.recent(source, SOURCE_WINDOW).iter().rev().map(|link| link.partner()));
        partners.resize_with(nodes.len().min(NEAREST), Profile::default);
        vectorised(
            #[inline(always)]
            || {
                reader.views(source, SOURCE_WINDOW, &mut views);
                reader.neighbourhood(source, LATEST, &mut views[LATEST_PARTNERS..]);
                for (profile, node) in partners.iter_mut().zip(nodes) {
                    reader.own(node, profile);
                }
            },
        );
        Some(Box::new(Similarity { cache: context.cache, reads_events, reader, source: views, partners }))
    }

    fn views_of(&mut self, candidate: NodeId) -> Views {
        let mut views = Views::default();
        vectorised(
            #[inline(always)]
            || self.reader.views(candidate, WINDOW, &mut views.0),
        );
        views
    }

    #[inline(always)]
    fn features(&self, Views(candidate): &Views) -> [f32; FEATURES] {
        let mut features = [0.0; FEATURES];
        let mut cubes = 0.0;
        for (rank, partner) in self.partners.iter().enumerate() {
            let cosine = partner.cosine(&candidate[OWN]).max(0.0);
            for (best, among) in features.iter_mut().zip([1, LATEST, NEAREST]) {
                *best = if rank < among { cosine.max(*best) } else { *best };
            }
            cubes += 0.5 * cosine.powi(3);
        }
        features[3] = amount(cubes);
        for (feature, &(of_source, of_candidate)) in features[4..].iter_mut().zip(&COMPARED) {
            *feature = self.source[of_source].cosine(&candidate[of_candidate]);
        }
        features
    }
}

fn support(pair: &Explained) -> Support {
    let shared = shared_words(pair, texts_around(pair.past, pair.destination, pair.source));
    shared.map(|shared| format!("around both are the words {shared}")).unwrap_or_default().into()
}
