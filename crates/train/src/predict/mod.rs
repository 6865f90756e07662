//! What a saved run says about a moment: likely links, node vectors and reasons.

pub(crate) mod eligible;
mod explanation;
mod pairs;
mod ranking;
mod shortlist;
mod vectors;

use anyhow::{Context, Result};
use cross_common::{Progress, ensure_argument};
use cross_data::{Dataset, End};
use cross_graph::{NodeId, Past, Time};

use crate::{Run, Scene, Scorer, Task, Workspace};

pub use self::{
    explanation::{Entry, Explanation, Party},
    pairs::Said,
    ranking::{Prediction, Ranking, Search},
    vectors::NodeVectors,
};

/// A run, with a dataset as its history, at one time.
pub struct Predictor<'a> {
    run: &'a Run,
    dataset: &'a Dataset,
    scene: Scene,
    progress: &'a dyn Progress,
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
        let time = time.unwrap_or(last.shifted(self.learned.facts.tick).max(last.next()));
        Ok(Predictor { run: self, dataset, scene: self.scene(workspace, &dataset.graph, progress)?, progress, time })
    }
}

impl Predictor<'_> {
    /// The nodes that could be at this end of an event, in order of id.
    pub fn eligible(&self, end: End) -> Vec<NodeId> {
        eligible::nodes(self.dataset, self.past(), end)
    }

    fn past(&self) -> Past<'_> {
        self.scene.graph.before(self.time)
    }

    /// With any state brought up to the time.
    fn scorer(&self) -> Result<Scorer<'_>> {
        let mut scorer = self.run.scorer(&self.scene)?;
        scorer.advance([self.time].into_iter())?;
        Ok(scorer)
    }
}
