//! Testing link predictions.

use anyhow::Result;
use cross_common::Progress;
use cross_engine::Scorer;
use cross_eval::{Evaluator, History, HistoryCutoff, LinkEvaluation, Scored};
use cross_graph::Event;

use super::{Pooling, ShortListed};

/// Ranks the test events, showing the model as much of the past as the protocol allows.
pub(crate) fn test_links(
    evaluator: &Evaluator,
    scorer: Scorer,
    pooling: Pooling,
    stage: &str,
    progress: &dyn Progress,
) -> Result<LinkEvaluation> {
    let Evaluator { protocol, split, .. } = *evaluator;
    // DyGLib's EdgeBank knows the training events that training saw, and whole batches of the others.
    let lags = protocol.batch > 0 && scorer.model.counts_exactly();
    let is_visible = |event: &Event| event.time > split.training_end || evaluator.is(Scored::Known, event);
    let reduced = lags.then(|| scorer.prepared.without_text(is_visible));
    let cutoff = match protocol.history {
        History::Streamed if lags => HistoryCutoff::Batched(protocol.batch, split),
        _ => evaluator.cutoff(),
    };
    let scorer = Scorer::new(scorer.model, reduced.as_ref().unwrap_or(scorer.prepared), scorer.device);
    let scorer = &mut ShortListed::new(scorer.within(cutoff), pooling);
    let mut tested = evaluator.test(scorer, stage, progress)?;
    tested.breakdown.all_destinations = evaluator.against_all(scorer, progress)?;
    Ok(tested)
}
