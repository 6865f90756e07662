//! What a run of any task says about given pairs.

use anyhow::Result;
use cross_common::Progress;
use cross_data::{Dataset, Pair};
use cross_eval::{Request, Task};

use crate::{run::Run, workspace::Workspace};

/// One for each pair, in the order given.
pub enum PairPredictions {
    Logits(Vec<f32>),
    /// The likeliest class, and its probability.
    Classes(Vec<(String, f32)>),
    Texts(Vec<String>),
}

impl Run {
    pub fn predict_pairs(
        &self,
        workspace: &Workspace,
        dataset: &Dataset,
        pairs: &[Pair],
        progress: &dyn Progress,
    ) -> Result<PairPredictions> {
        let prepared = self.prepare(workspace, &dataset.graph, progress)?;
        let mut scorer = self.scorer(&prepared)?;
        let request =
            |pair: &Pair| Request { source: pair.source, time: pair.time, candidates: vec![pair.destination] };
        let requests = || pairs.iter().map(request).collect::<Vec<_>>();
        Ok(match self.classifier() {
            Some(classes) => {
                let scores = classes.scores(&mut scorer, &requests(), "Classifying", progress)?;
                PairPredictions::Classes(scores.iter().flat_map(|scores| classes.known.choose(scores)).collect())
            }
            None if self.config.task == Task::EdgeText => PairPredictions::Texts(scorer.write(&requests(), progress)?),
            None => PairPredictions::Logits(scorer.score_pairs(pairs, progress)?),
        })
    }
}
