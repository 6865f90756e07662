//! The requests of one kind that are in flight, and the threads that compute them.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, PoisonError, mpsc},
    thread,
};

use axum::http::StatusCode;
use cross_common::work_for;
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

    /// Takes a place or refuses at once, and then has a worker do the work. If the client leaves, work that has begun keeps
    /// its place until it has noticed that.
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
        let waiting = Arc::new(());
        let caller = Arc::downgrade(&waiting);
        let job = move || {
            let outcome = (!answer.is_closed()).then(|| work_for(caller, || catch_unwind(AssertUnwindSafe(work))));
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

#[cfg(test)]
mod tests {
    use cross_common::ensure_awaited;

    use super::*;

    #[test]
    fn work_learns_that_its_client_has_left() {
        let (lane, (seen, sights), (go_on, gone)) =
            (Lane::new("scans", 1, 1).unwrap(), mpsc::channel(), mpsc::channel());
        let mut request = Box::pin(lane.run(move || {
            seen.send(ensure_awaited().is_ok()).unwrap();
            gone.recv().unwrap();
            seen.send(ensure_awaited().is_ok()).unwrap();
            Ok(())
        }));
        assert!(request.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop())).is_pending());
        assert!(sights.recv().unwrap());
        drop(request);
        go_on.send(()).unwrap();
        assert!(!sights.recv().unwrap());
    }
}
