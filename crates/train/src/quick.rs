//! The quick fit: a first answer from a file or a dataset, with no encoder, summaries or download.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result};
use cross_common::{Progress, Silent, ensure_argument};
use cross_data::{Dataset, Split};
use cross_engine::{
    Choice, Engine, Manifest, ModelChoice, Network, PreparedGraph, QUICK_FITS, Run, RunMetadata, Workspace, files,
    identities,
};
use cross_graph::{Event, Texts, Time};
use cross_nn::Weights;
use cross_ranker::Calibration;
use cross_text::Vectors;
use serde::{Deserialize, Serialize};

use crate::{Experiment, Setup};

/// With fewer training events than this, nothing is fitted.
const FEWEST_EVENTS: usize = 100;
/// The calibration is fitted on this last share of the events, but on no more events than this, and the weights are not.
const HELD_OUT: f64 = 0.1;
const MOST_HELD_OUT: usize = 1000;
/// The held-out messages that are scored for it.
const CALIBRATED_MESSAGES: usize = 120;

/// What stands where a run does: a saved run with its history, or a dataset, which gets a quick fit.
pub struct RunOrData {
    /// The saved run, if there is one.
    pub run: Option<Run>,
    /// The history.
    pub dataset: Dataset,
}

impl RunOrData {
    /// Opens a run's folder, or else a file or a dataset's name. `dataset` replaces the history of a run.
    pub fn open(
        workspace: &Workspace,
        path: &Path,
        dataset: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<RunOrData> {
        if Manifest::is_in(path) {
            let run = Run::open(workspace, path)?;
            return Ok(RunOrData { dataset: run.dataset(workspace, dataset, progress)?, run: Some(run) });
        }
        cross_data::ensure_no_address(path)?;
        let what = if path.is_file() { "cannot be read as a table of events" } else { "no dataset either" };
        let found = workspace.library().open(&path.to_string_lossy());
        let found = found.with_context(|| {
            format!("{} is not a run, which is a folder with a run.json, and {what}", path.display())
        })?;
        ensure_argument!(dataset.is_none(), "{} is data and not a run, so `dataset` does not apply", path.display());
        // The engine names the strays.
        let strays = found.stray_notes();
        found.notes.iter().filter(|note| !strays.contains(note)).for_each(|note| progress.note(note));
        Ok(RunOrData { run: None, dataset: found })
    }

    /// The engine that asks about `time`, or else about just after the last event.
    pub fn engine(&self, workspace: &Workspace, time: Option<Time>, progress: &dyn Progress) -> Result<Engine> {
        match &self.run {
            Some(run) => Engine::new(workspace, run.clone(), self.dataset.clone(), time, progress),
            None => Engine::fitted(workspace, quick_fit, self.dataset.clone(), time, progress),
        }
    }
}

/// Fits the config `quick` on a dataset's events before a time, or else on all of them. A fit on all is remembered in the
/// workspace for as long as the data stays the same. Too few events get a plain rule instead.
pub fn quick_fit(
    workspace: &Workspace,
    dataset: &Dataset,
    before: Option<Time>,
    progress: &dyn Progress,
) -> Result<Run> {
    let workspace = &workspace.for_dataset(dataset)?;
    let past = dataset.graph.before(before.unwrap_or(Time::MAX));
    let (events, name) = (past.regular_events(), &dataset.name);
    let last = events.last().map_or(Time::MIN, |event| event.time);
    let Some(training_end) = training_end(events) else {
        let reason = if dataset.is_static() { "has no times to learn from" } else { "has too few events to fit on" };
        progress.note(&format!(
            "{name} {reason}, so a plain rule ranks: earlier links, popularity and where others went next."
        ));
        let config =
            workspace.choose(&Choice { model: ModelChoice::Plain("counts".to_owned()), ..Choice::default() })?;
        let experiment = Experiment { workspace, dataset, config, recipe: None, questions: None };
        let split = Split { training_end: last, validation_end: last };
        return Ok(into_run(&experiment, set_up(&experiment, split, identities(&dataset.graph, events))?));
    };
    let reference = Path::new(&dataset.reference);
    let is_named = workspace.library().origin(&dataset.reference) != dataset.reference || !reference.exists();
    progress.note(&format!(
        "A quick fit, from counts and words. `cross train --dataset {}` adds text vectors, summaries, a GNN and a test.",
        if is_named { name } else { &dataset.reference }
    ));

    let config = workspace.config(&["quick".to_owned()], &[])?;
    ensure_argument!(
        config.model.is_evidence_alone() && !config.model.reads_text(),
        "the workspace's own config quick must keep the model evidence, and read no more than words"
    );
    let split = Split { training_end, validation_end: last };
    let file = workspace.derived_file(QUICK_FITS, &workspace.library().origin(&dataset.reference));
    let key = serde_json::to_string(&(dataset.fingerprint(), split, &config))?;
    let experiment = Experiment { workspace, dataset, config, recipe: None, questions: None };
    if let Some(remembered) = before.is_none().then(|| files::recall::<Remembered>(&file, &key)).flatten() {
        return remembered.into_run(&experiment, split);
    }
    // The model reads no identity, so the fit holds no id.
    let setup = set_up(&experiment, split, Vec::new())?;
    let epochs = setup.runner(&experiment.config).max_epochs(0);
    experiment.with_trainer(&setup, None, |trainer| trainer.run_for(&[epochs], &Silent))?;
    let graph = &setup.prepared.graph;
    let held_out = &graph.events()[split.validation(graph)];
    let calibration = Calibration::fit(&mut setup.scorer(), dataset, graph, held_out, CALIBRATED_MESSAGES, &Silent)?;
    let mut run = into_run(&experiment, setup);
    run.calibration = (calibration.messages > 0).then(|| Arc::new(calibration));
    if before.is_none() {
        files::remember(&file, &key, &Remembered::of(&run)?);
    }
    Ok(run)
}

fn set_up(experiment: &Experiment, split: Split, identities: Vec<String>) -> Result<Setup> {
    let no_encoder = None::<fn(&Texts) -> Result<Vectors>>;
    let prepared = PreparedGraph::new(experiment.dataset.graph.clone(), no_encoder, &identities)?;
    experiment.setup_with(prepared, None, split, identities, None, &Silent)
}

fn into_run(experiment: &Experiment, Setup { split, metadata, weights, model, .. }: Setup) -> Run {
    unsaved(experiment, split, metadata, weights, Network::Temporal(model, None))
}

/// A run that has no folder, and goes by its dataset's path.
fn unsaved(experiment: &Experiment, split: Split, metadata: RunMetadata, weights: Weights, network: Network) -> Run {
    let Experiment { dataset, config, .. } = experiment;
    let manifest = Manifest::new(dataset, split, None, None);
    Run::new(dataset.reference.as_ref(), manifest, config.clone(), metadata, weights, network)
}

/// A quick fit as it is stored.
#[derive(Serialize, Deserialize)]
struct Remembered {
    metadata: RunMetadata,
    calibration: Option<Calibration>,
    weights: Vec<Vec<f32>>,
}

impl Remembered {
    fn of(run: &Run) -> Result<Remembered> {
        let weights = run.weights.named().iter().map(|(_, weight)| weight.to_vec()).collect::<Result<_, _>>()?;
        Ok(Remembered { metadata: (*run.metadata).clone(), calibration: run.calibration.as_deref().cloned(), weights })
    }

    fn into_run(self, experiment: &Experiment, split: Split) -> Result<Run> {
        let weights = Weights::new(0, &experiment.workspace.device);
        let network = Network::new(&experiment.config, &self.metadata, &weights)?;
        for ((_, weight), values) in weights.named().iter().zip(&self.weights) {
            weight.edit(|own| own.copy_from_slice(values))?;
        }
        let mut run = unsaved(experiment, split, self.metadata, weights, network);
        run.calibration = self.calibration.map(Arc::new);
        Ok(run)
    }
}

/// The last time of the events that the weights are fitted on; `None` if those would be too few.
fn training_end(events: &[Event]) -> Option<Time> {
    let held_out = events.get(events.len() - MOST_HELD_OUT.min((HELD_OUT * events.len() as f64) as usize))?.time;
    // The events of the first time have no past to learn from.
    let has_enough = |training: &&[Event]| {
        training.iter().skip_while(|event| event.time == events[0].time).nth(FEWEST_EVENTS - 1).is_some()
    };
    let periods = [&events[..events.partition_point(|event| event.time < held_out)], events];
    Some(periods.into_iter().find(has_enough)?.last()?.time)
}
