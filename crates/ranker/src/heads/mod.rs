//! The small networks beside a link model. Each answers one further question from the feature groups of its role.

mod draft;
mod sources;
mod types;

use std::sync::Arc;

use anyhow::Result;
pub use draft::DraftHead;
pub use sources::SourceHead;
pub use types::TypeHead;
pub(crate) use types::{log_size_ratio, log_typed_share};

use crate::{Tensors, scorer::under};

/// The heads that every run can have. They are derived from its data and its model, so one that is missing can be fitted.
#[derive(Clone, Default)]
pub struct Heads {
    /// What continues a basket or a session.
    pub sessions: Option<Arc<DraftHead>>,
    /// What ranks a destination's sources.
    pub sources: Option<Arc<SourceHead>>,
    /// What tells an event's type.
    pub types: Option<Arc<TypeHead>>,
}

/// What the names of each head's tensors start with.
const PREFIXES: [&str; 3] = ["sessions/", "sources/", "types/"];

impl Heads {
    /// All that is stored of them.
    pub fn snapshot(&self) -> Result<Tensors> {
        let each = [
            self.sessions.as_ref().map(|head| head.snapshot()),
            self.sources.as_ref().map(|head| head.snapshot()),
            self.types.as_ref().map(|head| head.scorer.snapshot([])),
        ];
        let mut all = Tensors::new();
        for (prefix, own) in PREFIXES.into_iter().zip(each) {
            all.extend(
                own.transpose()?.into_iter().flatten().map(|(name, tensor)| (format!("{prefix}{name}"), tensor)),
            );
        }
        Ok(all)
    }

    /// The heads that [`Heads::snapshot`] stored.
    pub fn restore(tensors: &Tensors) -> Result<Heads> {
        let [sessions, sources, types] =
            PREFIXES.map(|prefix| Some(under(prefix, tensors)).filter(|own| !own.is_empty()));
        Ok(Heads {
            sessions: sessions.map(|own| DraftHead::restore_for_sessions(&own).map(Arc::new)).transpose()?,
            sources: sources.map(|own| SourceHead::restore(&own).map(Arc::new)).transpose()?,
            types: types.map(|own| TypeHead::restore(&own).map(Arc::new)).transpose()?,
        })
    }
}
