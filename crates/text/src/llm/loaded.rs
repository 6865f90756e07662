//! What is kept of a language model from one job to the next.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::{local::LocalModel, remote::Dialect};

/// The language model that was last used: a local model's weights, or the form of request that a server was found to
/// accept. It starts empty, and clones share it.
#[derive(Clone, Default)]
pub struct LoadedModel {
    local: Slot<LocalModel>,
    remote: Slot<Dialect>,
}

/// A value under the name of the model that it belongs to.
type Slot<T> = Arc<Mutex<Option<(String, T)>>>;

impl LoadedModel {
    /// Has `work` use the local model of this identity, which is loaded unless it is the one kept.
    pub(crate) fn with_local<T>(
        &self,
        identity: &str,
        load: impl FnOnce() -> Result<LocalModel>,
        work: impl FnOnce(&mut LocalModel) -> Result<T>,
    ) -> Result<T> {
        with(&self.local, identity, load, work)
    }

    /// Has `work` use and update the dialect of the server's model of this name.
    pub(crate) fn with_dialect<T>(&self, name: &str, work: impl FnOnce(&mut Dialect) -> Result<T>) -> Result<T> {
        with(&self.remote, name, || Ok(Dialect::default()), work)
    }
}

fn with<V, T>(
    slot: &Slot<V>,
    name: &str,
    make: impl FnOnce() -> Result<V>,
    work: impl FnOnce(&mut V) -> Result<T>,
) -> Result<T> {
    let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
    // Another model is dropped before this one is loaded, so that the two are never in memory together.
    let kept = slot.take().filter(|(kept, _)| kept == name);
    let (_, value) = match kept {
        Some(kept) => slot.insert(kept),
        None => slot.insert((name.to_owned(), make()?)),
    };
    work(value)
}
