//! A run's figures, and measuring a saved run again.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Result, ensure};
use cross_data::Dataset;
use cross_text::Progress;
use serde::{Deserialize, Serialize};

use crate::{Breakdown, Epoch, Exam, Outcome, Periods, Protocol, Run, Scene, Workspace};

/// About five minutes' candidates.
const LONG_TEST: usize = 25_000_000;

/// What `metrics.json` holds, and `--json` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub run: PathBuf,
    pub model: String,
    pub dataset: String,
    pub data_fingerprint: String,
    pub protocol: Protocol,
    pub protocol_fingerprint: String,
    /// Who wrote the summaries; `none` if the model read none.
    pub llm: String,
    /// Whether the summaries' schedule read the future, so that the figures are too good.
    pub reads_future: bool,
    pub seed: u64,
    pub test: Breakdown,
    /// Simple models on the same candidates.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub baselines: BTreeMap<String, Breakdown>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub epochs: Vec<Epoch>,
    /// Each test event's, for paired comparisons.
    #[serde(skip)]
    pub outcomes: Vec<Outcome>,
}

impl Protocol {
    pub fn test<'a>(&self, dataset: &'a Dataset, periods: Periods) -> Exam<'a> {
        let exam = Exam::new(dataset, periods.test(&dataset.graph), self.test_queries, self.negatives);
        if self.all_destinations { exam.against_all() } else { exam }
    }
}

impl Run {
    /// Scores the protocol's test period, less any part of it that the run was trained or validated on.
    pub fn evaluate(
        &self,
        workspace: &Workspace,
        dataset: &Dataset,
        protocol: &Protocol,
        progress: &dyn Progress,
    ) -> Result<Results> {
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
        let protocol = Protocol { hidden_nodes: own.hidden_nodes, ..protocol.clone() };
        self.results(dataset, &self.scene(workspace, &dataset.graph, progress)?, protocol, periods, progress)
    }

    pub(crate) fn results(
        &self,
        dataset: &Dataset,
        scene: &Scene,
        mut protocol: Protocol,
        periods: Periods,
        progress: &dyn Progress,
    ) -> Result<Results> {
        let exam = protocol.test(dataset, periods);
        if exam.candidates() > LONG_TEST {
            progress.note("This test is long. To rank a sample of its events, add --set protocol.test_queries=5000.");
        }
        let (test, outcomes) = exam.take(&mut self.scorer(scene), "Testing", progress)?;
        if dataset.negatives.is_some() {
            protocol.negatives = 1;
        }
        let recipe = self.manifest.recipe.as_ref();
        Ok(Results {
            run: self.folder.clone(),
            model: self.config.model.label(),
            dataset: dataset.name.clone(),
            data_fingerprint: dataset.graph.fingerprint().to_owned(),
            protocol_fingerprint: protocol.fingerprint(periods),
            protocol,
            llm: recipe.map_or("none".to_owned(), |recipe| recipe.label()),
            reads_future: recipe.is_some_and(|recipe| recipe.schedule.reads_future()),
            seed: self.config.train.seed,
            test,
            baselines: BTreeMap::new(),
            epochs: Vec::new(),
            outcomes,
        })
    }
}
