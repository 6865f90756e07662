//! Questions about one earlier time after another.

use std::{borrow::Cow, sync::Arc};

use anyhow::Result;
use cross_common::{Silent, ensure_argument};
use cross_data::End;
use cross_graph::{NodeId, Time};

use super::{
    moment::Moment,
    ranking::{Ranking, Search, rank_at},
};
use crate::candidates::NodeTexts;

/// An engine's view of a time that only moves forward. It answers as the engine would about that time, and goes through
/// the history once for all its times together. [`Engine::replay`](crate::Engine::replay) makes one.
pub struct Replay<'a>(Moment<'a>);

impl<'a> Replay<'a> {
    pub(super) fn new(moment: Moment<'a>) -> Replay<'a> {
        Replay(Moment { progress: &Silent, ..moment })
    }

    /// The view of a later time.
    pub fn advanced_to(self, time: Time) -> Result<Replay<'a>> {
        let Replay(mut moment) = self;
        ensure_argument!(time >= moment.time, "a replay cannot go back in time");
        let graph = &moment.prepared.graph;
        let now = NodeTexts::at(time, moment.prepared, &moment.run.metadata.facts);
        moment.catalogue.to_mut().update(moment.dataset, now, graph.count_before(moment.time), &[]);
        let scorer = moment.run.scorer(moment.prepared)?.resuming(Cow::Owned(moment.state.into_owned()));
        Ok(Replay(Moment { time, state: scorer.into_state_at(time)?, nodes: Arc::default(), ..moment }))
    }

    /// The nodes that could be at this end of an event, in order of id.
    pub fn eligible(&self, end: End) -> Vec<NodeId> {
        self.0.eligible(end)
    }

    /// Each source's likeliest next destinations. The sources must be [eligible](Replay::eligible).
    pub fn rank(&self, sources: &[NodeId], search: &Search) -> Result<Ranking> {
        ensure_argument!(search.at.is_none(), "a replay asks about its own time");
        ensure_argument!(search.draft.is_none(), "a replay ranks from the past alone, and takes no draft");
        rank_at(&self.0, sources, search, None)
    }
}
