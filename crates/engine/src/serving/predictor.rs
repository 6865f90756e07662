//! What a saved run says about a moment: likely links, node vectors and reasons.

use anyhow::{Context, Result};
use cross_common::{Progress, ensure_argument};
use cross_data::{Dataset, End};
use cross_eval::Task;
use cross_graph::{NodeId, Past, Time};

use crate::{
    run::{PreparedGraph, Run, Scorer, eligible_nodes},
    workspace::Workspace,
};

/// A run, with a dataset as its history, at one time.
pub struct Predictor<'a> {
    pub(super) run: &'a Run,
    pub(super) dataset: &'a Dataset,
    pub(super) prepared: PreparedGraph,
    pub(super) progress: &'a dyn Progress,
    pub time: Time,
}

impl Run {
    /// Without a time, one short gap after the last event: no training query was ever closer to an event than that.
    pub fn predictor<'a>(
        &'a self,
        workspace: &Workspace,
        dataset: &'a Dataset,
        time: Option<Time>,
        progress: &'a dyn Progress,
    ) -> Result<Predictor<'a>> {
        let task = self.config.task;
        self.temporal_model()?;
        ensure_argument!(
            matches!(task, Task::Link | Task::Node),
            "a run of --task {} has not learned which links are likely: ask it with `cross predict RUN --pairs FILE`",
            task.name()
        );
        let last = dataset.graph.events().last().with_context(|| format!("{} has no event", dataset.name))?.time;
        let time = time.unwrap_or(last.shifted(self.metadata.facts.tick).max(last.next()));
        Ok(Predictor {
            run: self,
            dataset,
            prepared: self.prepare(workspace, &dataset.graph, progress)?,
            progress,
            time,
        })
    }
}

impl Predictor<'_> {
    /// The nodes that could be at this end of an event, in order of id.
    pub fn eligible(&self, end: End) -> Vec<NodeId> {
        eligible_nodes(self.dataset, self.past(), end)
    }

    pub(super) fn past(&self) -> Past<'_> {
        self.prepared.graph.before(self.time)
    }

    /// With any state brought up to the time.
    pub(super) fn scorer(&self) -> Result<Scorer<'_>> {
        let mut scorer = self.run.scorer(&self.prepared)?;
        scorer.advance([self.time].into_iter())?;
        Ok(scorer)
    }
}
