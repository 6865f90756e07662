//! What a report shows of some runs.

use std::path::Path;

use anyhow::{Result, ensure};
use cross_common::{Progress, ensure_argument};
use cross_data::format_time;
use cross_engine::{Lineage, Manifest, RunMetadata, Workspace, files, restore_replies};
use cross_eval::Task;
use cross_graph::NodeId;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    charts::{
        Chart, auc_over_time, forecast_charts, learning_curves, quality_over_time, recall_over_time, repeat_pattern,
        robustness_curves,
    },
    figures::{LISTING, Listed, headlines},
    finished::{Finished, figure, grouped},
};
use crate::{
    backtest::BacktestResults,
    evaluate::Results,
    forecast::{ForecastBacktest, ForecastMetrics},
    update::{QualityHistory, Verdict},
};

const PARTS: [&str; 6] = ["repeated_pairs", "new_pairs", "transductive", "inductive", "head", "tail"];
const SAMPLED_NODES: usize = 3;
const SAMPLED_SUMMARIES: usize = 4;

/// What a report shows of some runs. It has one section for each dataset, protocol and task, so that unlike results
/// never share a table.
#[derive(Serialize)]
pub struct Overview {
    sections: Vec<Section>,
    backtests: Vec<BacktestSection>,
    histories: Vec<HistorySection>,
}

/// What a run's updates have measured.
#[derive(Serialize)]
struct HistorySection {
    dataset: String,
    run: String,
    chart: Chart,
    /// A sentence for each drop and each refit.
    notes: Vec<String>,
}

impl HistorySection {
    fn read(folder: &Path, dataset: &str) -> Result<Option<HistorySection>> {
        let (history, mut notes) = (QualityHistory::read(folder)?, Vec::new());
        for (number, check) in (1..).zip(&history.checks) {
            let period = format!("Period {number}, to {}:", check.last);
            let accepted = if check.verdict == Verdict::Accepted { " That was accepted." } else { "" };
            notes
                .extend((!check.changes.is_empty()).then(|| format!("{period} {}{accepted}", check.changes.join(" "))));
            notes.extend(check.refitted.then(|| format!("{period} the run was refitted after it.")));
        }
        let (dataset, run) = (dataset.to_owned(), name_of(folder));
        Ok((!history.checks.is_empty()).then(|| HistorySection {
            dataset,
            run,
            chart: quality_over_time(&history),
            notes,
        }))
    }
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// A run's latest backtest.
#[derive(Serialize)]
struct BacktestSection {
    dataset: String,
    run: String,
    about: String,
    /// The length of a list; `None` for forecasts.
    top: Option<usize>,
    metrics: Vec<String>,
    /// Each method's name, and its figures, each with half the width of its interval.
    rows: Vec<(String, Vec<Option<Estimate>>)>,
    chart: Chart,
    notes: Vec<String>,
}

type Estimate = (f64, Option<f64>);

fn estimate(mean: f64, interval: Option<[f64; 2]>) -> Estimate {
    (mean, interval.map(|[_, high]| high - mean))
}

impl BacktestSection {
    /// The section of the backtest that was last saved in a run's folder, if any.
    fn read(folder: &Path) -> Result<Option<BacktestSection>> {
        Ok(match ForecastBacktest::read(folder)? {
            Some(forecasts) => Some(BacktestSection::of_forecasts(forecasts, name_of(folder))),
            None => BacktestResults::read(folder)?.map(|lists| BacktestSection::of_lists(lists, name_of(folder))),
        })
    }

    fn of_lists(backtest: BacktestResults, run: String) -> BacktestSection {
        let rows = backtest.rows().map(|(name, own)| {
            let recall = estimate(own.recall, own.recall_interval);
            (name.to_owned(), [recall, estimate(own.ndcg, own.ndcg_interval), (own.coverage, None)].map(Some).into())
        });
        BacktestSection {
            run,
            about: backtest.describe(),
            top: Some(backtest.top),
            metrics: vec![format!("recall@{}", backtest.top), format!("NDCG@{}", backtest.top), "coverage".to_owned()],
            rows: rows.collect(),
            chart: recall_over_time(&backtest),
            dataset: backtest.dataset,
            notes: backtest.notes,
        }
    }

