//! An engine whose run is fitted on the spot. Asked about an earlier time, it fits again on what came before that.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use cross_common::{Progress, Silent};
use cross_data::Dataset;
use cross_graph::Time;

use super::Engine;
use crate::{run::Run, workspace::Workspace};

/// A run is fitted again once its history has grown by one part in this many.
const GROWTH: usize = 10;

/// Fits a run on a dataset's events before a time, or else on all of them.
pub type Fit = fn(&Workspace, &Dataset, Option<Time>, &dyn Progress) -> Result<Run>;

pub(super) struct OnTheSpot {
    fit: Fit,
    /// The engine of the earlier time that was last asked about.
    earlier: Mutex<Option<Arc<Engine>>>,
}

impl OnTheSpot {
    /// Drops the earlier engine, whose history is no longer this one's.
    pub fn forget_earlier(&mut self) {
        self.earlier = Mutex::default();
    }
}

impl Engine {
    /// An engine that asks about `time`, or else about just after the last event, with a run that `fit` makes for that.
    /// No answer of it rests on weights that have seen the time that is asked about.
    pub fn fitted(
        workspace: &Workspace,
        fit: Fit,
        dataset: Dataset,
        time: Option<Time>,
        progress: &dyn Progress,
    ) -> Result<Engine> {
        let mut engine = Engine::new(workspace, fit(workspace, &dataset, time, progress)?, dataset, time, progress)?;
        engine.on_the_spot = Some(OnTheSpot { fit, earlier: Mutex::default() });
        Ok(engine)
    }

    /// Whether its run is a saved one, with a folder and test results.
    pub fn has_saved_run(&self) -> bool {
        self.on_the_spot.is_none()
    }

    /// The last time at which its scores are no forecast, as its weights have seen that time; `None` if there is none.
    pub fn fitted_until(&self) -> Option<Time> {
        self.time().filter(|_| self.has_saved_run()).map(|_| self.run().manifest.split.validation_end)
    }

    /// An engine with the same run and history, which then goes its own way.
    pub fn duplicate(&self) -> Result<Engine> {
        let (run, dataset) = (self.run().clone(), self.dataset().clone());
        let mut engine = Engine::new(&self.workspace, run, dataset, self.time, &Silent)?;
        engine.on_the_spot = self.on_the_spot.as_ref().map(|own| OnTheSpot { fit: own.fit, earlier: Mutex::default() });
        Ok(engine.reporting_to(self.progress.clone()))
    }

    /// An engine like this one, with the dataset as it is stored now.
    pub(super) fn reopened(&self) -> Result<Engine> {
        let (Engine { workspace, time, progress, .. }, reference) = (self, &self.dataset().reference);
        let engine = match &self.on_the_spot {
            Some(own) => Engine::fitted(workspace, own.fit, workspace.library().open(reference)?, *time, &**progress),
            None => {
                let dataset = self.run().dataset(workspace, Some(reference), &**progress)?;
                Engine::new(workspace, self.run().clone(), dataset, *time, &**progress)
            }
        };
        Ok(engine?.reporting_to(progress.clone()))
    }

    /// What fits its run again, if with these further events the history has grown well past what the run was fitted on.
    pub(super) fn refit_due(&self, further: usize) -> Option<Fit> {
        let graph = &self.dataset().graph;
        let fitted = self.run().manifest.split.validation(graph).end;
        let is_due = self.time.is_none() && graph.regular().end + further > fitted + fitted / GROWTH;
        self.on_the_spot.as_ref().filter(|_| is_due).map(|own| own.fit)
    }

    /// The engine that answers about `time` in place of this one, if this one's own fit has seen that time.
    pub(super) fn fitted_before(&self, time: Option<Time>) -> Result<Option<Arc<Engine>>> {
        let has_seen = |&time: &Time| Some(time) != self.time && time <= self.run().manifest.split.validation_end;
        let (Some(own), Some(time)) = (&self.on_the_spot, time.filter(has_seen)) else { return Ok(None) };
        let kept = || own.earlier.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(earlier) = kept().clone().filter(|earlier| earlier.time == Some(time)) {
            return Ok(Some(earlier));
        }
        let earlier = Engine::fitted(&self.workspace, own.fit, self.dataset().clone(), Some(time), &Silent)?;
        Ok(Some(kept().insert(Arc::new(earlier.reporting_to(self.progress.clone()))).clone()))
    }
}
