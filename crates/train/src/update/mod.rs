//! The nightly job: takes in new events, measures a run on them, and refits it when that is due and safe.

mod history;
mod measure;
mod signals;

use std::path::PathBuf;

use anyhow::Result;
use cross_common::{Progress, ensure_argument};
use cross_data::SyncOptions;
use cross_engine::{Destination, Engine, METRICS, Run, Workspace, files, run_files};
use cross_eval::Task;
use serde::Serialize;

pub use self::{
    history::{Check, QualityHistory, Verdict},
    signals::Share,
};
use self::{measure::Measurer, signals::RECALL};
use crate::refit::refit;

/// The settings of an update.
#[derive(Clone, Copy, Debug, Default)]
pub struct Update {
    /// Whether a drop is taken for the usual quality from now on, which lets the run be refitted.
    pub accept: bool,
}

/// What an update did.
#[derive(Clone, Debug, Serialize)]
pub struct Updated {
    /// The run's folder.
    pub run: PathBuf,
    /// The events that the sync added; 0 for a dataset that has no database.
    pub events_added: usize,
    /// The events that had not been measured before.
    pub events_measured: usize,
    /// The latest recall@10 of a run that ranks.
    pub recall: Option<f64>,
    /// The usual recall before that.
    pub expected: Option<f64>,
    /// Whether the quality is clearly below its usual range.
    pub dropped: bool,
    /// Whether new weights have replaced the old.
    pub refitted: bool,
    /// The period that these figures are about: the last one that dropped, or else the last.
    pub check: Option<Check>,
}

impl Update {
    /// Updates a run in its folder, with the dataset of this name or else with its own.
    pub fn run(
        &self,
        run: &Run,
        workspace: &Workspace,
        dataset: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Updated> {
        let (config, library) = (&run.config, workspace.library());
        ensure_argument!(
            !run.is_static()
                && !config.model.is_prompted()
                && matches!(config.task, Task::Link | Task::Node | Task::Forecast),
            "an update needs a temporal run that was trained to rank links or to forecast nodes"
        );
        run.ensure_keeps_time()?;
        let mut history = QualityHistory::read(&run.folder)?;
        let (mut data, mut events_added) = (run.dataset(workspace, dataset, progress)?, 0);
        if library.can_sync(&data.reference) {
            let options = SyncOptions { offline: workspace.offline, ..SyncOptions::default() };
            let synced = library.sync(&data.reference, &options)?;
            synced.notes.iter().for_each(|note| progress.note(note));
            events_added = synced.added.events_added;
            data = workspace.dataset(Some(&data.reference))?;
        }

        let engine = Engine::new(workspace, run.clone(), data.clone(), None, progress)?;
        history.forget_undone(&data.graph);
        let (measurer, known) = (Measurer::new(&engine, progress)?, history.checks.len());
        measurer.extend(&mut history)?;
        let is_new = |check: &&Check| check.verdict != Verdict::Replayed;
        let events_measured = history.checks[known..].iter().filter(is_new).map(|check| check.events).sum();
        if self.accept {
            history.accept();
        }
        let check = history.latest().cloned();
        let dropped = check.as_ref().is_some_and(|check| check.verdict == Verdict::Dropped);
        let (is_due, unmended) = (engine.staleness().is_some(), history.unmended(&data.graph));
        if let Some(Check { first, last, .. }) = unmended.filter(|_| is_due && !dropped) {
            progress.note(&format!(
                "A refit is due, but quality dropped on the events from {first} to {last}. Mend or delete those, or add `accept`."
            ));
        }
        let refitted = is_due && !dropped && unmended.is_none();
        drop(measurer);
        drop(engine);

        if refitted && run.manifest.refit.is_none() {
            history.tested = Some(files::read_json(&run_files(&run.folder).join(METRICS))?);
        }
        history.write(&run.folder)?;
        if refitted {
            refit(run, workspace, &data, &Destination::Overwrite(run.folder.clone()), progress)?;
            history.checks.last_mut().into_iter().for_each(|check| check.refitted = true);
            history.write(&run.folder)?;
        }
        let recall = check.as_ref().and_then(|check| check.figures.get(RECALL)).map(|share| share.value);
        let expected = check.as_ref().and_then(|check| check.expected.get(RECALL)).copied();
        Ok(Updated {
            run: run.folder.clone(),
            events_added,
            events_measured,
            recall,
            expected,
            dropped,
            refitted,
            check,
        })
    }
}
