//! Questions about one earlier time after another.

use std::{borrow::Cow, sync::Arc};

use anyhow::Result;
use cross_common::{Silent, ensure_argument};
use cross_data::End;
use cross_graph::{NodeId, Time};

use super::{
    engine::Engine,
    ranking::{RankOptions, Ranking},
    snapshot::Snapshot,
};

/// An engine's view of a time that only moves forward. It answers as the engine would about that time, and goes through
/// the history once for all its times together. [`Engine::replay`](crate::Engine::replay) makes one.
pub struct Replay<'a>(&'a Engine, Snapshot<'a>);

impl<'a> Replay<'a> {
    pub(super) fn new(engine: &'a Engine, snapshot: Snapshot<'a>) -> Replay<'a> {
        Replay(engine, Snapshot { progress: &Silent, ..snapshot })
    }

    /// The view of a later time.
    pub fn advanced_to(self, time: Time) -> Result<Replay<'a>> {
        let Replay(engine, mut snapshot) = self;
        ensure_argument!(time >= snapshot.time, "a replay cannot go back in time");
        let graph = &snapshot.prepared.graph;
        let (context, first) = (snapshot.run.context(snapshot.prepared), graph.count_before(snapshot.time));
        snapshot.catalogue.to_mut().catch_up(snapshot.dataset, graph.before(time), context, first, &[]);
        let scorer = snapshot.run.scorer(snapshot.prepared)?.resuming(Cow::Owned(snapshot.state.into_owned()));
        Ok(Replay(engine, Snapshot { time, state: scorer.into_state_at(time)?, nodes: Arc::default(), ..snapshot }))
    }

    /// The nodes that could be at this end of an event, in order of id.
    pub fn eligible(&self, end: End) -> Vec<NodeId> {
        self.1.eligible(end)
    }

    /// Each source's likeliest next destinations. The sources must be [eligible](Replay::eligible).
    pub fn rank(&self, sources: &[NodeId], options: &RankOptions) -> Result<Ranking> {
        self.rank_for(End::Source, sources, options)
    }

    /// A list for each of some [eligible](Replay::eligible) nodes at the `given` end, of the likeliest at the other.
    pub fn rank_for(&self, given: End, nodes: &[NodeId], options: &RankOptions) -> Result<Ranking> {
        ensure_argument!(options.at.is_none(), "a replay asks about its own time");
        ensure_argument!(options.text.is_none(), "a replay ranks from the past alone, and takes no text");
        self.0.rank_in(&self.1, given, nodes, options)
    }
}
