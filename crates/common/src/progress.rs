//! How long work tells its caller where it stands.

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

impl<T: Progress + Send + ?Sized> Progress for std::sync::Arc<T> {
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
