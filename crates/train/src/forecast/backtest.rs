//! Forecasts as they would have been made once a period, over all the data that a run has not seen.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use cross_common::Progress;
use cross_data::{RecordBatch, batch, count_array, number_array, parse_span};
use cross_engine::{BACKTEST, Engine, Run, files, forecast_table, run_files};
use cross_graph::Time;
use serde::{Deserialize, Serialize};

use super::{
    forecaster,
    metrics::{ForecastMetrics, MODEL, MethodMetrics, SnapshotMetrics},
    trials::{Trial, Trials},
};

/// The figures of a backtest of forecasts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForecastBacktest {
    /// The dataset's name.
    pub dataset: String,
    /// What was forecast, in words.
    pub question: String,
    /// How often, as it was asked for.
    pub every: String,
    /// The number of cuts.
    pub periods: usize,
    /// The number of forecasts.
    pub examples: usize,
    /// The figures of the `model`, and of each plain rule.
    pub methods: BTreeMap<String, MethodMetrics>,
    /// The figures of each cut.
    pub by_period: Vec<SnapshotMetrics>,
    #[serde(skip)]
    trials: Vec<Trial>,
}

impl ForecastBacktest {
    /// Forecasts `every` so long after the run's validation period, each time for all nodes, or for the `most` that are
    /// drawn by lot.
    pub fn run(engine: &Engine, every: &str, most: Option<usize>, progress: &dyn Progress) -> Result<ForecastBacktest> {
        let (run, dataset, prepared) = (engine.run(), engine.dataset(), engine.prepared());
        let span = Time::from_billionths(parse_span(every, dataset.graph.clock())?).unwrap_or(Time::MAX);
        let trials =
            Trials::new(forecaster(run)?, dataset, &prepared.graph, run.context(prepared), span, most, progress)?;
        let ForecastMetrics { question, examples, model, mut baselines, snapshots, .. } =
            ForecastMetrics::new(forecaster(run)?, &trials);
        baselines.insert(MODEL.to_owned(), model);
        Ok(ForecastBacktest {
            dataset: dataset.name.clone(),
            question,
            every: every.to_owned(),
            periods: snapshots.len(),
            examples,
            methods: baselines,
            by_period: snapshots,
            trials: trials.each,
        })
    }

    /// Every forecast, with what came true as `true_count` and `true_sum`.
    pub fn table(&self, engine: &Engine) -> RecordBatch {
        let mut columns =
            forecast_table(engine, &Vec::from_iter(self.trials.iter().map(|own| (own.cut, &own.forecasts[..]))));
        let outcomes = || self.trials.iter().flat_map(|own| &own.outcomes);
        let has_sum = columns.iter().any(|(name, _)| *name == "sum");
        columns.push(("true_count", count_array(outcomes().map(|own| own.count as usize))));
        columns.extend(has_sum.then(|| ("true_sum", number_array(outcomes().map(|own| own.sum() as f32)))));
        batch(columns)
    }

    /// Keeps the figures in the run's folder, in place of earlier ones, for a report to plot.
    pub fn save(&self, run: &Run) -> Result<()> {
        files::write_json(&run_files(&run.folder).join(BACKTEST), self)
    }

    /// The figures that were last saved in a run's folder, if there are any and they are of forecasts.
    pub fn read(folder: &Path) -> Result<Option<ForecastBacktest>> {
        let path = run_files(folder).join(BACKTEST);
        let saved = path.exists().then(|| files::read_json::<serde_json::Value>(&path)).transpose()?;
        Ok(saved.filter(|own| own["question"].is_string()).map(serde_json::from_value).transpose()?)
    }

    /// The methods with the model first.
    pub fn rows(&self) -> impl Iterator<Item = (&str, &MethodMetrics)> {
        let (model, others): (Vec<_>, Vec<_>) = self.methods.iter().partition(|(name, _)| *name == MODEL);
        model.into_iter().chain(others).map(|(name, own)| (name.as_str(), own))
    }

    /// What was replayed, in one line.
    pub fn describe(&self) -> String {
        let first = self.by_period.first().map_or("", |own| &own.time);
        format!(
            "{}, forecast every {} from {first}: {} cuts, {} forecasts",
            self.question, self.every, self.periods, self.examples
        )
    }
}
