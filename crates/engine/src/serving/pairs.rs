//! What a run of any task says about given pairs.

use anyhow::Result;
use cross_common::Progress;
use cross_data::Pair;
use cross_eval::{Request, Task};
use rayon::prelude::*;

use crate::{
    drafts::{Draft, DraftQuery, MessageIndex},
    probability::{Calibration, probability_of, score_levelled},
    run::Run,
    scoring::Scorer,
};

/// The requests that are scored at a time, each with its source's rivals.
const REQUESTS_AT_ONCE: usize = 1000;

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

/// Whether the run reads this pair's text.
pub(super) fn is_draft(run: &Run, pair: &Pair) -> bool {
    run.takes_drafts() && !pair.text.trim().is_empty()
}

/// The logit and the probability of each pair. A pair with a text is a draft if there is an `index`. Any other needs a
/// `calibration`, or its probability is not a number.
pub(super) fn rate_pairs(
    run: &Run,
    mut scorer: Scorer,
    pairs: &[Pair],
    index: Option<&MessageIndex>,
    calibration: Option<&Calibration>,
    progress: &dyn Progress,
) -> Result<Vec<(f32, f32)>> {
    let text = |pair: usize| if is_draft(run, &pairs[pair]) { &*pairs[pair].text } else { "" };
    let key = |&pair: &usize| (pairs[pair].time, pairs[pair].source, text(pair));
    let mut order = Vec::from_iter(0..pairs.len());
    order.sort_by_key(key);
    let groups = Vec::from_iter(order.chunk_by(|a, b| key(a) == key(b)));
    let mut rated = vec![(0.0, 0.0); pairs.len()];
    progress.start("Scoring", pairs.len() as u64);
    for groups in groups.chunks(REQUESTS_AT_ONCE) {
        let request = |same: &&[usize]| {
            let (time, source, _) = key(&same[0]);
            Request { source, time, candidates: same.iter().map(|&pair| pairs[pair].destination).collect() }
        };
        let requests = Vec::from_iter(groups.iter().map(request));
        let levelled = score_levelled(&mut scorer, &requests)?;
        let answers = groups.par_iter().zip(&requests).zip(levelled).map(|((same, request), model)| {
            let Some(index) = index.filter(|_| !text(same[0]).is_empty()) else {
                let unknown = || vec![f32::NAN; same.len()];
                let probabilities = calibration.map_or_else(unknown, |calibration| calibration.probabilities(&model));
                return Ok(Vec::from_iter(model.scores.into_iter().zip(probabilities)));
            };
            let past = scorer.prepared.graph.before(request.time);
            let query = DraftQuery::new(index, past, &run.metadata.facts, request.source, &Draft::of(text(same[0])));
            let logits = run.head()?.logits(query.rows(&request.candidates, &model))?;
            Ok(logits.into_iter().map(|logit| (logit, probability_of(logit))).collect())
        });
        let answers = answers.collect::<Result<Vec<_>>>()?.concat();
        progress.advance(answers.len() as u64);
        groups.concat().into_iter().zip(answers).for_each(|(pair, answer)| rated[pair] = answer);
    }
    Ok(rated)
}