    fn of_forecasts(backtest: ForecastBacktest, run: String) -> BacktestSection {
        let rows = backtest.rows().map(|(name, own)| {
            let figures = [own.auc.map(|auc| estimate(auc, own.auc_interval)), own.ece.map(|ece| (ece, None))];
            (name.replace('_', " "), figures.into())
        });
        BacktestSection {
            run,
            about: backtest.describe(),
            top: None,
            metrics: ["AUC", "calibration error"].map(String::from).into(),
            rows: rows.collect(),
            chart: auc_over_time(&backtest),
            dataset: backtest.dataset,
            notes: Vec::new(),
        }
    }
}

#[derive(Serialize)]
struct Section {
    dataset: String,
    about: String,
    /// The warnings that `cross train` gives about these figures.
    notes: Vec<&'static str>,
    metrics: &'static [&'static str],
    parts: Vec<&'static str>,
    rows: Vec<Row>,
    charts: Vec<Chart>,
    writer: Option<String>,
    samples: Vec<Sample>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    seeds: usize,
    is_baseline: bool,
    reads_future: bool,
    /// Whether the last epoch of one of its runs was still a clear gain.
    cut_short: bool,
    /// The mean and deviation of each metric, and of the first in each part.
    figures: Vec<Option<(f64, Option<f64>)>>,
    parts: Vec<Option<(f64, Option<f64>)>>,
}

#[derive(Serialize)]
struct Sample {
    id: String,
    text: String,
    /// Times and texts.
    summaries: Vec<[String; 2]>,
}

impl Section {
    fn new(runs: &[&Finished]) -> Section {
        let Results {
            dataset, data_fingerprint, protocol, protocol_fingerprint, task, negatives, test, baselines, ..
        } = &runs[0].results;
        let (metrics, parts) =
            (headlines(*task), Vec::from_iter(PARTS.into_iter().filter(|part| test[part].is_object())));
        let row = |name: &String, tests: Vec<&Value>, reads_future, is_baseline| Row {
            figures: metrics.iter().map(|metric| figure(tests.clone(), metric)).collect(),
            parts: parts.iter().map(|part| figure(tests.clone(), &format!("{part}.{}", metrics[0]))).collect(),
            name: name.clone(),
            seeds: tests.len(),
            reads_future,
            cut_short: false,
            is_baseline,
        };
        let named = |same: Vec<_>| {
            let first: &Finished = same[0];
            (first.row.clone().unwrap_or_else(|| first.name(runs, "")), same)
        };
        let groups: Vec<_> = grouped(runs.iter().copied(), |run| run.settings.clone()).into_iter().map(named).collect();
        let own = groups.iter().map(|(name, same)| {
            let tests = same.iter().map(|run| &run.results.test).collect();
            let cut_short = same.iter().any(|run| run.results.was_cut_short());
            Row { cut_short, ..row(name, tests, same[0].results.reads_future, false) }
        });
        let forecast = ForecastMetrics::deserialize(test).ok();
        let rules =
            test["baselines"].as_object().into_iter().flatten().map(|(name, own)| (name.replace('_', " "), own));
        let baselines = baselines
            .iter()
            .map(|(name, own)| (name.clone(), own))
            .chain(rules)
            .filter(|(name, _)| runs.iter().all(|run| run.results.model != *name));
        let rows = own.chain(baselines.map(|(name, test)| row(&name, vec![test], false, true))).collect();
        let negatives = negatives.as_ref().map(|negatives| format!(", negatives: {negatives}")).unwrap_or_default();
        let is_sample = protocol.test_queries.is_some_and(|most| test["queries"] == most);
        let notes = [
            protocol.query_text.then_some(
                "Queries carry the event's own text, so these figures do not compare with those of other runs.",
            ),
            is_sample.then_some("The test events are a sample."),
        ];
        Section {
            dataset: dataset.clone(),
            notes: notes.into_iter().flatten().collect(),
            about: match &forecast {
                Some(own) => format!(
                    "Forecasts of {}, at {} snapshots, data {data_fingerprint}",
                    own.question,
                    own.snapshots.len()
                ),
                None => format!(
                    "Task {}, protocol {} ({protocol_fingerprint}){negatives}, data {data_fingerprint}",
                    task.name(),
                    protocol.name
                ),
            },
            charts: (forecast.iter().flat_map(|own| forecast_charts(&groups[0].0, own)))
                .chain(learning_curves(&groups))
                .chain(robustness_curves(runs, metrics[0]))
                .collect(),
            metrics,
            rows,
            parts,
            writer: None,
            samples: Vec::new(),
        }
    }

