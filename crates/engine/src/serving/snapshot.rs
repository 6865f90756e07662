//! A temporal run's view of one time.

use std::{borrow::Cow, sync::Arc};

use anyhow::Result;
use cross_common::Progress;
use cross_data::{Dataset, End};
use cross_graph::{NodeId, Past, Time};
use cross_models::{Facts, NodeCache};
use cross_ranker::{Catalogue, Context, Ranker};

use crate::{
    run::Run,
    scoring::{ModelState, PreparedGraph, Scorer},
};

/// The time that is asked about by default: one short gap after the last event, as no training query was ever closer to
/// an event than that.
pub fn query_time(last_event: Time, facts: &Facts) -> Time {
    last_event.shifted(facts.tick).max(last_event.next())
}

/// All that a question about one time needs.
pub(super) struct Snapshot<'a> {
    pub run: &'a Run,
    pub dataset: &'a Dataset,
    pub prepared: &'a PreparedGraph,
    pub time: Time,
    /// The model's state at its last commit before that time.
    pub state: Cow<'a, ModelState>,
    pub catalogue: Cow<'a, Catalogue>,
    /// What earlier questions about this very moment found out.
    pub nodes: Arc<NodeCache>,
    pub progress: &'a dyn Progress,
}

impl Snapshot<'_> {
    pub fn past(&self) -> Past<'_> {
        self.prepared.graph.before(self.time)
    }

    pub fn scorer(&self) -> Result<Scorer<'_>> {
        Ok(self.run.scorer(self.prepared)?.resuming(Cow::Borrowed(&self.state)).sharing(self.time, &self.nodes))
    }

    /// The run's ranker at this time.
    pub fn ranker(&self) -> Ranker<'_> {
        let ranker = self.run.ranker(self.prepared, None);
        Ranker {
            context: Context { cache: Some(&self.nodes), catalogue: Some(&self.catalogue), ..ranker.context },
            ..ranker
        }
    }

    /// The nodes that could be at this end of an event, in order of id.
    pub fn eligible(&self, end: End) -> Vec<NodeId> {
        self.catalogue.eligible(self.dataset, self.past(), end)
    }
}
