//! Each source's likeliest next destinations.

use anyhow::Result;
use cross_common::ensure_argument;
use cross_data::End;
use cross_eval::CANDIDATES_AT_ONCE;
use cross_graph::{EventType, NEWCOMER, NodeId, Past, Time};
use cross_ranker::{Candidates, Query, Ranker, is_listable, top_by_name};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{conditions::Condition, snapshot::Snapshot};

/// The sources whose short lists are held at a time.
const SOURCES_AT_ONCE: usize = 128;

/// The options of [`Engine::rank`](crate::Engine::rank) and [`Engine::rank_for`](crate::Engine::rank_for).
#[derive(Clone, Debug)]
pub struct RankOptions {
    /// The length of each list.
    pub top: usize,
    /// Leave out the pairs in which the source has gone to the destination before, in an event of the type if there is one.
    pub new_only: bool,
    /// Rank these, and not every eligible node.
    pub candidates: Option<Vec<NodeId>>,
    /// Never use a short list.
    pub exhaustive: bool,
    /// The time to ask about, in place of the engine's.
    pub at: Option<Time>,
    /// The text of the message that the destinations are for, laid out as the dataset's are. It is never stored.
    pub text: Option<String>,
    /// The destinations that the basket, session or message has already, which are not ranked again.
    pub with: Vec<NodeId>,
    /// The type of the event that is asked about.
    pub event_type: Option<EventType>,
    /// What the columns of every listed node must pass.
    pub conditions: Vec<Condition>,
    /// The nodes that no list may hold.
    pub excluded: Vec<NodeId>,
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
            event_type: None,
            conditions: Vec::new(),
            excluded: Vec::new(),
        }
    }

    /// Whether they give a text or chosen destinations. Only a run that [takes drafts](crate::Run::takes_drafts) reads a text.
    pub fn is_draft(&self) -> bool {
        self.text.is_some() || !self.with.is_empty()
    }

    /// Whether a node passes the conditions, and is neither excluded nor chosen already.
    pub(super) fn filter<'a>(&'a self, past: Past<'a>) -> impl Fn(NodeId) -> bool + Sync + 'a {
        let left_out = FxHashSet::from_iter(self.excluded.iter().chain(&self.with).copied());
        let tests = Vec::from_iter(self.conditions.iter().map(|condition| condition.test(past)));
        move |node| !left_out.contains(&node) && tests.iter().all(|passes| passes(node))
    }

    /// Whether a list may hold this pair of a source and a destination. A named candidate may be the list's own node.
    pub(super) fn admits(&self, past: Past, pair: [NodeId; 2]) -> bool {
        let is_named_loop = pair[0] == pair[1] && self.candidates.is_some() && !past.has_met(pair[0], pair[0]);
        is_named_loop || is_listable(past, pair, self.new_only, self.event_type)
    }

    pub(super) fn may_shortlist(&self) -> bool {
        !self.exhaustive && self.candidates.is_none()
    }

    /// The nodes that are ranked at this end if there is no short list.
    pub(super) fn listed(&self, snapshot: &Snapshot, end: End) -> Vec<NodeId> {
        let (past, passes) = (snapshot.past(), self.filter(snapshot.past()));
        let mut nodes = self.candidates.clone().unwrap_or_else(|| snapshot.eligible(end));
        nodes.retain(|&node| past.exists(node) && passes(node));
        nodes
    }
}

/// One entry of a list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    /// The source; `None` for a draft without one, and for the [`NEWCOMER`].
    pub source: Option<NodeId>,
    /// The destination, which is the [`NEWCOMER`] in the list that was asked for it.
    pub destination: NodeId,
    /// Its rank in the list, from 1.
    pub rank: usize,
    /// Its logit.
    pub score: f32,
    /// The probability that the source's next message, or the draft, goes there; `None` for a run without a calibration.
    /// In a list of sources, it is that of an event before [`Ranking::until`].
    pub probability: Option<f32>,
    /// Whether the source has never gone there.
    pub new: bool,
    /// Whether one of the two has had no event, so that the score rests on texts and popularity.
    pub cold_start: bool,
}

