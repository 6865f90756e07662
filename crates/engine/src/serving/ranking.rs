//! Each source's likeliest next destinations.

use anyhow::Result;
use cross_data::End;
use cross_eval::{CANDIDATES_AT_ONCE, Request};
use cross_graph::{NodeId, Time};
use cross_models::top_k;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::moment::Moment;
use crate::{
    candidates::CandidateGenerator,
    drafts::{Draft, DraftQuery, MessageIndex, NO_NODE},
    probability::{Levelled, probability_of, rivals, score_levelled},
};

/// The most destinations that are all ranked, without a short list.
pub const ALL_RANKED: usize = 1000;
/// The same for a run without a pre-ranker, whose short lists are whole pools.
const ALL_RANKED_WITHOUT_PRE_RANKER: usize = 20_000;
/// Such a run's pools are made as for at least this `top`.
const TOP_WITHOUT_PRE_RANKER: usize = 60;
/// The sources whose short lists are held at a time.
const SOURCES_AT_ONCE: usize = 128;
/// The nodes that a draft adds to a short list, beside a few for each of `top`.
const SUGGESTED: usize = 60;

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
    /// The message that the destinations are for. Only a run that [takes drafts](crate::Run::takes_drafts) reads one.
    pub draft: Option<Draft>,
}

impl Search {
    /// A search for the `top` best among all eligible destinations.
    pub fn top(top: usize) -> Search {
        Search { top, new_only: false, candidates: None, exhaustive: false, at: None, draft: None }
    }
}

/// One entry of a source's list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    /// The source.
    /// [`NO_NODE`] for a draft without one.
    pub source: NodeId,
    /// The predicted destination.
    pub destination: NodeId,
    /// Its rank in the list, from 1.
    pub rank: usize,
    /// Its logit.
    pub score: f32,
    /// That the source's next message, or the draft, goes there; `None` for a run without a calibration.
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
        probability: None,
        new: !has_met(destination),
        cold_start: is_cold(source) || is_cold(destination),
    })
}

/// Ranks in stages where there are many destinations: a pool, the pre-ranker's short list, and then the model. A
/// draft needs the `index` of messages.
pub(super) fn rank_at(
    moment: &Moment,
    sources: &[NodeId],
    search: &Search,
    index: Option<&MessageIndex>,
) -> Result<Ranking> {
    let Moment { run, prepared, catalogue, progress, .. } = moment;
    let past = moment.past();
    let pre_ranker = run.pre_ranker.as_deref();
    let all_ranked = if pre_ranker.is_some() { ALL_RANKED } else { ALL_RANKED_WITHOUT_PRE_RANKER };
    let is_large = catalogue.destinations() > all_ranked.max(search.top.saturating_mul(20));
    // Without a source, no model is asked and none makes a short list.
    let is_large =
        is_large && (catalogue.destinations() > ALL_RANKED_WITHOUT_PRE_RANKER || !sources.contains(&NO_NODE));
    let shortlisted = is_large && !search.exhaustive && search.candidates.is_none();
    let pool_top = if pre_ranker.is_some() { search.top } else { search.top.max(TOP_WITHOUT_PRE_RANKER) };
    let generator = shortlisted.then(|| {
        CandidateGenerator::new(past, prepared.inputs(), &run.metadata.facts, catalogue, pool_top)
            .sharing(run.config.model.evidence.then_some(&moment.nodes))
    });
    let listed = match &search.candidates {
        Some(candidates) => candidates.iter().copied().filter(|&node| past.exists(node)).collect(),
        None if shortlisted => Vec::new(),
        None => moment.eligible(End::Destination),
    };
    let has_met = |source, node| source != NO_NODE && past.has_met(source, node);
    let chosen: FxHashSet<NodeId> = search.draft.iter().flat_map(|draft| &draft.with).copied().collect();
    let ask = |&source: &NodeId| {
        let goes_to_itself = search.candidates.is_some() || has_met(source, source);
        let is_wanted = |node| {
            (node != source || goes_to_itself) && !(search.new_only && has_met(source, node)) && !chosen.contains(&node)
        };
        let mut candidates = match (&generator, pre_ranker) {
            (Some(_), _) if source == NO_NODE => Vec::new(),
            (Some(generator), Some(pre_ranker)) => {
                pre_ranker.shortlist(generator, generator.pool(source, is_wanted), search.top, search.new_only)?
            }
            (Some(generator), None) => generator.pool(source, is_wanted).nodes,
            (None, _) => listed.iter().copied().filter(|&node| is_wanted(node)).collect(),
        };
        let draft = search.draft.as_ref().zip(index);
        let query = draft.map(|(draft, index)| DraftQuery::new(index, past, &run.metadata.facts, source, draft));
        if let Some(query) = query.as_ref().filter(|_| shortlisted) {
            let keep = |node| catalogue.is_destination(node) && is_wanted(node);
            candidates.extend(query.suggestions(SUGGESTED + 4 * search.top, keep));
            candidates.extend(rivals(past, source).into_iter().filter(|&node| keep(node)));
            candidates.sort_unstable();
            candidates.dedup();
        }
        Ok((Request { source, time: moment.time, candidates }, query))
    };

    let mut scorer = moment.scorer()?;
    let mut predictions = Vec::new();
    progress.start("Ranking", sources.len() as u64);
    for sources in
        sources.chunks(if shortlisted { SOURCES_AT_ONCE } else { 1 + CANDIDATES_AT_ONCE / listed.len().max(1) })
    {
        let (requests, queries): (Vec<_>, Vec<_>) = sources.par_iter().map(ask).collect::<Result<_>>()?;
        let levelled = match run.calibration.is_some() || search.draft.is_some() {
            true => score_levelled(&mut scorer, &requests)?,
            false => scorer.score(&requests)?.into_iter().map(|scores| Levelled { scores, level: 0.0 }).collect(),
        };
        for ((&Request { source, ref candidates, .. }, query), model) in requests.iter().zip(queries).zip(levelled) {
            let level = model.level;
            let scores = match &query {
                Some(query) => run.head()?.logits(query.rows(candidates, &model))?,
                None => model.scores,
            };
            let probability = |score| match query {
                Some(_) => Some(probability_of(score)),
                None => run.calibration.as_ref().map(|calibration| calibration.probability(score, level)),
            };
            let scored = candidates.iter().copied().zip(scores);
            let is_cold = |node| node == NO_NODE || past.history(node).is_empty();
            let found = best(source, scored, search.top, |node| has_met(source, node), is_cold);
            predictions.extend(found.map(|found| Prediction { probability: probability(found.score), ..found }));
        }
        progress.advance(sources.len() as u64);
    }
    Ok(Ranking {
        predictions,
        destinations: if shortlisted { catalogue.destinations() } else { listed.len() },
        shortlisted,
    })
}
