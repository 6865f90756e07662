//! A run's test figures.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, bail};
use cross_data::{Dataset, Split};
use cross_engine::{Answers, PreparedGraph, Run};
use cross_eval::{Breakdown, ByDegree, ClassMetrics, Outcome, Protocol, Task, TextMetrics};
use serde::{Deserialize, Serialize};

use super::types::TypeResults;
use crate::{fit::Epoch, forecast::ForecastMetrics};

/// A smaller gain in the validated metric is noise. It is the default of `train.min_gain`.
const CLEAR_GAIN: f64 = 0.002;

/// A run's test figures, as `metrics.json` holds them and `--json` prints them. `T` is the task's metrics.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results<T = Breakdown> {
    /// The run's folder.
    pub run: PathBuf,
    /// What was predicted.
    pub task: Task,
    /// The model's label.
    pub model: String,
    /// The dataset's name.
    pub dataset: String,
    /// The dataset's fingerprint.
    pub data_fingerprint: String,
    /// How it was measured.
    pub protocol: Protocol,
    /// The fingerprint of that protocol on this split.
    pub protocol_fingerprint: String,
    /// The negatives in words, such as `100 random`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub negatives: Option<String>,
    /// Who wrote the summaries or was asked; `none` if no one.
    pub llm: String,
    /// What a language model was asked, if it was the predictor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<Answers>,
    /// Whether the protocol or the summaries' schedule read the future, so that the figures are too good.
    pub reads_future: bool,
    /// The seed of training.
    pub seed: u64,
    /// The metrics on the test set.
    pub test: T,
    /// The metrics of simple models on the same queries.
    #[serde(default = "BTreeMap::new", skip_serializing_if = "BTreeMap::is_empty")]
    pub baselines: BTreeMap<String, T>,
    /// How well the test events' types were told, if they have any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub types: Option<TypeResults>,
    /// The learning curve.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub epochs: Vec<Epoch>,
    /// In the link task, how each test event fared. Paired comparisons read them.
    #[serde(skip)]
    pub outcomes: Vec<Outcome>,
}

/// The results of any task.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum TaskResults {
    /// The results of link prediction.
    Links(Box<Results>),
    /// The results of classifying nodes or edges.
    Classes(Box<Results<ByDegree<ClassMetrics>>>),
    /// The results of writing events' texts.
    Texts(Box<Results<ByDegree<TextMetrics>>>),
    /// The results of forecasting nodes.
    Forecasts(Box<Results<ForecastMetrics>>),
}

impl TaskResults {
    /// The results of link prediction, or an error for another task.
    pub fn links(self) -> Result<Results> {
        let TaskResults::Links(results) = self else { bail!("the run does not predict links") };
        Ok(*results)
    }
}

impl<T> Results<T> {
    /// Whether the last epoch was still a clear gain, so that more epochs might have given better figures.
    pub fn was_cut_short(&self) -> bool {
        self.epochs.split_last().is_some_and(|(last, earlier)| {
            let mut earlier = earlier.iter().filter(|epoch| epoch.stage == last.stage);
            earlier.all(|epoch| epoch.validation + CLEAR_GAIN < last.validation)
        })
    }

    /// A run's figures on a test set, with no baselines or learning curve yet.
    pub(crate) fn new(
        run: &Run,
        protocol: &Protocol,
        split: Split,
        dataset: &Dataset,
        prepared: &PreparedGraph,
        test: T,
    ) -> Results<T> {
        let recipe = run.manifest.recipe.as_ref();
        Results {
            run: run.folder.clone(),
            task: run.config.task,
            model: run.config.label() + if protocol.query_text { "+query-text" } else { "" },
            dataset: dataset.name.clone(),
            data_fingerprint: dataset.fingerprint(),
            protocol_fingerprint: protocol.fingerprint(split, dataset),
            protocol: protocol.clone(),
            negatives: None,
            llm: recipe.or(run.manifest.questions.as_ref()).map_or("none".to_owned(), |recipe| recipe.label()),
            answers: prepared.llm.as_ref().map(|questions| questions.answers()),
            reads_future: run.manifest.reads_future() || protocol.reads_future(),
            seed: run.config.train.seed,
            test,
            baselines: BTreeMap::new(),
            types: None,
            epochs: Vec::new(),
            outcomes: Vec::new(),
        }
    }
}
