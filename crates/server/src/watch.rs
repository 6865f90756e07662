//! Takes up what `cross update` and `cross refit` leave in the folder of the run that is served.

use std::{
    fs, io,
    path::Path,
    sync::{Arc, Weak},
    thread,
    time::{Duration, SystemTime},
};

use cross_engine::{HISTORY, METRICS, run_files};

use crate::service::Service;

const EVERY: Duration = Duration::from_secs(1);

/// When the two files were written that end a fit and an update.
pub(crate) type Stamp = [Option<SystemTime>; 2];

pub(crate) fn stamp(run: &Path) -> Stamp {
    [METRICS, HISTORY].map(|name| fs::metadata(run_files(run).join(name)).and_then(|file| file.modified()).ok())
}

/// Starts a thread that ends with the service.
pub(crate) fn start(service: &Arc<Service>) -> io::Result<()> {
    let service = Arc::downgrade(service);
    let watch = move || {
        thread::sleep(EVERY);
        Weak::upgrade(&service).map(|service| service.follow_folder())
    };
    thread::Builder::new().name("watch".to_owned()).spawn(|| std::iter::from_fn(watch).count()).map(drop)
}
