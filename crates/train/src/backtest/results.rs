//! What a backtest found.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use cross_common::quote;
use cross_data::{Dataset, End, RecordBatch, batch, format_time, number_array, text_array};
use cross_engine::{BACKTEST, Prediction, Run, files, run_files};
use cross_graph::Time;
use serde::{Deserialize, Serialize};

use super::MODEL;

/// Lists are hardly personal once this share of them start alike.
const IMPERSONAL: f64 = 0.5;
/// Below this share of repeats, listing a source's old destinations is a waste of places.
const FEW_REPEATS: f64 = 0.01;

/// A backtest's figures. They name no node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BacktestResults {
    /// The model's label.
    pub model: String,
    /// The dataset's name.
    pub dataset: String,
    /// The dataset's fingerprint.
    pub data_fingerprint: String,
    /// The length of a period, as the user wrote it.
    pub every: String,
    /// The length of a list.
    pub top: usize,
    /// Whether only destinations that are new to the source were listed and counted.
    pub new_only: bool,
    /// Whether each destination got a list of sources, and not each source one of destinations.
    #[serde(default)]
    pub for_destinations: bool,
    /// The one type of event that the lists were for.
    #[serde(default, rename = "type")]
    pub event_type: Option<String>,
    /// How many of a source's first destinations in a period its list was told.
    #[serde(default)]
    pub with_first: usize,
    /// Whether the model ranked short lists of the destinations, as its predictions then do too.
    pub shortlisted: bool,
    /// Whether the summaries' schedule read the future, so that the figures are too good.
    pub reads_future: bool,
    /// The number of periods with a list.
    pub periods: usize,
    /// The number of each method's lists: one for each period and node that was active in it.
    pub lists: usize,
    /// How often an active node was left out of `methods`, as it was unknown at the period's start.
    pub unknown_sources: usize,
    /// The share of the true destinations that their source had gone to before the period.
    pub repeat_share: f64,
    /// The share of the model's lists that start with their period's commonest first destination, if periods have
    /// enough lists to tell.
    pub same_first: Option<f64>,
    /// The figures of `model`, the baselines and any lists that were compared.
    pub methods: BTreeMap<String, MethodResults>,
    /// The half-life that each rule chose on the periods before the replay, in the data's unit of time.
    #[serde(default)]
    pub half_lives: BTreeMap<String, f64>,
    /// The figures of the pairs whose source had had no event at their period's start, if there are any.
    pub new_sources: Option<NewNodeResults>,
    /// The figures of the pairs whose destination had had none.
    pub new_destinations: Option<NewNodeResults>,
    /// Each period's figures, in order.
    pub by_period: Vec<PeriodResults>,
    /// What the user should know before trusting the lists, in sentences.
    pub notes: Vec<String>,
    /// The model's lists, each entry with its period's start.
    #[serde(skip)]
    pub predictions: Vec<(Time, Prediction)>,
}

/// One method's means over all lists. Intervals are of 95 %, and `None` if there is only one source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MethodResults {
    /// The share of a source's destinations in the period that its list held.
    pub recall: f64,
    /// The normalised discounted cumulative gain.
    pub ndcg: f64,
    /// The share of the eligible destinations that any list held.
    pub coverage: f64,
    /// The interval of `recall`.
    pub recall_interval: Option<[f64; 2]>,
    /// The interval of `ndcg`.
    pub ndcg_interval: Option<[f64; 2]>,
    /// The model's recall less this method's.
    pub model_lead: f64,
    /// The interval of `model_lead`, which pairs the lists.
    pub model_lead_interval: Option<[f64; 2]>,
}

/// How the true pairs with a new node fared. A node that was not known at all got a newcomer's list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewNodeResults {
    /// The number of such pairs.
    pub pairs: usize,
    /// For each method, the share of them that its lists held.
    pub recall: BTreeMap<String, f64>,
}

