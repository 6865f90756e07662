//! The heads that a question needs. One that the run has not stored is fitted when it is first needed.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use cross_common::ensure_argument;
use cross_data::End;
use cross_ranker::{DraftHead, Ranker, SourceHead, TypeHead};

use super::{engine::Engine, ranking::RankOptions, snapshot::Snapshot};

/// The heads that an engine has fitted.
#[derive(Default)]
pub(super) struct FittedHeads {
    sessions: OnceLock<DraftHead>,
    sources: OnceLock<SourceHead>,
    types: OnceLock<TypeHead>,
}

/// No lock is held during a fit, since its parallel work could take up another question that waits for the same lock.
fn stored_or<'a, T>(
    stored: &'a Option<Arc<T>>,
    kept: &'a OnceLock<T>,
    fit: impl FnOnce() -> Result<T>,
) -> Result<&'a T> {
    match stored.as_deref().or(kept.get()) {
        Some(head) => Ok(head),
        None => fit().map(|head| kept.get_or_init(|| head)),
    }
}

impl Engine {
    /// The snapshot's ranker, with all that it takes to rank the other end for nodes at the `given` one.
    pub(super) fn ranker<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        given: End,
        options: &RankOptions,
    ) -> Result<Ranker<'a>> {
        let (run, mut ranker) = (self.run(), snapshot.ranker());
        if given == End::Destination {
            ensure_argument!(!options.is_draft(), "`text` and `with` are for finding destinations, and not sources");
            ranker.sources = Some(self.source_head()?);
        } else if options.text.is_some() || options.is_draft() && run.takes_drafts() {
            ranker.head()?;
            ranker.context.messages = Some(self.messages());
            ensure_argument!(
                options.text.as_ref().is_none_or(String::is_empty) || !self.messages().is_empty(),
                "no event of {} has a text to compare the draft's with",
                self.dataset().name
            );
        } else if options.is_draft() {
            ensure_argument!(
                run.can_be_calibrated(),
                "`with` needs a run of `task` link, whose model is no language model"
            );
            let fit = || DraftHead::fit_sessions(&mut run.scorer(self.prepared())?, &self.fitting());
            ranker.head = Some(stored_or(&run.heads.sessions, &self.indexes.heads.sessions, fit)?);
        }
        if let Some(asked) = options.event_type {
            let (past, name) = (snapshot.past(), &self.dataset().name);
            ensure_argument!(past.types().any(|own| own == asked), "{name} has no event of that type before that time");
            ranker.types = Some(self.type_head()?);
        }
        Ok(ranker)
    }

    fn fitting(&self) -> cross_ranker::Fitting<'_> {
        self.run().fitting(self.dataset(), self.prepared(), &*self.progress)
    }

    fn source_head(&self) -> Result<&SourceHead> {
        stored_or(&self.run().heads.sources, &self.indexes.heads.sources, || SourceHead::fit(&self.fitting()))
    }

    pub(super) fn type_head(&self) -> Result<&TypeHead> {
        stored_or(&self.run().heads.types, &self.indexes.heads.types, || TypeHead::fit(&self.fitting()))
    }
}
