//! The points of a report's charts.

use std::collections::{BTreeSet, HashSet};

use cross_data::Dataset;
use cross_graph::NodeId;
use serde::Serialize;

use super::finished::{Finished, figure, grouped};
use crate::{
    backtest::{BacktestResults, PeriodResults},
    fit::Epoch,
    forecast::{ForecastBacktest, ForecastMetrics},
    update::{Check, QualityHistory},
};

const STRETCHES: usize = 40;

#[derive(Serialize)]
pub(super) struct Chart {
    title: String,
    x: String,
    y: String,
    series: Vec<(String, Vec<(f64, f64)>)>,
}

pub(super) fn learning_curves(rows: &[(String, Vec<&Finished>)]) -> Vec<Chart> {
    let curves = rows.iter().map(|(name, runs)| (name, &runs[0].results.epochs)).filter(|(_, epochs)| epochs.len() > 1);
    let chart = |curves: Vec<(&String, &Vec<Epoch>)>| Chart {
        title: "Learning curves, first seed".into(),
        x: "epoch".into(),
        y: format!("validation {}, %", curves[0].1[0].metric),
        series: curves
            .iter()
            .map(|&(name, epochs)| {
                (name.clone(), (1..).map(f64::from).zip(epochs.iter().map(|epoch| 100.0 * epoch.validation)).collect())
            })
            .collect(),
    };
    grouped(curves, |(_, epochs)| epochs[0].metric.clone()).into_iter().map(chart).collect()
}

/// For each numeric setting, a line through the runs that differ in it alone.
pub(super) fn robustness_curves(runs: &[&Finished], metric: &str) -> Vec<Chart> {
    let chart = |key: &String| {
        let value = |run: &&Finished| run.settings.get(key)?.parse::<f64>().ok();
        let others =
            |run: &&Finished| Vec::from_iter(run.settings.clone().into_iter().filter(|(other, _)| other != key));
        let line = |line: Vec<&Finished>| {
            let point = |same: Vec<&Finished>| {
                Some((value(&same[0])?, 100.0 * figure(same.iter().map(|run| &run.results.test), metric)?.0))
            };
            let mut points: Vec<_> = grouped(line.iter().copied(), value).into_iter().filter_map(point).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            (points.len() > 1).then(|| (line[0].name(runs, key), points))
        };
        let series: Vec<_> = grouped(runs.iter().copied(), others).into_iter().filter_map(line).collect();
        (!series.is_empty()).then(|| Chart {
            title: format!("Robustness to {key}"),
            x: key.clone(),
            y: format!("test {metric}, %"),
            series,
        })
    };
    BTreeSet::from_iter(runs.iter().flat_map(|run| run.settings.keys())).into_iter().filter_map(chart).collect()
}

/// Each method's recall in each period of a backtest. Many periods are pooled into stretches, weighted by their lists.
pub(super) fn recall_over_time(backtest: &BacktestResults) -> Chart {
    let size = backtest.by_period.len().div_ceil(STRETCHES).max(1);
    let line = |method: &str| {
        let point = |(index, stretch): (usize, &[PeriodResults])| {
            let hits = stretch.iter().filter_map(|period| Some(period.recall.get(method)? * period.lists as f64));
            let lists: usize = stretch.iter().map(|period| period.lists).sum();
            ((index * size + 1) as f64, 100.0 * hits.sum::<f64>() / lists as f64)
        };
        (method.to_owned(), backtest.by_period.chunks(size).enumerate().map(point).collect())
    };
    let first = backtest.by_period.first().and_then(|period| period.start.split('T').next()).unwrap_or_default();
    Chart {
        title: "Recall by period".into(),
        x: format!("period, from {first}"),
        y: format!("recall@{}, %", backtest.top),
        series: backtest.rows().map(|(method, _)| line(method)).collect(),
    }
}