/// One period's figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeriodResults {
    /// When its lists were made, as the user would write it.
    pub start: String,
    /// The number of each method's lists.
    pub lists: usize,
    /// Each method's mean recall.
    pub recall: BTreeMap<String, f64>,
}

impl BacktestResults {
    /// Keeps the figures in the run's folder, in place of earlier ones, for a report to plot.
    pub fn save(&self, run: &Run) -> Result<()> {
        files::write_json(&run_files(&run.folder).join(BACKTEST), self)
    }

    /// The figures that were last saved in a run's folder, if any.
    pub fn read(folder: &Path) -> Result<Option<BacktestResults>> {
        let path = run_files(folder).join(BACKTEST);
        path.exists().then(|| files::read_json(&path)).transpose()
    }

    /// The methods with the model first.
    pub fn rows(&self) -> impl Iterator<Item = (&str, &MethodResults)> {
        let (model, others): (Vec<_>, Vec<_>) = self.methods.iter().partition(|(name, _)| *name == MODEL);
        model.into_iter().chain(others).map(|(name, results)| (name.as_str(), results))
    }

    fn given(&self) -> End {
        if self.for_destinations { End::Destination } else { End::Source }
    }

    /// What was replayed, in one line.
    pub fn describe(&self) -> String {
        format!(
            "{} on {} ({}): top {} of {} {}s{}{}, made every {}; {} lists in {} periods",
            self.model,
            self.dataset,
            self.data_fingerprint,
            self.top,
            if self.new_only { "the new" } else { "all" },
            self.given().other().name(),
            self.event_type.as_ref().map_or(String::new(), |name| format!(" for the type {}", quote(name))),
            if self.with_first > 0 { format!(" after the first {}", self.with_first) } else { String::new() },
            self.every,
            self.lists,
            self.periods
        )
    }

    /// The model's lists in the ids of `dataset`, best first: `source`, `destination`, `time` and `score`.
    pub fn lists_table(&self, dataset: &Dataset) -> RecordBatch {
        let predictions = || self.predictions.iter().map(|(_, prediction)| prediction);
        let times: Vec<_> =
            self.predictions.iter().map(|&(time, _)| format_time(time, dataset.graph.clock())).collect();
        batch(vec![
            ("source", text_array(predictions().flat_map(|prediction| prediction.source).map(|node| dataset.id(node)))),
            ("destination", text_array(predictions().map(|prediction| dataset.id(prediction.destination)))),
            ("time", text_array(&times)),
            ("score", number_array(predictions().map(|prediction| prediction.score))),
        ])
    }

    pub(super) fn findings(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.reads_future {
            notes.push("The summaries' schedule reads the future, so these figures are not leak-free.".to_owned());
        }
        if let Some(share) = self.same_first.filter(|&share| share >= IMPERSONAL) {
            notes.push(format!(
                "The lists are hardly personal: within a period, {:.0}% of them start with the same {}.",
                100.0 * share,
                self.given().other().name()
            ));
        }
        let is_close = |results: &MethodResults| results.model_lead_interval.is_none_or(|[low, _]| low <= 0.0);
        let close: Vec<_> = self.rows().skip(1).filter(|(_, results)| is_close(results)).map(|row| row.0).collect();
        if !close.is_empty() {
            notes.push(format!("The model's recall is not clearly above that of: {}.", close.join(", ")));
        }
        if !self.new_only && self.repeat_share < FEW_REPEATS {
            notes.push("Sources hardly ever return to a destination, so `new_only` suits this data better.".to_owned());
        }
        if self.unknown_sources > 0 {
            notes.push(format!(
                "Left out: {} active {}s that were still unknown at their period's start. They count among the new ones.",
                self.unknown_sources,
                self.given().name()
            ));
        }
        if self.shortlisted {
            notes.push("The model ranked short lists, as `predict` does; `exhaustive` ranks all.".to_owned());
        }
        notes
    }
}
