//! What a run of any task says about given pairs.

use anyhow::Result;
use cross_common::Progress;
use cross_data::Pair;
use cross_eval::{Request, Task};
use cross_ranker::{Candidates, Query, Ranker};

use crate::{run::Run, scoring::Scorer};

/// The requests that are scored at a time, each with its source's reference set.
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
    let request = |pair: &Pair| Request::new(pair.source, pair.time, vec![pair.destination]);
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

/// The logit and the probability of each pair. Without a calibration, that of a pair that is no draft is not a number.
pub(super) fn rate_pairs<'a>(
    run: &Run,
    ranker: Ranker<'a>,
    mut scorer: Scorer<'a>,
    pairs: &'a [Pair],
    progress: &dyn Progress,
) -> Result<Vec<(f32, f32)>> {
    let text = |pair: usize| is_draft(run, &pairs[pair]).then_some(&*pairs[pair].text);
    let key = |&pair: &usize| (pairs[pair].time, pairs[pair].source, text(pair));
    let mut order = Vec::from_iter(0..pairs.len());
    order.sort_by_key(key);
    let groups = Vec::from_iter(order.chunk_by(|a, b| key(a) == key(b)));
    let mut rated = vec![(0.0, 0.0); pairs.len()];
    progress.start("Scoring", pairs.len() as u64);
    for groups in groups.chunks(REQUESTS_AT_ONCE) {
        let ask = |same: &&[usize]| {
            let (time, source, text) = key(&same[0]);
            let query = Query { text, ..Query::of(source, scorer.prepared.graph.before(time)) };
            Candidates::new(query, same.iter().map(|&pair| pairs[pair].destination).collect())
        };
        let lists = groups.iter().map(ask).collect();
        for (same, list) in groups.iter().zip(ranker.rate(&mut scorer, lists)?) {
            for (&pair, &score) in same.iter().zip(&list.scores) {
                rated[pair] = (score, list.probability(score).unwrap_or(f32::NAN));
            }
            progress.advance(same.len() as u64);
        }
    }
    Ok(rated)
}
