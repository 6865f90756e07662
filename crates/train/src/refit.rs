//! A validated run's recipe, fitted on all the data.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use cross_common::{Progress, ensure_argument};
use cross_data::{Dataset, Split, format_time};
use cross_engine::{
    Destination, METRICS, Manifest, Network, Refit, Run, RunLock, Workspace, files, identities, run_files,
};
use serde::{Deserialize, Serialize};

use crate::{
    experiment::{Experiment, Setup},
    fit::{Epoch, fit_heads, fit_pre_ranker},
    forecast,
};

/// What a refit made. It stands in the run's `metrics.json` in place of test figures, as no event was held out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refitted {
    /// The new run's folder.
    pub run: PathBuf,
    /// The model's label.
    pub model: String,
    /// The dataset's name.
    pub dataset: String,
    /// The dataset's fingerprint.
    pub data_fingerprint: String,
    /// The number of events that it was fitted on.
    pub events: usize,
    /// The time of the last of them, as the user would write it.
    pub trained_until: String,
    /// The epochs of each stage of training.
    pub stage_epochs: Vec<usize>,
}

/// Trains a run's model anew on every event of `dataset`, with the run's settings and summaries, for the epochs that
/// validated best. No node is hidden and no server is called without a permit. An interrupted refit resumes.
pub fn refit(
    run: &Run,
    workspace: &Workspace,
    dataset: &Dataset,
    destination: &Destination,
    progress: &dyn Progress,
) -> Result<Refitted> {
    if run.forecaster().is_some() {
        return forecast::refit(run, workspace, dataset, destination, progress);
    }
    run.ensure_keeps_time()?;
    let name = &run.config.model.name;
    ensure_argument!(!run.is_static(), "{name} is a static model, and only temporal ones can be refitted");
    ensure_argument!(!run.config.model.is_prompted(), "{name} asks a language model, and has no weights to fit");
    ensure_argument!(!dataset.is_static(), "{} needs more distinct times for a temporal model", dataset.name);
    let graph = &dataset.graph;
    let last = graph.last_regular_time().context("the dataset has no event")?;
    let events = &graph.events()[..graph.count_through(last)];
    let stage_epochs = match &run.manifest.refit {
        Some(refit) => refit.stage_epochs.clone(),
        None => best_epochs(&learning_curve(&run.folder)?),
    };

    let split = Split { training_end: last, validation_end: last };
    let recipe = run.manifest.recipe.clone();
    let refit = Some(Refit { stage_epochs: stage_epochs.clone() });
    let manifest = Manifest { refit, ..Manifest::new(dataset, split, recipe.clone(), None) };
    let mut config = run.config.clone();
    config.protocol.hidden_nodes = 0.0;
    let workspace = &workspace.for_dataset(dataset)?;
    let lock = RunLock::new(destination, workspace, dataset, &manifest, &config)?;
    lock.keep_history_of(&run.folder)?;

    let identities = identities(graph, events);
    let prepared = run.prepare(workspace, graph, progress)?;
    // Nothing is held out to fit a calibration or a draft head on, so those of the validated run are kept.
    let validation = run.manifest.split.validation(graph);
    let mut calibration = run.calibration.clone();
    if calibration.is_none() && run.can_be_calibrated() && !validation.is_empty() {
        calibration = Some(Arc::new(run.calibrate(dataset, &prepared, validation, progress)?));
    }
    let prepared = prepared.with_identities(&identities);
    // A teacher embeds texts of its own, for which a served encoder would charge.
    let mut local = workspace.clone();
    local.offline |= run.lacks_encoder_permit();
    let experiment = Experiment { workspace: &local, dataset, config, recipe, questions: None };
    let known = experiment.label_set(events)?;
    let setup = experiment.setup_with(prepared, None, split, identities, known, progress)?;
    match setup.model.choices() {
        // The model's one weight was chosen on the validation period.
        Some(_) => setup.weights.restore(&run.weights.snapshot()?)?,
        None => experiment
            .with_trainer(&setup, Some(&lock.checkpoint()), |trainer| trainer.run_for(&stage_epochs, progress))?,
    }

    let Setup { prepared, metadata, weights, model, classes, .. } = setup;
    let network = Network::Temporal(model, classes.map(Box::new));
    let mut new = Run::new(lock.folder(), manifest, experiment.config, metadata, weights, network);
    new.pre_ranker = fit_pre_ranker(&new, dataset, &prepared, progress)?.map(Arc::new);
    new.calibration = calibration;
    new.draft_head = run.draft_head.clone();
    new.heads.sessions = run.heads.sessions.clone();
    fit_heads(&mut new, dataset, &prepared, progress)?;
    new.save(&lock, workspace, &prepared)?;
    Refitted::finish(&new, dataset, lock)
}

impl Refitted {
    /// Describes a refit that has been saved, and finishes it.
    pub(crate) fn finish(run: &Run, dataset: &Dataset, lock: RunLock) -> Result<Refitted> {
        let graph = &dataset.graph;
        let last = graph.last_regular_time().context("the dataset has no event")?;
        let refitted = Refitted {
            run: run.folder.clone(),
            model: run.config.label(),
            dataset: dataset.name.clone(),
            data_fingerprint: dataset.fingerprint(),
            events: graph.count_through(last),
            trained_until: format_time(last, graph.clock()),
            stage_epochs: run.manifest.refit.clone().map(|own| own.stage_epochs).unwrap_or_default(),
        };
        lock.finish(&refitted)?;
        Ok(refitted)
    }
}

fn learning_curve(folder: &Path) -> Result<Vec<Epoch>> {
    #[derive(Deserialize)]
    struct Stored {
        #[serde(default)]
        epochs: Vec<Epoch>,
    }
    Ok(files::read_json::<Stored>(&run_files(folder).join(METRICS))?.epochs)
}

/// For each stage, the first epoch with its best validation, which is the one whose weights training kept.
fn best_epochs(curve: &[Epoch]) -> Vec<usize> {
    let best =
        |stage: &[Epoch]| stage.iter().min_by(|a, b| b.validation.total_cmp(&a.validation)).map(|best| best.epoch);
    curve.chunk_by(|a, b| a.epoch < b.epoch).filter_map(best).collect()
}
