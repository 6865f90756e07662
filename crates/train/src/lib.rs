//! Training models, testing them, and comparing many.
//!
//! An [`Experiment`] is a dataset and a config. It trains a model, one [`Epoch`] at a time, tests it, and leaves a run's
//! folder with its [`Results`]; [`evaluate`] tests a saved run again. A [`Study`] runs a [`Grid`] of experiments as one
//! table, and [`ablate`] says whether a run's summaries helped.
//!
//! An experiment needs a workspace, which programs get from `cross::workspace`; that crate's example trains a model.
//! This one only reads a grid:
//!
//! ```
//! let grid: cross_train::Grid = toml::from_str("datasets = ['demo']\nmodels = ['tgn', 'cross(tgn)']")?;
//! assert_eq!((grid.models.len(), grid.seeds), (2, vec![0]));
//! # anyhow::Ok(())
//! ```

#![deny(missing_docs)]

mod backtest;
mod benchmark;
mod evaluate;
mod experiment;
mod fit;
mod forecast;
mod quick;
mod refit;
mod static_graph;
mod study;
mod update;

pub use backtest::{Backtest, BacktestResults, MethodResults, NewNodeResults, PeriodResults};
pub use benchmark::{Benchmark, BenchmarkResults, QueryPeriod};
pub use evaluate::{Results, TaskResults, TypeResults};
pub use experiment::{Experiment, Setup, evaluate};
pub use fit::{Epoch, EpochRunner};
pub use forecast::{
    AmountMetrics, ForecastBacktest, ForecastMetrics, GroupWorth, MethodMetrics, SnapshotMetrics, ablate_forecast,
};
pub use quick::{RunOrData, quick_fit};
pub use refit::{Refitted, refit};
pub use study::*;
pub use update::{Check, QualityHistory, Share, Update, Updated, Verdict};
