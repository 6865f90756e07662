//! The nodes whose vectors are nearest to one node's, with what they share.

use anyhow::Result;
use cross_common::{invalid_argument, quote};
use cross_graph::{
    NodeId, Past,
    lexical::{Term, is_common, term, words},
};
use cross_nn::simd::dot;
use cross_ranker::node_name;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Corpus, Hits, Lookup, Profiles, behaviour};

/// The shared partners, and the shared words, that are named.
const NAMED_PARTNERS: usize = 2;
const NAMED_WORDS: usize = 4;
/// A shared word is named if it adds this much to the cosine of the two nodes' words.
const NOTABLE: f32 = 0.004;

/// The nodes most like `node`. Where sources and destinations are different things, they are of its own kind.
pub fn similar(corpus: Corpus, profiles: &Profiles, node: NodeId, lookup: &Lookup) -> Result<Hits> {
    let own = profiles.row(node).ok_or_else(|| {
        invalid_argument!("{} has no text and no event before that time to compare", quote(corpus.dataset.id(node)))
    })?;
    let roles = &profiles.roles;
    let is_wanted = |other| match (lookup.among, corpus.end(roles, node)) {
        (Some(end), _) => corpus.is_among(roles, other, end),
        (None, Some(end)) => corpus.end(roles, other).is_none_or(|theirs| theirs == end),
        (None, None) => true,
    };
    let rows = profiles.vectors.nodes.par_iter().zip(profiles.vectors.values.par_chunks(own.len()));
    let scored =
        rows.filter(|&(&other, _)| other != node && is_wanted(other)).map(|(&other, row)| (other, dot(own, row)));

    let partners = partners(corpus.past, node);
    let terms = profiles.terms(corpus, node);
    let why = |other| {
        let shared = [shared_partners(corpus, &partners, other), shared_words(corpus, profiles, &terms, other)];
        let shared: Vec<String> = shared.into_iter().flatten().collect();
        if shared.is_empty() { likeness(own, profiles.row(other).unwrap_or(own)).to_owned() } else { shared.join("; ") }
    };
    Ok(Hits::best(corpus.past, scored.collect(), lookup.top, why))
}

fn partners(past: Past, node: NodeId) -> FxHashSet<NodeId> {
    past.history(node).iter().map(|link| link.partner()).collect()
}

/// How many partners two nodes share, with the least busy of them, which say the most.
fn shared_partners(corpus: Corpus, ours: &FxHashSet<NodeId>, other: NodeId) -> Option<String> {
    let past = corpus.past;
    let theirs = partners(past, other);
    let mut shared: Vec<NodeId> = theirs.intersection(ours).copied().collect();
    shared.sort_unstable_by_key(|&node| (past.history(node).len(), past.name(node)));
    let names = Vec::from_iter(shared.iter().take(NAMED_PARTNERS).map(|&node| node_name(corpus.dataset, past, node)));
    let such_as = if shared.len() > NAMED_PARTNERS { ", such as" } else { ":" };
    (!shared.is_empty())
        .then(|| format!("shares {} of its {} partners{such_as} {}", shared.len(), theirs.len(), names.join(" and ")))
}

/// The words that add the most to two nodes' likeness.
fn shared_words(corpus: Corpus, profiles: &Profiles, ours: &FxHashMap<Term, f32>, other: NodeId) -> Option<String> {
    let theirs = profiles.terms(corpus, other);
    let length = |terms: &FxHashMap<Term, f32>| terms.values().map(|weight| weight * weight).sum::<f32>().sqrt();
    let scale = (length(ours) * length(&theirs)).recip();
    let products = theirs.iter().filter_map(|(&term, weight)| Some((term, scale * weight * ours.get(&term)?)));
    let mut shared: Vec<(Term, f32)> = products.filter(|&(_, product)| product >= NOTABLE).collect();
    shared.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    let spell = |&(wanted, _): &(Term, f32)| {
        profiles.texts(corpus, other).flat_map(|(text, _)| words(text)).find(|word| term(word) == wanted)
    };
    let spelled: Vec<&str> =
        shared.iter().filter_map(spell).filter(|word| !is_common(word)).take(NAMED_WORDS).collect();
    (!spelled.is_empty()).then(|| format!("shared words: {}", spelled.join(", ")))
}

/// Which part of two vectors adds the most to their cosine, for nodes with nothing to name.
fn likeness(ours: &[f32], theirs: &[f32]) -> &'static str {
    let texts = ours.len() - behaviour::WIDTH;
    match [dot(&ours[..texts], &theirs[..texts]), dot(&ours[texts..], &theirs[texts..])] {
        [text, events] if text + events < 0.1 => "little in common",
        [text, events] if text > events => "texts alike in meaning",
        _ => "alike partners",
    }
}
