//! An engine that many threads ask, while new events arrive and its run is replaced.

use std::sync::{
    Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard,
    atomic::{AtomicU64, Ordering},
};

use anyhow::{Context, Result, anyhow};
use cross_common::not_found;
use cross_data::{Dataset, Import, Library};

use super::{engine::Engine, observe::Observed};

/// An [`Engine`] behind a lock that a change holds only for its last, quick step. So no query waits for a disk, a text
/// encoder or a language model.
pub struct SharedEngine {
    engine: RwLock<Engine>,
    /// Changes take turns here.
    turn: Mutex<()>,
    /// A change's last step waits here for slow questions. If it waited at the engine's own lock, it would hold up every
    /// quick question behind it.
    gate: RwLock<()>,
    /// The revision of the stored dataset that the engine holds, if it follows that.
    revision: Option<AtomicU64>,
}

fn broken<T>(_: PoisonError<T>) -> anyhow::Error {
    anyhow!("an earlier change of the history failed half way: open the run again")
}

fn ensure_stored(dataset: &Dataset) -> Result<()> {
    match std::fs::exists(&dataset.reference) {
        Ok(false) => {
            Err(not_found!("the dataset {} has been removed: import it again, or stop the server", dataset.name))
        }
        _ => Ok(()),
    }
}

impl SharedEngine {
    /// Shares an engine. It stops answering once anything is erased from its dataset.
    pub fn new(engine: Engine) -> SharedEngine {
        SharedEngine { engine: RwLock::new(engine), turn: Mutex::new(()), gate: RwLock::new(()), revision: None }
    }

    /// Shares an engine that never answers from events that were taken out of its imported dataset. When another
    /// process does that, the next question or change waits until the dataset is read again, and fails if it cannot be.
    pub fn following(engine: Engine) -> SharedEngine {
        SharedEngine { revision: Some(engine.dataset().revision.into()), ..SharedEngine::new(engine) }
    }

    /// Asks a question that takes milliseconds.
    pub fn ask<T>(&self, question: impl FnOnce(&Engine) -> Result<T>) -> Result<T> {
        self.follow()?;
        question(&*self.read()?)
    }

    /// Asks a question that may take long. Changes wait for it, and quick questions do not.
    pub fn ask_slowly<T>(&self, question: impl FnOnce(&Engine) -> Result<T>) -> Result<T> {
        self.follow()?;
        let _gate = self.gate.read().unwrap_or_else(PoisonError::into_inner);
        question(&*self.read()?)
    }

    /// As [`Engine::observe`]. With a library to `store` them in, the rows are on the disk before any answer rests on
    /// them, and rows that cannot be stored are not observed.
    pub fn observe(&self, rows: &Import, store: Option<&Library>) -> Result<Observed> {
        self.follow()?;
        let _turn = self.take_turn();
        let reference = self.read()?.dataset().reference.clone();
        store.map(|library| library.appendable(&reference)).transpose()?;
        let observation = self.read()?.prepare(rows)?;
        let appended = store.map(|library| library.append(&reference, rows)).transpose()?;
        let _gate = self.close_gate();
        let observed = self.engine.write().map_err(broken)?.commit(observation)?;
        if let Some((revision, [before, after])) = self.revision.as_ref().zip(appended.map(|done| done.revisions)) {
            // If another process has revised the dataset meanwhile, that is still to be followed.
            revision.compare_exchange(before, after, Ordering::SeqCst, Ordering::SeqCst).ok();
        }
        Ok(observed)
    }

    /// Goes over to the engine that `open` returns. The old one answers until then, and for good if that fails. No event
    /// is observed meanwhile, so the new engine misses none that was stored.
    pub fn replace(&self, open: impl FnOnce() -> Result<Engine>) -> Result<()> {
        let _turn = self.take_turn();
        self.go_over_to(open()?);
        Ok(())
    }

    /// Reads the dataset again if it has been revised.
    fn follow(&self) -> Result<()> {
        let Some(revision) = &self.revision else { return self.read()?.ensure_unerased() };
        let is_revised = || anyhow::Ok(self.read()?.dataset().is_revised_since(revision.load(Ordering::SeqCst)));
        if is_revised()? {
            let _turn = self.take_turn();
            if is_revised()? {
                self.read().and_then(|engine| ensure_stored(engine.dataset()))?;
                let reopened = self.read()?.reopened().map_err(|error| anyhow!("{error:#}"));
                self.go_over_to(reopened.context("the dataset has changed, and cannot be read again")?);
            }
        }
        Ok(())
    }

    /// The caller has the turn.
    fn go_over_to(&self, new: Engine) {
        new.warm_up();
        let _gate = self.close_gate();
        let mut engine = self.engine.write().unwrap_or_else(PoisonError::into_inner);
        self.revision.iter().for_each(|revision| revision.store(new.dataset().revision, Ordering::SeqCst));
        let old = std::mem::replace(&mut *engine, new);
        self.engine.clear_poison();
        drop(engine);
        drop(old);
    }

    fn read(&self) -> Result<RwLockReadGuard<'_, Engine>> {
        self.engine.read().map_err(broken)
    }

    fn take_turn(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn close_gate(&self) -> RwLockWriteGuard<'_, ()> {
        self.gate.write().unwrap_or_else(PoisonError::into_inner)
    }
}
