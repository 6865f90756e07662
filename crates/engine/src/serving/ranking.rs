//! Each source's likeliest next destinations.

use anyhow::Result;
use cross_common::ensure_argument;
use cross_data::End;
use cross_eval::CANDIDATES_AT_ONCE;
use cross_graph::{NodeId, Time};
use cross_ranker::{Candidates, MessageIndex, Query, top_k};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::snapshot::Snapshot;

/// The sources whose short lists are held at a time.
const SOURCES_AT_ONCE: usize = 128;

/// The options of [`Engine::rank`](crate::Engine::rank).
#[derive(Clone, Debug)]
pub struct RankOptions {
    /// The number of destinations for each source.
    pub top: usize,
    /// Leave out the destinations that the source has gone to before.
    pub new_only: bool,
    /// Rank these, and not every eligible destination.
    pub candidates: Option<Vec<NodeId>>,
    /// Never use a short list.
    pub exhaustive: bool,
    /// The time to ask about, in place of the engine's.
    pub at: Option<Time>,
    /// The text of the message that the destinations are for, laid out as the dataset's are. It is never stored.
    pub text: Option<String>,
    /// The message's destinations that are chosen already, which are not ranked again.
    pub with: Vec<NodeId>,
}

impl RankOptions {
    /// The options for the `top` best among all eligible destinations.
    pub fn top(top: usize) -> RankOptions {
        RankOptions {
            top,
            new_only: false,
            candidates: None,
            exhaustive: false,
            at: None,
            text: None,
            with: Vec::new(),
        }
    }

    /// Whether they describe a message. Only a run that [takes drafts](crate::Run::takes_drafts) reads one.
    pub fn is_draft(&self) -> bool {
        self.text.is_some() || !self.with.is_empty()
    }
}

/// One entry of a source's list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    /// The source; `None` for a draft without one.
    pub source: Option<NodeId>,
    /// The predicted destination.
    pub destination: NodeId,
    /// Its rank in the list, from 1.
    pub rank: usize,
    /// Its logit.
    pub score: f32,
    /// The probability that the source's next message, or the draft, goes there; `None` for a run without a calibration.
    pub probability: Option<f32>,
    /// Whether the source has never gone there.
    pub new: bool,
    /// Whether one of the two has had no event, so that the score rests on texts and popularity.
    pub cold_start: bool,
}

/// The lists of some sources.
#[derive(Clone, Debug)]
pub struct Ranking {
    /// The entries by source, in the order asked, and then by rank.
    pub predictions: Vec<Prediction>,
    /// The number of destinations that they were chosen from.
    pub destinations: usize,
    /// Whether each source's entries were found on a short list, which may miss some.
    pub shortlisted: bool,
}

/// The `top` best of a source's scored candidates. `has_met` and `is_cold` describe them.
pub(super) fn best(
    source: Option<NodeId>,
    scored: impl Iterator<Item = (NodeId, f32)>,
    top: usize,
    has_met: impl Fn(NodeId) -> bool,
    is_cold: impl Fn(NodeId) -> bool,
) -> impl Iterator<Item = Prediction> {
    top_k(scored, top).into_iter().zip(1..).map(move |((destination, score), rank)| Prediction {
        source,
        destination,
        rank,
        score,
        probability: None,
        new: !has_met(destination),
        cold_start: source.is_none_or(&is_cold) || is_cold(destination),
    })
}

/// Ranks each source's destinations, or a draft's if there is no source. A draft needs the `index` of messages.
pub(super) fn rank_at(
    snapshot: &Snapshot,
    sources: &[NodeId],
    options: &RankOptions,
    index: Option<&MessageIndex>,
) -> Result<Ranking> {
    let RankOptions { top, new_only, .. } = *options;
    let is_empty = options.with.is_empty() && options.text.as_ref().is_some_and(|text| text.trim().is_empty());
    ensure_argument!(!is_empty, "the draft is empty: give it a text, or a destination that is chosen already");
    let (past, ranker) = (snapshot.past(), snapshot.ranker(index));
    let shortlisted =
        ranker.needs_short_list(top, !sources.is_empty()) && !options.exhaustive && options.candidates.is_none();
    let listed = match &options.candidates {
        Some(candidates) => candidates.iter().copied().filter(|&node| past.exists(node)).collect(),
        None if shortlisted => Vec::new(),
        None => snapshot.eligible(End::Destination),
    };
    let chosen = FxHashSet::from_iter(options.with.iter().copied());
    let query = |source| Query { past, source, text: options.text.as_deref(), chosen: options.with.clone() };
    let ask = |&source: &Option<NodeId>| {
        let query = query(source);
        let goes_to_itself = options.candidates.is_some() || source.is_some_and(|source| query.has_met(source));
        let is_wanted = |node| {
            (Some(node) != source || goes_to_itself) && !(new_only && query.has_met(node)) && !chosen.contains(&node)
        };
        match shortlisted {
            true => ranker.retrieve(query.clone(), top, new_only, is_wanted),
            false => {
                Ok(Candidates::new(query.clone(), listed.iter().copied().filter(|&node| is_wanted(node)).collect()))
            }
        }
    };

    let left_out = (sources.is_empty() && options.is_draft()).then_some(None);
    let sources = Vec::from_iter(sources.iter().copied().map(Some).chain(left_out));
    let mut scorer = snapshot.scorer()?;
    let mut predictions = Vec::new();
    snapshot.progress.start("Ranking", sources.len() as u64);
    for sources in
        sources.chunks(if shortlisted { SOURCES_AT_ONCE } else { 1 + CANDIDATES_AT_ONCE / listed.len().max(1) })
    {
        let lists = sources.par_iter().map(ask).collect::<Result<_>>()?;
        for (&source, rated) in sources.iter().zip(ranker.rate(&mut scorer, lists)?) {
            let (query, scored) = (query(source), rated.nodes.iter().copied().zip(rated.scores.iter().copied()));
            let found = best(source, scored, top, |node| query.has_met(node), |node| past.history(node).is_empty());
            predictions.extend(found.map(|found| Prediction { probability: rated.probability(found.score), ..found }));
        }
        snapshot.progress.advance(sources.len() as u64);
    }
    let destinations = if shortlisted { snapshot.catalogue.destinations() } else { listed.len() };
    Ok(Ranking { predictions, destinations, shortlisted })
}