    fn describe_data(&mut self, workspace: &Workspace, runs: &[&Finished]) -> Result<()> {
        let (dataset, lineage) =
            RunMetadata::read(&runs[0].folder)?.dataset(&runs[0].manifest, &runs[0].folder, workspace)?;
        ensure!(lineage == Lineage::Same, "it has changed since the runs");
        self.charts
            .extend((!dataset.is_static() && runs[0].results.task != Task::Forecast).then(|| repeat_pattern(&dataset)));
        let recipes = runs.iter().filter_map(|run| Some((run, run.manifest.recipe.as_ref()?)));
        let telling = recipes.min_by_key(|(_, recipe)| (recipe.control.is_some(), recipe.writer.prompt().is_none()));
        let Some((run, recipe)) = telling else { return Ok(()) };
        let workspace = &workspace.for_dataset(&dataset)?;
        restore_replies(workspace, &run.folder, recipe, &dataset.graph)?;
        let chains = workspace.summarizer()?.read(&dataset.graph, recipe)?.0;
        let mut nodes =
            Vec::from_iter((0..dataset.graph.nodes().len() as NodeId).filter(|&node| !chains.of(node).is_empty()));
        nodes.sort_by_key(|&node| usize::MAX - chains.of(node).len());
        let sample = |&node: &NodeId| {
            let latest = chains.of(node).iter().rev().take(SAMPLED_SUMMARIES).rev();
            let summaries = latest
                .map(|own| [format_time(own.time, dataset.graph.clock()), chains.texts().get(own.text).to_owned()]);
            Sample {
                id: dataset.id(node).to_owned(),
                text: dataset.text(node).to_owned(),
                summaries: summaries.collect(),
            }
        };
        (self.writer, self.samples) = (Some(recipe.label()), nodes.iter().take(SAMPLED_NODES).map(sample).collect());
        Ok(())
    }
}

impl Overview {
    /// The overview of these folders, each a run's or a study's. Where a dataset is not at hand, its charts and
    /// summaries are left out.
    pub fn of(workspace: &Workspace, folders: &[impl AsRef<Path>], progress: &dyn Progress) -> Result<Overview> {
        let mut runs = Vec::new();
        let (mut backtests, mut histories) = (Vec::new(), Vec::new());
        for folder in folders.iter().map(AsRef::as_ref) {
            let listed = match folder.join(LISTING) {
                path if path.exists() => files::read_json::<Vec<Listed>>(&path)?
                    .into_iter()
                    .map(|own| (folder.join(own.run), Some(own.row)))
                    .collect(),
                _ => vec![(folder.to_owned(), None)],
            };
            for (folder, row) in listed {
                let manifest = Manifest::read_finished(&folder)?;
                let (is_refit, history) = (manifest.refit.is_some(), HistorySection::read(&folder, &manifest.dataset)?);
                let backtest = BacktestSection::read(&folder)?;
                ensure_argument!(
                    !is_refit || backtest.is_some() || history.is_some(),
                    "{} is a refit, and has no test figures: report on the run that it was made from",
                    folder.display()
                );
                backtests.extend(backtest);
                histories.extend(history);
                if !is_refit {
                    runs.push(Finished::read(folder, row)?);
                }
            }
        }
        ensure!(runs.len() + backtests.len() + histories.len() > 0, "there is no finished run to report on");
        let kind = |run: &&Finished| {
            (run.results.data_fingerprint.clone(), run.results.protocol_fingerprint.clone(), run.results.task)
        };
        let section = |runs: Vec<&Finished>| {
            // A run that is given twice is one seed.
            let runs = grouped(runs, |run| (run.settings.clone(), run.results.seed));
            let runs: Vec<_> = runs.iter().map(|same| same[0]).collect();
            let mut section = Section::new(&runs);
            if let Err(error) = section.describe_data(workspace, &runs) {
                progress.note(&format!("The report leaves out the data of {}: {error:#}", section.dataset));
            }
            section
        };
        Ok(Overview { sections: grouped(&runs, kind).into_iter().map(section).collect(), backtests, histories })
    }
}
