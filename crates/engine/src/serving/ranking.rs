//! Each source's likeliest next destinations.

use anyhow::Result;
use cross_data::End;
use cross_eval::{CANDIDATES_AT_ONCE, Request};
use cross_graph::{NodeId, Time};
use cross_models::top_k;
use rayon::prelude::*;

use super::moment::Moment;
use crate::candidates::CandidateGenerator;

/// The most destinations that are all ranked, without a short list.
pub const ALL_RANKED: usize = 1000;
/// The same for a run without a pre-ranker, whose short lists are whole pools.
const ALL_RANKED_WITHOUT_PRE_RANKER: usize = 20_000;
/// Such a run's pools are made as for at least this `top`.
const TOP_WITHOUT_PRE_RANKER: usize = 60;
/// The sources whose short lists are held at a time.
const SOURCES_AT_ONCE: usize = 128;

/// The options of [`Engine::rank`](crate::Engine::rank).
#[derive(Clone, Debug)]
pub struct Search {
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
}

impl Search {
    /// A search for the `top` best among all eligible destinations.
    pub fn top(top: usize) -> Search {
        Search { top, new_only: false, candidates: None, exhaustive: false, at: None }
    }
}

/// One entry of a source's list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    /// The source.
    pub source: NodeId,
    /// The predicted destination.
    pub destination: NodeId,
    /// Its rank in the list, from 1.
    pub rank: usize,
    /// Its logit.
    pub score: f32,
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
    /// Whether each source's were found on a short list, which may miss some.
    pub shortlisted: bool,
}

/// The `top` best of a source's scored candidates. `has_met` and `is_cold` describe them.
pub(super) fn best(
    source: NodeId,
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
        new: !has_met(destination),
        cold_start: is_cold(source) || is_cold(destination),
    })
}

/// Ranks in stages where there are many destinations: a pool, the pre-ranker's short list, and then the model.
pub(super) fn rank_at(moment: &Moment, sources: &[NodeId], search: &Search) -> Result<Ranking> {
    let Moment { run, prepared, catalogue, progress, .. } = moment;
    let past = moment.past();
    let pre_ranker = run.pre_ranker.as_deref();
    let all_ranked = if pre_ranker.is_some() { ALL_RANKED } else { ALL_RANKED_WITHOUT_PRE_RANKER };
    let is_large = catalogue.destinations() > all_ranked.max(search.top.saturating_mul(20));
    let shortlisted = is_large && !search.exhaustive && search.candidates.is_none();
    let pool_top = if pre_ranker.is_some() { search.top } else { search.top.max(TOP_WITHOUT_PRE_RANKER) };
    let generator =
        shortlisted.then(|| CandidateGenerator::new(past, prepared.inputs(), &run.metadata.facts, catalogue, pool_top));
    let listed = match &search.candidates {
        Some(candidates) => candidates.iter().copied().filter(|&node| past.exists(node)).collect(),
        None if shortlisted => Vec::new(),
        None => moment.eligible(End::Destination),
    };
    let request = |&source: &NodeId| {
        let goes_to_itself = search.candidates.is_some() || past.has_met(source, source);
        let is_wanted = |node| (node != source || goes_to_itself) && !(search.new_only && past.has_met(source, node));
        let candidates = match (generator.as_ref().map(|generator| generator.pool(source, is_wanted)), pre_ranker) {
            (Some(pool), Some(pre_ranker)) => pre_ranker.shortlist(pool, search.top)?,
            (Some(pool), None) => pool.nodes,
            (None, _) => listed.iter().copied().filter(|&node| is_wanted(node)).collect(),
        };
        Ok(Request { source, time: moment.time, candidates })
    };

    let mut scorer = moment.scorer()?;
    let mut predictions = Vec::new();
    progress.start("Ranking", sources.len() as u64);
    for sources in
        sources.chunks(if shortlisted { SOURCES_AT_ONCE } else { 1 + CANDIDATES_AT_ONCE / listed.len().max(1) })
    {
        let requests: Vec<Request> = sources.par_iter().map(request).collect::<Result<_>>()?;
        for (&Request { source, ref candidates, .. }, scores) in requests.iter().zip(scorer.score(&requests)?) {
            let scored = candidates.iter().copied().zip(scores);
            predictions.extend(best(
                source,
                scored,
                search.top,
                |node| past.has_met(source, node),
                |node| past.history(node).is_empty(),
            ));
        }
        progress.advance(sources.len() as u64);
    }
    Ok(Ranking {
        predictions,
        destinations: if shortlisted { catalogue.destinations() } else { listed.len() },
        shortlisted,
    })
}
