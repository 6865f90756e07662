//! What a run of any task says about given pairs.

use anyhow::Result;
use cross_common::Progress;
use cross_data::Pair;
use cross_eval::{Request, Task};

use crate::run::{Run, Scorer};

/// What a run says about some pairs: one answer for each, in the order given.
#[derive(Clone, Debug, PartialEq)]
pub enum PairPredictions {
    /// The logit of a link.
    Logits(Vec<f32>),
    /// The likeliest class, and its probability.
    Classes(Vec<(String, f32)>),
    /// The text that a language model wrote.
    Texts(Vec<String>),
}

/// What a temporal run says about each pair at its own time.
pub(super) fn predict_temporal_pairs(
    run: &Run,
    mut scorer: Scorer,
    pairs: &[Pair],
    progress: &dyn Progress,
) -> Result<PairPredictions> {
    let request = |pair: &Pair| Request { source: pair.source, time: pair.time, candidates: vec![pair.destination] };
    let requests = || pairs.iter().map(request).collect::<Vec<_>>();
    Ok(match run.classifier() {
        Some(head) => {
            let scores = head.scores(&mut scorer, &requests(), "Classifying", progress)?;
            PairPredictions::Classes(scores.iter().flat_map(|scores| head.known.choose(scores)).collect())
        }
        None if run.config.task == Task::EdgeText => PairPredictions::Texts(scorer.write(&requests(), progress)?),
        None => PairPredictions::Logits(scorer.score_pairs(pairs, progress)?),
    })
}
