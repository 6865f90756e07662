//! The words that a candidate's own text shares with the texts around the source. It needs no text encoder.

use cross_graph::{
    NodeId, Past,
    lexical::{Idf, Term, is_common, term, words},
};
use cross_models::{Distinct, Tally, TextVectors, amount};
use cross_nn::simd::vectorised;
use rustc_hash::FxHashSet;

use super::chain_words::{Profile, Reading, VIEWS, own_terms};
use crate::{Explained, FeatureGroup, Features, Kind, Role, Rows, Support};

/// The latest events that make the source's profile.
const EVENTS: usize = 32;
/// A candidate's text is compared one by one with those of this many of the source's latest partners.
const NEAREST: usize = 8;
/// The latest events of a node whose texts an explanation reads, and the shared words that it names.
const EXPLAINED_EVENTS: usize = 16;
const NAMED: usize = 5;
/// The least IDF of a word that is named, which about one text in 30 has.
const RARE: f32 = 3.4;

pub static GROUP: FeatureGroup = FeatureGroup {
    name: "words",
    role: Role::Evidence,
    shared: 0,
    kinds: &[Kind { name: "words of the destination's text", columns: VIEWS + 4, support }],
    rule: &[],
    prepare: |query, context| {
        let (past, source, vectors) = (query.past, query.source?, context.inputs.vectors);
        let mut profile = Profile::default();
        profile.read(&Reading::of_events(context.facts), vectors, past, source, EVENTS);
        let (partners, _) = Distinct::of(past.recent(source, EVENTS).iter().rev().map(|link| link.partner()));
        let mut nearest = Tally::<Term, [f32; NEAREST]>::with_capacity(16 * NEAREST);
        for (rank, &partner) in partners.iter().take(NEAREST).enumerate() {
            let terms = own_terms(past, partner, vectors);
            let mut weights = nearest.reserve(terms.len());
            terms.iter().for_each(|&(term, weight)| weights.at(term)[rank] = weight);
        }
        Some(Box::new(Words { past, vectors, scales: profile.scales(), profile, nearest }))
    },
};

struct Words<'a> {
    past: Past<'a>,
    vectors: &'a dyn TextVectors,
    profile: Profile<'a>,
    /// The inverse length of each view of the profile.
    scales: [f32; VIEWS],
    /// Each term's weight in the texts of the latest partners, the latest first.
    nearest: Tally<Term, [f32; NEAREST]>,
}

impl Features for Words<'_> {
    fn describe(&mut self, candidates: &[NodeId], rows: Rows) {
        vectorised(
            #[inline(always)]
            || {
                for (&candidate, mut row) in candidates.iter().zip(rows) {
                    let (mut views, mut partners) = ([0.0; VIEWS], [0f32; NEAREST]);
                    for &(term, weight) in own_terms(self.past, candidate, self.vectors) {
                        views.iter_mut().zip(self.profile.weights(term)).for_each(|(sum, own)| *sum += weight * own);
                        partners.iter_mut().zip(self.nearest.get(term)).for_each(|(sum, own)| *sum += weight * own);
                    }
                    row.write(std::array::from_fn::<_, VIEWS, _>(|view| {
                        4.0 * (views[view] * self.scales[view]).sqrt()
                    }));
                    row.write(
                        [1, 3, NEAREST].map(|among| 3.0 * partners[..among].iter().copied().fold(0.0, f32::max).sqrt()),
                    );
                    row.write([amount(10.0 * partners.iter().map(|cosine| cosine * cosine).sum::<f32>())]);
                }
            },
        )
    }
}

fn support(pair: &Explained) -> Support {
    let own = Some(pair.past.node_text(pair.destination)).filter(|text| !text.is_empty());
    let shared = shared_words(pair, own.into_iter());
    shared.map(|shared| format!("its words {shared} are around the source too")).unwrap_or_default().into()
}

/// The texts of a node, of its latest events and of their partners, apart from those of its events with `other`.
pub(super) fn texts_around<'a>(past: Past<'a>, node: NodeId, other: NodeId) -> impl Iterator<Item = &'a str> {
    let links = past.recent(node, EXPLAINED_EVENTS).iter().filter(move |link| link.partner() != other);
    links.flat_map(move |&link| [past.event_text(link), past.node_text(link.partner())]).chain([past.node_text(node)])
}

/// The rarest words of some texts that are also around the pair's source, as a list.
pub(super) fn shared_words<'a>(pair: &Explained<'a>, texts: impl Iterator<Item = &'a str>) -> Option<String> {
    let (past, events) = (pair.past, pair.past.events());
    let mut theirs: FxHashSet<Term> = texts.flat_map(words).map(term).collect();
    let ours = texts_around(past, pair.source, pair.destination).flat_map(words);
    let mut shared =
        Vec::from_iter(ours.filter(|word| word.len() > 2 && !is_common(word) && theirs.remove(&term(word))));
    if shared.is_empty() {
        return None;
    }
    let background = events.iter().step_by(1 + events.len() / 2_000);
    let idf = Idf::learn(
        background
            .flat_map(|event| [past.text(event), past.node_text(event.source), past.node_text(event.destination)]),
    );
    shared.sort_by(|a, b| idf.weight(term(b)).total_cmp(&idf.weight(term(a))));
    shared.retain(|word| idf.weight(term(word)) >= RARE);
    shared.truncate(NAMED);
    (!shared.is_empty()).then(|| shared.join(", "))
}
