//! What a run of any task says about given pairs.

use anyhow::Result;
use cross_common::Progress;
use cross_data::{Dataset, Pair};

use crate::{Request, Run, Task, Workspace};

/// One for each pair, in the order given.
pub enum Said {
    Logits(Vec<f32>),
    /// The likeliest class, and its probability.
    Classes(Vec<(String, f32)>),
    Texts(Vec<String>),
}

impl Run {
    pub fn say(
        &self,
        workspace: &Workspace,
        dataset: &Dataset,
        pairs: &[Pair],
        progress: &dyn Progress,
    ) -> Result<Said> {
        let scene = self.scene(workspace, &dataset.graph, progress)?;
        let mut scorer = self.scorer(&scene)?;
        let request =
            |pair: &Pair| Request { source: pair.source, time: pair.time, candidates: vec![pair.destination] };
        let requests = || pairs.iter().map(request).collect::<Vec<_>>();
        Ok(match self.classifier() {
            Some(classes) => {
                let scores = classes.scores(&mut scorer, &requests(), "Classifying", progress)?;
                Said::Classes(scores.iter().flat_map(|scores| classes.known.choose(scores)).collect())
            }
            None if self.config.task == Task::EdgeText => Said::Texts(scorer.write(&requests(), progress)?),
            None => Said::Logits(scorer.score_pairs(pairs, progress)?),
        })
    }
}
