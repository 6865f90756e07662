//! The requests of one kind that are in flight, and the threads that compute them.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, PoisonError, mpsc},
    thread,
};

use axum::http::StatusCode;
use tokio::sync::{Semaphore, oneshot};

use crate::error::Refusal;

type Job = Box<dyn FnOnce() + Send>;

/// Each kind of request has its own places and threads, so that none crowds out another.
pub(crate) struct Lane {
    pub name: &'static str,
    size: usize,
    places: Arc<Semaphore>,
    queue: mpsc::Sender<Job>,
}

impl Lane {
    /// Starts the `workers`, which end with the lane. Many more than cores would only take turns, each with memory of
    /// its own.
    pub fn new(name: &'static str, size: usize, workers: usize) -> io::Result<Lane> {
        let (queue, jobs) = mpsc::channel::<Job>();
        let jobs = Arc::new(Mutex::new(jobs));
        for _ in 0..workers {
            let jobs = jobs.clone();
            let next = move || jobs.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
            thread::Builder::new().name(name.to_owned()).spawn(|| std::iter::from_fn(next).for_each(|job| job()))?;
        }
        Ok(Lane { name, size, places: Arc::new(Semaphore::new(size)), queue })
    }

    /// Takes a place or refuses at once, and then has a worker do the work. Work that has begun keeps its place even if
    /// the client leaves.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let place = self.places.clone().try_acquire_owned().map_err(|_| {
            let message =
                format!("the server has {} {} in flight, which is its limit: try again", self.size, self.name);
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, message)
        })?;
        let (answer, answered) = oneshot::channel();
        let job = move || {
            let outcome = (!answer.is_closed()).then(|| catch_unwind(AssertUnwindSafe(work)));
            drop(place);
            if let Some(Ok(outcome)) = outcome {
                answer.send(outcome).ok();
            }
        };
        // A job that is not taken, or that panics, drops its answer.
        self.queue.send(Box::new(job)).ok();
        answered.await.unwrap_or_else(|_| Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "an internal error")))
    }

    pub fn in_flight(&self) -> usize {
        self.size - self.places.available_permits()
    }
}
