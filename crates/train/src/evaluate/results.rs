//! A run's figures, and measuring a saved run again.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, bail};
use cross_data::{Dataset, Split};
use cross_engine::{Answers, PreparedGraph, Run};
use cross_eval::{Breakdown, ByDegree, ClassMetrics, Outcome, Protocol, Task, TextMetrics};
use serde::{Deserialize, Serialize};

use crate::fit::Epoch;

/// What `metrics.json` holds, and `--json` prints. `T` is the task's metrics.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results<T = Breakdown> {
    pub run: PathBuf,
    pub task: Task,
    pub model: String,
    pub dataset: String,
    pub data_fingerprint: String,
    pub protocol: Protocol,
    pub protocol_fingerprint: String,
    /// In words, such as `100 random`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub negatives: Option<String>,
    /// Who wrote the summaries or was asked; `none` if no one.
    pub llm: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<Answers>,
    /// Whether the summaries' schedule read the future, so that the figures are too good.
    pub reads_future: bool,
    pub seed: u64,
    pub test: T,
    /// Simple models on the same questions.
    #[serde(default = "BTreeMap::new", skip_serializing_if = "BTreeMap::is_empty")]
    pub baselines: BTreeMap<String, T>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub epochs: Vec<Epoch>,
    /// Of the link task: each test event's, for paired comparisons.
    #[serde(skip)]
    pub outcomes: Vec<Outcome>,
}

/// The results of any task.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum TaskResults {
    Links(Box<Results>),
    Classes(Box<Results<ByDegree<ClassMetrics>>>),
    Texts(Box<Results<ByDegree<TextMetrics>>>),
}

impl TaskResults {
    pub fn links(self) -> Result<Results> {
        let TaskResults::Links(results) = self else { bail!("the run does not predict links") };
        Ok(*results)
    }
}

impl<T> Results<T> {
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
            model: run.config.model.label(),
            dataset: dataset.name.clone(),
            data_fingerprint: dataset.fingerprint(),
            protocol_fingerprint: protocol.fingerprint(split, dataset),
            protocol: protocol.clone(),
            negatives: None,
            llm: recipe.or(run.manifest.questions.as_ref()).map_or("none".to_owned(), |recipe| recipe.label()),
            answers: prepared.llm.as_ref().map(|questions| questions.answers()),
            reads_future: run.manifest.reads_future(),
            seed: run.config.train.seed,
            test,
            baselines: BTreeMap::new(),
            epochs: Vec::new(),
            outcomes: Vec::new(),
        }
    }
}
