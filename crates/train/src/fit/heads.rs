//! What is fitted on top of a trained model: its calibration and its heads.

use std::sync::Arc;

use anyhow::Result;
use cross_common::Progress;
use cross_data::Dataset;
use cross_engine::{PreparedGraph, Run};
use cross_ranker::{DraftHead, SourceHead, TypeHead};

/// Fits the run's calibration and its heads. A refit has held nothing out, so it keeps those that read the model's scores.
pub(crate) fn fit_heads(
    run: &mut Run,
    dataset: &Dataset,
    prepared: &PreparedGraph,
    progress: &dyn Progress,
) -> Result<()> {
    let trained = run.clone();
    let fitting = &trained.fitting(dataset, prepared, progress);
    if run.can_be_calibrated() && run.manifest.refit.is_none() {
        run.calibration = Some(Arc::new(run.calibrate(dataset, prepared, fitting.held_out.clone(), progress)?));
    }
    if run.config.protocol.query_text && run.manifest.refit.is_none() {
        run.draft_head = Some(Arc::new(DraftHead::fit(&mut trained.scorer(prepared)?, fitting)?));
    }
    // The field's own models are mostly trained for their figures, and an engine fits their heads if it is ever asked to.
    if run.can_be_calibrated() && run.config.model.evidence {
        if run.draft_head.is_none() && run.heads.sessions.is_none() {
            run.heads.sessions = Some(Arc::new(DraftHead::fit_sessions(&mut trained.scorer(prepared)?, fitting)?));
        }
        run.heads.sources = Some(Arc::new(SourceHead::fit(fitting)?));
        let has_types = !run.metadata.facts.records.types.is_empty();
        run.heads.types = has_types.then(|| TypeHead::fit(fitting).map(Arc::new)).transpose()?;
    }
    Ok(())
}
