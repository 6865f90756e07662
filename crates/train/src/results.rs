//! A run's figures, and measuring a saved run again.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, bail, ensure};
use cross_common::Progress;
use cross_data::Dataset;
use serde::{Deserialize, Serialize};

use crate::{
    Answers, Breakdown, ByDegree, ClassMetrics, Epoch, Outcome, Periods, Protocol, Run, Scene, Task, TextMetrics,
    Workspace,
    examiner::{Examiner, Tested},
};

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
pub enum Measured {
    Links(Box<Results>),
    Classes(Box<Results<ByDegree<ClassMetrics>>>),
    Texts(Box<Results<ByDegree<TextMetrics>>>),
}

impl Measured {
    pub fn links(self) -> Result<Results> {
        let Measured::Links(results) = self else { bail!("the run does not predict links") };
        Ok(*results)
    }
}

impl Run {
    /// [`Run::measure`], for the link task.
    pub fn evaluate(
        &self,
        workspace: &Workspace,
        dataset: &Dataset,
        protocol: &Protocol,
        progress: &dyn Progress,
    ) -> Result<Results> {
        self.measure(workspace, dataset, protocol, progress)?.links()
    }

    /// Scores the protocol's test period, less any part of it that the run was trained or validated on.
    pub fn measure(
        &self,
        workspace: &Workspace,
        dataset: &Dataset,
        protocol: &Protocol,
        progress: &dyn Progress,
    ) -> Result<Measured> {
        if self.is_static() {
            return self.measure_static(workspace, dataset, protocol, progress);
        }
        let (trained, own) = (self.manifest.periods, &self.config.protocol);
        let same_split = (protocol.training_end, protocol.validation_end) == (own.training_end, own.validation_end);
        let mut periods = if same_split { trained } else { protocol.periods(dataset)? };
        if periods.validation_end < trained.validation_end {
            progress
                .note("The run was tuned on the start of this protocol's test period, which is therefore left out.");
            periods.validation_end = trained.validation_end;
        }
        if protocol.hidden_nodes != own.hidden_nodes {
            progress.note(
                "Nodes are hidden during training, so the run keeps its own: train under this protocol to hide others.",
            );
        }
        ensure!(
            !periods.test(&dataset.graph).is_empty(),
            "{} has no event after the run's validation period",
            dataset.name
        );
        let protocol = &Protocol { hidden_nodes: own.hidden_nodes, hidden_among: own.hidden_among, ..protocol.clone() };
        let scene = &self.scene(workspace, &dataset.graph, progress)?;
        self.test(workspace, &Examiner { protocol, periods, dataset, scene }, Vec::new(), progress)
    }

    pub(crate) fn test(
        &self,
        workspace: &Workspace,
        examiner: &Examiner,
        epochs: Vec<Epoch>,
        progress: &dyn Progress,
    ) -> Result<Measured> {
        let (scorer, &Examiner { protocol, periods, dataset, scene }) = (self.scorer(examiner.scene)?, examiner);
        if let Some(classes) = self.classifier() {
            let [test, baseline] = classes.test(examiner, scorer, progress)?;
            let baselines = [("commonest class".to_owned(), baseline)].into();
            return Ok(Measured::Classes(
                Results { baselines, epochs, ..self.results(protocol, periods, dataset, scene, test) }.into(),
            ));
        }
        if self.config.task == Task::EdgeText {
            let [test, baseline] = self.test_texts(workspace, examiner, progress)?;
            let baselines = [("last text".to_owned(), baseline)].into();
            return Ok(Measured::Texts(
                Results { baselines, ..self.results(protocol, periods, dataset, scene, test) }.into(),
            ));
        }
        let Tested { breakdown, outcomes, negatives } = examiner.test(scorer, "Testing", progress)?;
        Ok(Measured::Links(
            Results {
                negatives: Some(negatives),
                outcomes,
                epochs,
                ..self.results(protocol, periods, dataset, scene, breakdown)
            }
            .into(),
        ))
    }

    pub(crate) fn results<T>(
        &self,
        protocol: &Protocol,
        periods: Periods,
        dataset: &Dataset,
        scene: &Scene,
        test: T,
    ) -> Results<T> {
        let recipe = self.manifest.recipe.as_ref();
        Results {
            run: self.folder.clone(),
            task: self.config.task,
            model: self.config.model.label(),
            dataset: dataset.name.clone(),
            data_fingerprint: dataset.fingerprint(),
            protocol_fingerprint: protocol.fingerprint(periods, dataset),
            protocol: protocol.clone(),
            negatives: None,
            llm: recipe.or(self.manifest.questions.as_ref()).map_or("none".to_owned(), |recipe| recipe.label()),
            answers: scene.questions.as_ref().map(|questions| questions.answers()),
            reads_future: recipe.is_some_and(|recipe| recipe.schedule.reads_future()),
            seed: self.config.train.seed,
            test,
            baselines: BTreeMap::new(),
            epochs: Vec::new(),
            outcomes: Vec::new(),
        }
    }
}