/// The lists of some sources, or of some destinations.
#[derive(Clone, Debug)]
pub struct Ranking {
    /// The entries by list, in the order asked, and then by rank.
    pub predictions: Vec<Prediction>,
    /// The number of nodes that they were chosen from.
    pub candidates: usize,
    /// Whether the entries were found on short lists, which may miss some.
    pub shortlisted: bool,
    /// For lists of sources, the end of the time that the probabilities are for.
    pub until: Option<Time>,
}

/// The entries of a source's best candidates, which are in order. `has_met` and `is_cold` describe them.
pub(super) fn entries(
    source: Option<NodeId>,
    best: Vec<(NodeId, f32)>,
    has_met: impl Fn(NodeId) -> bool,
    is_cold: impl Fn(NodeId) -> bool,
) -> impl Iterator<Item = Prediction> {
    best.into_iter().zip(1..).map(move |((destination, score), rank)| Prediction {
        source,
        destination,
        rank,
        score,
        probability: None,
        new: !has_met(destination),
        cold_start: source.is_some_and(&is_cold) || is_cold(destination),
    })
}

/// The query for a source's list. A draft's head has learned to do without a source, so it is not given the newcomer.
pub(super) fn query_of<'a>(source: NodeId, past: Past<'a>, options: &'a RankOptions) -> Query<'a> {
    Query {
        source: Some(source).filter(|&source| source != NEWCOMER || !options.is_draft()),
        event_type: options.event_type,
        text: options.text.as_deref(),
        chosen: options.with.clone(),
        ..Query::of(source, past)
    }
}

/// Ranks each source's destinations, or a draft's if there is no source.
pub(super) fn rank_at<'a>(
    snapshot: &'a Snapshot,
    ranker: Ranker<'a>,
    sources: &[NodeId],
    options: &'a RankOptions,
) -> Result<Ranking> {
    let RankOptions { top, new_only, .. } = *options;
    let is_empty = options.with.is_empty() && options.text.as_ref().is_some_and(|text| text.trim().is_empty());
    ensure_argument!(!is_empty, "the draft is empty: give it a text, or a destination that is chosen already");
    let (past, passes) = (snapshot.past(), options.filter(snapshot.past()));
    let sources = if sources.is_empty() && options.is_draft() { &[NEWCOMER] } else { sources };
    let has_source = !options.is_draft() || sources != [NEWCOMER];
    let shortlisted = ranker.needs_short_list(top, has_source) && options.may_shortlist();
    let listed = if shortlisted { Vec::new() } else { options.listed(snapshot, End::Destination) };
    let ask = |&source: &NodeId| {
        let query = query_of(source, past, options);
        let is_wanted = |node| options.admits(past, [source, node]);
        match shortlisted {
            true => ranker.retrieve(query, top, new_only, |node| is_wanted(node) && passes(node)),
            false => Ok(Candidates::new(query, listed.iter().copied().filter(|&node| is_wanted(node)).collect())),
        }
    };

    let mut scorer = snapshot.scorer()?;
    let mut predictions = Vec::new();
    snapshot.progress.start("Ranking", sources.len() as u64);
    for sources in
        sources.chunks(if shortlisted { SOURCES_AT_ONCE } else { 1 + CANDIDATES_AT_ONCE / listed.len().max(1) })
    {
        let lists = sources.par_iter().map(ask).collect::<Result<_>>()?;
        for (&source, rated) in sources.iter().zip(ranker.rate(&mut scorer, lists)?) {
            let scored = rated.nodes.iter().copied().zip(rated.scores.iter().copied());
            let known = Some(source).filter(|&source| source != NEWCOMER);
            let found = entries(
                known,
                top_by_name(past, scored, top),
                |node| past.has_met_as(source, node, options.event_type),
                |node| past.history(node).is_empty(),
            );
            predictions.extend(found.map(|found| Prediction { probability: rated.probability(found.score), ..found }));
        }
        snapshot.progress.advance(sources.len() as u64);
    }
    let candidates = if shortlisted { snapshot.catalogue.count(End::Destination) } else { listed.len() };
    Ok(Ranking { predictions, candidates, shortlisted, until: None })
}
