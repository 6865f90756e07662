//! Finished cells, averaged over their seeds.

use std::path::PathBuf;

use anyhow::Result;
use cross_common::invalid_argument;
use cross_eval::Task;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::grid::Cell;
use crate::evaluate::Results;

/// In a study's folder: the list of its finished runs.
pub(super) const LISTING: &str = "cells.json";

/// One metric of one row, on one dataset under one protocol.
#[derive(Clone, Debug, Serialize)]
pub struct Figure {
    /// The name of the row.
    pub row: String,
    /// The name of its table, in a grid that has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    /// The dataset, as the grid names it.
    pub dataset: String,
    /// The dataset's fingerprint.
    pub data_fingerprint: String,
    /// The protocol's fingerprint.
    pub protocol_fingerprint: String,
    /// The metric's dotted path.
    pub metric: String,
    /// Whether the protocol or the summaries' schedule read the future.
    pub reads_future: bool,
    /// Whether the best epoch of some seed was its last.
    pub cut_short: bool,
    /// The value of each seed that is finished.
    pub values: Vec<f64>,
    /// Their mean.
    pub mean: f64,
    /// Their sample standard deviation; `None` for one seed.
    pub deviation: Option<f64>,
    /// For each seed that was run at one go, the seconds of its fit and its test, times the threads that it had.
    pub thread_seconds: Vec<f64>,
}

/// A finished run of a study.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    /// The name of its row.
    pub row: String,
    /// Its folder, relative to the study's.
    pub run: PathBuf,
}

/// Where a study stands.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outcomes {
    /// The figures of the finished cells.
    pub figures: Vec<Figure>,
    /// Their runs.
    pub runs: Vec<Listed>,
    /// The number of cells that are still to run.
    pub pending: usize,
    /// A line for each cell that failed.
    pub failures: Vec<String>,
}

pub(super) fn mean_and_deviation(values: &[f64]) -> (f64, Option<f64>) {
    let (count, mean) = (values.len() as f64, values.iter().sum::<f64>() / values.len() as f64);
    let squares = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>();
    (mean, (count > 1.0).then(|| (squares / (count - 1.0)).sqrt()))
}

/// The metrics that stand for a task, the usual one first.
pub(super) fn headlines(task: Task) -> &'static [&'static str] {
    match task {
        Task::Link => &["mrr", "hits_at_10", "ap", "auc"],
        Task::Node | Task::Edge => &["accuracy", "f1", "macro_f1", "auc"],
        Task::EdgeText => &["rouge_l.f1", "bert_score.f1"],
        Task::Forecast => &["auc", "ece"],
    }
}

/// `None` for a part of the breakdown that has no queries.
pub(super) fn look_up(test: &Value, metric: &str) -> Result<Option<f64>> {
    let found =
        metric.split('.').try_fold(test, |value, key| if value.is_null() { Some(value) } else { value.get(key) });
    found.filter(|value| !value.is_object()).map(Value::as_f64).ok_or_else(|| {
        let names = Vec::from_iter(test.as_object().into_iter().flat_map(|all| all.keys().map(String::as_str)));
        invalid_argument!(
            "the results have no metric `{metric}`; they have {}, where a part takes a dot, as in tail.auc",
            names.join(", ")
        )
    })
}

impl Outcomes {
    pub(super) fn add(
        &mut self,
        cell: &Cell,
        run: PathBuf,
        results: &Results<Value>,
        thread_seconds: Option<f64>,
    ) -> Result<()> {
        self.runs.push(Listed { row: cell.row.clone(), run });
        let metrics = &cell.metrics;
        let usual = metrics.is_empty().then_some(headlines(results.task)[0]);
        for metric in metrics.iter().map(String::as_str).chain(usual) {
            let Some(value) = look_up(&results.test, metric)? else { continue };
            let is_own = |figure: &Figure| {
                (&figure.row, &figure.dataset, &*figure.metric) == (&cell.row, &cell.dataset, metric)
                    && figure.table == cell.table
            };
            let index = self.figures.iter().rposition(is_own).unwrap_or_else(|| {
                self.figures.push(Figure {
                    row: cell.row.clone(),
                    table: cell.table.clone(),
                    thread_seconds: Vec::new(),
                    dataset: cell.dataset.clone(),
                    data_fingerprint: results.data_fingerprint.clone(),
                    protocol_fingerprint: results.protocol_fingerprint.clone(),
                    metric: metric.to_owned(),
                    reads_future: results.reads_future,
                    cut_short: false,
                    values: Vec::new(),
                    mean: 0.0,
                    deviation: None,
                });
                self.figures.len() - 1
            });
            let figure = &mut self.figures[index];
            figure.values.push(value);
            figure.thread_seconds.extend(thread_seconds);
            figure.cut_short |= results.was_cut_short();
            (figure.mean, figure.deviation) = mean_and_deviation(&figure.values);
        }
        Ok(())
    }
}
