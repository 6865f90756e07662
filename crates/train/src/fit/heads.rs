//! What is fitted on top of a trained model: its calibration, and the head that reads drafts.

use std::{ops::Range, sync::Arc};

use anyhow::Result;
use cross_common::Progress;
use cross_data::Dataset;
use cross_engine::{PreparedGraph, Run};

use super::draft_head::fit_draft_head;

/// Fits the run's calibration, and its draft head if its protocol asks for one, on a range of events. Both are honest
/// only if the weights were not trained on those events.
pub(crate) fn fit_heads(
    run: &mut Run,
    dataset: &Dataset,
    prepared: &PreparedGraph,
    events: Range<usize>,
    progress: &dyn Progress,
) -> Result<()> {
    if run.can_be_calibrated() {
        run.calibration = Some(Arc::new(run.calibrate(dataset, prepared, events.clone(), progress)?));
    }
    if run.config.protocol.query_text {
        run.draft_head = Some(Arc::new(fit_draft_head(run, dataset, prepared, events, progress)?));
    }
    Ok(())
}
