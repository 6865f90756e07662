//! How long work tells its caller where it stands, and learns that the caller has left.

use std::{
    cell::RefCell,
    sync::{Arc, Weak},
};

thread_local! {
    /// Whoever waits for this thread's work, if that can leave.
    static CALLER: RefCell<Option<Weak<()>>> = const { RefCell::new(None) };
}

/// Does work for a caller who holds the `Arc` for as long as it waits.
pub fn work_for<T>(caller: Weak<()>, work: impl FnOnce() -> T) -> T {
    CALLER.set(Some(caller));
    let done = work();
    CALLER.set(None);
    done
}

/// Fails once the caller of [`work_for`] has left. Only work that changes nothing asks.
pub fn ensure_awaited() -> anyhow::Result<()> {
    let has_left = CALLER.with_borrow(|caller| caller.as_ref().is_some_and(|own| own.strong_count() == 0));
    anyhow::ensure!(!has_left, "nobody waits for the answer any more");
    Ok(())
}

/// Receives the progress of one stage at a time, from any thread.
pub trait Progress: Sync {
    /// Begins a stage of `total` steps (0 if unknown), and ends the one before.
    fn start(&self, stage: &str, total: u64);

    /// Counts steps as done. The stage ends when they reach its total.
    fn advance(&self, steps: u64);

    /// A line for the user that is not a result.
    fn note(&self, message: &str);
}

/// Shows nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silent;

impl Progress for Silent {
    fn start(&self, _: &str, _: u64) {}
    fn advance(&self, _: u64) {}
    fn note(&self, _: &str) {}
}

impl<T: Progress + Send + ?Sized> Progress for Arc<T> {
    fn start(&self, stage: &str, total: u64) {
        (**self).start(stage, total);
    }

    fn advance(&self, steps: u64) {
        (**self).advance(steps);
    }

    fn note(&self, message: &str) {
        (**self).note(message);
    }
}
