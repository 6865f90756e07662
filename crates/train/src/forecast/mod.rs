//! Fitting and testing forecasts for nodes.

mod ablation;
mod backtest;
mod metrics;
mod trials;

pub use ablation::{GroupWorth, ablate_forecast};
use anyhow::{Context as _, Result};
pub use backtest::ForecastBacktest;
use cross_common::Progress;
use cross_data::Dataset;
use cross_engine::{
    Config, Destination, Manifest, Network, PreparedGraph, Provenance, Refit, Run, RunLock, RunMetadata, Summaries,
    Workspace, with_summaries,
};
use cross_graph::{Texts, Time};
use cross_models::{Facts, TextUse};
use cross_nn::Weights;
use cross_ranker::{Context, Forecaster, Forecasting, Periods, Question};
use cross_text::{SetStatus, Vectors, Writer};
pub use metrics::{AmountMetrics, ForecastMetrics, MethodMetrics, SnapshotMetrics};

use self::trials::Trials;
use crate::{Experiment, Refitted, Results, TaskResults};

/// Whether summaries have been asked for, or a language model has written some for the dataset.
pub(crate) fn has_summaries(workspace: &Workspace, dataset: &Dataset, config: &Config) -> Result<bool> {
    let is_written =
        || Ok(Summaries::of(workspace, dataset).latest()?.is_some_and(|own| own.writer != Writer::Extractive));
    match dataset.graph.has_text() && config.model.reads_summaries() {
        true if config.summaries == workspace.default_config().summaries => is_written(),
        reads_them => Ok(reads_them),
    }
}

/// An experiment's graph as a forecaster reads it, with its question and its periods.
pub(crate) struct Prepared<'a> {
    experiment: &'a Experiment<'a>,
    question: Question,
    periods: Periods,
    graph: PreparedGraph,
    facts: Facts,
}

impl<'a> Prepared<'a> {
    pub fn new(experiment: &'a Experiment, has_test: bool, progress: &dyn Progress) -> Result<Prepared<'a>> {
        let Experiment { workspace, dataset, config, recipe, .. } = experiment;
        // Only a server named for this very run may be paid.
        let (workspace, may_pay) = (&workspace.for_dataset(dataset)?, config.summaries.llm.is_some());
        let graph = with_summaries(workspace, &dataset.graph, recipe.as_ref(), may_pay, progress)?;
        Prepared::on(experiment, PreparedGraph::new(graph, None::<fn(&Texts) -> Result<Vectors>>, &[])?, has_test)
    }

    fn on(experiment: &'a Experiment, mut graph: PreparedGraph, has_test: bool) -> Result<Prepared<'a>> {
        let question = experiment.config.forecast.question(experiment.dataset)?;
        let periods = Periods::new(&graph.graph, question.horizon, has_test)?;
        let training = graph.graph.before(periods.training);
        let mut facts = Facts::learn(training, &graph, 0);
        if experiment.config.model.text != TextUse::None && graph.graph.has_text() {
            facts = facts.with_idf(training);
        }
        graph.weigh_words(&facts);
        Ok(Prepared { experiment, question, periods, graph, facts })
    }

    /// What fits a forecaster on the data before `end`.
    fn forecasting<'b>(&'b self, end: Time, progress: &'b dyn Progress) -> Forecasting<'b> {
        let Experiment { dataset, config, .. } = self.experiment;
        let context = Context::new(&config.model, &self.facts, self.graph.inputs());
        Forecasting { dataset, past: self.graph.graph.before(end), context, seed: config.train.seed, progress }
    }

    /// Fits a run, and saves it.
    fn fit(self, manifest: Manifest, lock: &RunLock, progress: &dyn Progress) -> Result<(Run, PreparedGraph)> {
        let Experiment { workspace, dataset, config, .. } = self.experiment;
        let forecasting = self.forecasting(self.periods.end, progress);
        let network =
            Network::Forecast(Box::new(forecasting.fit(&self.question, &self.periods, &config.forecast.groups())?));
        let provenance = Some(Provenance::of(&dataset.graph));
        let metadata = RunMetadata {
            encoder: None,
            facts: self.facts,
            identities: Vec::new(),
            classes: None,
            example: None,
            provenance,
        };
        let run =
            Run::new(lock.folder(), manifest, config.clone(), metadata, Weights::new(0, &workspace.device), network);
        run.save(lock, workspace, &self.graph)?;
        Ok((run, self.graph))
    }
}

/// Fits, saves and tests.
pub(crate) fn train(experiment: &Experiment, lock: &RunLock, progress: &dyn Progress) -> Result<TaskResults> {
    let (run, graph) = Prepared::new(experiment, true, progress)?.fit(experiment.manifest()?, lock, progress)?;
    if let Some(recipe) = experiment.recipe.as_ref().filter(|recipe| recipe.control.is_none()) {
        Summaries::of(experiment.workspace, experiment.dataset).record(recipe, SetStatus::Trained)?;
    }
    test(&run, experiment.dataset, &graph, progress)
}

pub(crate) fn evaluate(
    run: &Run,
    workspace: &Workspace,
    dataset: &Dataset,
    progress: &dyn Progress,
) -> Result<TaskResults> {
    test(run, dataset, &run.prepare(&workspace.for_dataset(dataset)?, &dataset.graph, progress)?, progress)
}

fn forecaster(run: &Run) -> Result<&Forecaster> {
    run.forecaster().context("the run forecasts no nodes")
}

/// Tests a run at each whole horizon after its validation period.
fn test(run: &Run, dataset: &Dataset, graph: &PreparedGraph, progress: &dyn Progress) -> Result<TaskResults> {
    let forecaster = forecaster(run)?;
    let trials = Trials::new(
        forecaster,
        dataset,
        &graph.graph,
        run.context(graph),
        forecaster.question.horizon,
        None,
        progress,
    )?;
    let (protocol, split) = (&run.config.protocol, run.manifest.split);
    let mut results = Results::new(run, protocol, split, dataset, graph, ForecastMetrics::new(forecaster, &trials));
    // Two results are comparable if they are of one question at the same cuts.
    let essence = serde_json::json!([results.test.question, Vec::from_iter(trials.each.iter().map(|own| own.cut))]);
    results.protocol_fingerprint = blake3::hash(essence.to_string().as_bytes()).to_hex()[..8].to_owned();
    Ok(TaskResults::Forecasts(Box::new(results)))
}

/// Fits a run's question anew on all of `dataset`, whose last horizons then serve for validation.
pub(crate) fn refit(
    run: &Run,
    workspace: &Workspace,
    dataset: &Dataset,
    destination: &Destination,
    progress: &dyn Progress,
) -> Result<Refitted> {
    let (workspace, recipe) = (&workspace.for_dataset(dataset)?, run.manifest.recipe.clone());
    let periods = Periods::new(&dataset.graph, run.config.forecast.question(dataset)?.horizon, false)?;
    let refit = Some(Refit { stage_epochs: Vec::new() });
    let manifest = Manifest { refit, ..Manifest::new(dataset, periods.split(), recipe.clone(), None) };
    let lock = RunLock::new(destination, workspace, dataset, &manifest, &run.config)?;
    lock.keep_history_of(&run.folder)?;
    let experiment = Experiment { workspace, dataset, config: run.config.clone(), recipe, questions: None };
    let prepared = Prepared::on(&experiment, run.prepare(workspace, &dataset.graph, progress)?, false)?;
    Refitted::finish(&prepared.fit(manifest, &lock, progress)?.0, dataset, lock)
}
