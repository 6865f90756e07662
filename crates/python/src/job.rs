//! Work on a thread of its own, while the caller's thread shows progress and listens for Ctrl-C.

use std::{
    cell::RefCell,
    panic::{self, AssertUnwindSafe},
    process,
    sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError},
    thread,
    time::Duration,
};

use cross::common::{Error, Progress};
use pyo3::prelude::*;

const TICK: Duration = Duration::from_millis(100);
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// The process that made the first call, and so has the threads that all work waits for.
static OWNER: OnceLock<u32> = OnceLock::new();

/// A Python function of the stage's name, its steps done, its total and the new notes.
pub type Reporter<'py> = Bound<'py, PyAny>;

#[derive(Default)]
struct Job {
    state: Mutex<State>,
    finished: Condvar,
}

#[derive(Default)]
struct State {
    stage: String,
    done: u64,
    total: u64,
    notes: Vec<String>,
    is_cancelled: bool,
    is_finished: bool,
}

/// What cancelled work unwinds with.
struct Cancelled;

thread_local! {
    static CURRENT: RefCell<Option<Arc<Job>>> = const { RefCell::new(None) };
}

impl Job {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Cancelled work ends here, at its next step. It leaves what a killed command leaves, and so resumes as that does.
    fn step(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state();
        change(&mut state);
        if state.is_cancelled && !thread::panicking() {
            drop(state);
            panic::resume_unwind(Box::new(Cancelled));
        }
    }

    /// Waits a tick, reports, and returns whether the work is finished.
    fn watch(&self, reporter: &Reporter) -> PyResult<bool> {
        let (progress, is_finished) = reporter.py().detach(|| {
            let waited = self.finished.wait_timeout_while(self.state(), TICK, |state| !state.is_finished);
            let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            let stage = if state.is_finished { String::new() } else { state.stage.clone() };
            ((stage, state.done, state.total, std::mem::take(&mut state.notes)), state.is_finished)
        });
        reporter.call1(progress)?;
        reporter.py().check_signals().map(|()| is_finished)
    }
}

impl Progress for Job {
    fn start(&self, stage: &str, total: u64) {
        self.step(|state| (state.stage, state.done, state.total) = (stage.to_owned(), 0, total));
    }

    fn advance(&self, steps: u64) {
        self.step(|state| state.done += steps);
    }

    fn note(&self, message: &str) {
        self.state().notes.push(cross::report::printable(message));
    }
}

/// Reports to the job of whichever thread calls it. An engine outlives the job that opened it, and so is given this.
pub struct CurrentJob;

impl CurrentJob {
    fn tell(report: impl FnOnce(&Job)) {
        if let Some(job) = CURRENT.with_borrow(Option::clone) {
            report(&job);
        }
    }
}

impl Progress for CurrentJob {
    fn start(&self, stage: &str, total: u64) {
        CurrentJob::tell(|job| job.start(stage, total));
    }

    fn advance(&self, steps: u64) {
        CurrentJob::tell(|job| job.advance(steps));
    }

    fn note(&self, message: &str) {
        CurrentJob::tell(|job| job.note(message));
    }
}

/// Does `work` without the GIL. An exception on this thread, such as `KeyboardInterrupt`, stops it and is raised once it
/// has stopped. An error or a panic of the work becomes an exception of `cross_ttag.errors`.
pub fn run<T: Send>(
    reporter: &Reporter,
    work: impl FnOnce(Arc<dyn Progress + Send>) -> anyhow::Result<T> + Send,
) -> PyResult<T> {
    let py = reporter.py();
    if *OWNER.get_or_init(process::id) != process::id() {
        let message = "a forked process lacks the threads of cross_ttag: start it with multiprocessing's \"spawn\"";
        return Err(exception(py, "CrossError", message.to_owned()));
    }
    let job = Arc::new(Job::default());
    let outcome = thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || {
            CURRENT.set(Some(job.clone()));
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(job.clone())));
            job.state().is_finished = true;
            job.finished.notify_one();
            outcome
        })?;
        let watched = loop {
            match job.watch(reporter) {
                Ok(false) => {}
                ended => break ended,
            }
        };
        job.state().is_cancelled = true;
        let outcome = py.detach(|| worker.join()).and_then(|outcome| outcome);
        watched.map(|_| outcome)
    })?;
    match outcome {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => Err(exception(py, class_of(&error), format!("{error:#}"))),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(exception(py, "InternalError", message.unwrap_or("a panic").to_owned()))
        }
    }
}

fn class_of(error: &anyhow::Error) -> &'static str {
    match Error::of(error) {
        Some(Error::InvalidArgument(_)) => "InvalidArgumentError",
        Some(Error::NotFound(_)) => "NotFoundError",
        Some(Error::InvalidData(_)) => "InvalidDataError",
        None => "CrossError",
    }
}

fn exception(py: Python, class: &str, message: String) -> PyErr {
    let made = py.import("cross_ttag.errors").and_then(|errors| errors.getattr(class)?.call1((message,)));
    made.map_or_else(|error| error, PyErr::from_value)
}