/// How true a forecast's probabilities were, and how soon its order finds the active nodes.
pub(super) fn forecast_charts(name: &str, test: &ForecastMetrics) -> [Chart; 2] {
    let diagonal = |name: &str| (name.to_owned(), vec![(0.0, 0.0), (100.0, 100.0)]);
    let bins = test.calibration.iter().map(|bin| (100.0 * bin.expected, 100.0 * bin.observed));
    let gains = test.gains.iter().map(|(method, shares)| {
        let point = |(step, share): (usize, &f64)| (100.0 * step as f64 / (shares.len() - 1) as f64, 100.0 * share);
        (
            if method == "model" { name.to_owned() } else { method.replace('_', " ") },
            shares.iter().enumerate().map(point).collect(),
        )
    });
    let mut gains = Vec::from_iter(gains);
    gains.sort_by_key(|(method, _)| method != name);
    [
        Chart {
            title: "Calibration".into(),
            x: "forecast chance of an event, %".into(),
            y: "nodes that had one, %".into(),
            series: vec![(name.to_owned(), bins.collect()), diagonal("perfect")],
        },
        Chart {
            title: "Gains".into(),
            x: "nodes, from the likeliest down, %".into(),
            y: "active nodes found, %".into(),
            series: gains.into_iter().chain([diagonal("at random")]).collect(),
        },
    ]
}

/// Each method's AUC at each snapshot of a backtest of forecasts.
pub(super) fn auc_over_time(backtest: &ForecastBacktest) -> Chart {
    let line = |method: &str| {
        let points = (1..)
            .zip(&backtest.by_period)
            .filter_map(|(index, own)| Some((f64::from(index), 100.0 * own.auc.get(method)?)));
        (method.replace('_', " "), points.collect())
    };
    let first = backtest.by_period.first().and_then(|period| period.time.split('T').next()).unwrap_or_default();
    Chart {
        title: "AUC by period".into(),
        x: format!("period, from {first}"),
        y: "AUC, %".into(),
        series: backtest.rows().map(|(method, _)| line(method)).collect(),
    }
}

/// What each update has measured.
pub(super) fn quality_over_time(history: &QualityHistory) -> Chart {
    let line = |name: &str, figure: &dyn Fn(&Check) -> Option<f64>| {
        let points =
            (1..).zip(&history.checks).filter_map(|(index, own)| Some((f64::from(index), 100.0 * figure(own)?)));
        (name.replace('_', " "), Vec::from_iter(points))
    };
    let measured = |key: &str| line(key, &|check| Some(check.figures.get(key)?.value));
    let usual = line("usual recall", &|check| check.expected.get("recall").copied());
    let lines = [measured("recall"), usual, measured("auc"), measured("known_sources"), measured("known_destinations")];
    let first = history.checks.first().and_then(|check| check.first.split('T').next()).unwrap_or_default();
    Chart {
        title: "Quality by period".into(),
        x: format!("period, from {first}"),
        y: "%".into(),
        series: lines.into_iter().filter(|(_, points)| !points.is_empty()).collect(),
    }
}

pub(super) fn repeat_pattern(dataset: &Dataset) -> Chart {
    let (events, mut seen) = (dataset.graph.events(), HashSet::new());
    let mut kinds = Vec::with_capacity(events.len());
    for together in events.chunk_by(|a, b| a.time == b.time) {
        let past = dataset.graph.before(together[0].time);
        kinds.extend(together.iter().map(|event| {
            let is_new = |&node: &NodeId| past.history(node).is_empty();
            [seen.contains(&(event.source, event.destination)), [event.source, event.destination].iter().any(is_new)]
        }));
        seen.extend(together.iter().map(|event| (event.source, event.destination)));
    }
    let size = events.len().div_ceil(STRETCHES);
    let line = |kind: usize| {
        let point = |(index, stretch): (usize, &[[bool; 2]])| {
            let share = |part: usize, whole: usize| 100.0 * part as f64 / whole as f64;
            (
                share(index * size + stretch.len(), events.len()),
                share(stretch.iter().filter(|own| own[kind]).count(), stretch.len()),
            )
        };
        kinds.chunks(size).enumerate().map(point).collect()
    };
    Chart {
        title: "Repeats over time".into(),
        x: "events so far, %".into(),
        y: "share of the events, %".into(),
        series: vec![("the pair has met before".into(), line(0)), ("a node is new".into(), line(1))],
    }
}
