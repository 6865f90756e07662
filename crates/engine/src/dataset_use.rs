//! Keeps an erasure apart from the work that stores what it makes of the same dataset.
//!
//! Such work shares a lock that an erasure needs for itself. Once it has the lock, it makes sure that the data which it
//! holds in memory has not been erased meanwhile.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use cross_data::{Dataset, Forgotten};
use cross_graph::Graph;
use cross_text::{Cache, mark};

use crate::workspace::Workspace;

/// How long an erasure waits for work to end, and how often it looks.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(5);

/// The dataset that a workspace works on.
#[derive(Clone)]
pub(crate) struct DatasetUse {
    pub origin: String,
    /// The workspace's cache, recording for this dataset.
    pub cache: Arc<OnceLock<Arc<Cache>>>,
    /// The dataset's count of erasures when the work began.
    erasures: u64,
    lock: Option<Arc<File>>,
}

fn lock_path(home: &Path, origin: &str) -> PathBuf {
    home.join("locks").join(format!("{:016x}", mark(origin)))
}

fn open_lock(home: &Path, origin: &str) -> std::io::Result<File> {
    fs::create_dir_all(home.join("locks"))?;
    File::options().read(true).write(true).create(true).truncate(false).open(lock_path(home, origin))
}

/// Where nothing can be written there is no lock, and no need of one.
fn share(home: &Path, origin: &str) -> Option<Arc<File>> {
    open_lock(home, origin).ok().filter(|file| file.lock_shared().is_ok()).map(Arc::new)
}

/// Keeps all work off the dataset of this origin until the file is dropped.
pub(crate) fn exclude_work(home: &Path, origin: &str) -> Result<File> {
    let context = || format!("cannot lock {}", lock_path(home, origin).display());
    let (file, start) = (open_lock(home, origin).with_context(context)?, Instant::now());
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < PATIENCE => thread::sleep(PAUSE),
            Err(TryLockError::WouldBlock) => bail!(
                "another job is working on {origin}, and could store again what is erased. Nothing was changed: stop \
                 that job or wait for it, and repeat the command"
            ),
            locked => return locked.map(|()| file).with_context(context),
        }
    }
}

impl Workspace {
    /// This workspace for work on one dataset. What it stores is recorded as that dataset's, so that an erasure finds it,
    /// and nothing is erased from the dataset until it and its clones are dropped.
    pub fn for_dataset(&self, dataset: &Dataset) -> Result<Workspace> {
        self.for_graph(self.library().origin(&dataset.reference), &dataset.graph)
    }

    pub(crate) fn for_graph(&self, origin: String, graph: &Graph) -> Result<Workspace> {
        if self.in_use.as_ref().is_some_and(|own| own.origin == origin && own.lock.is_some()) {
            return Ok(self.clone());
        }
        let lock = share(&self.home, &origin);
        let forgotten = self.library().forgotten(&origin)?;
        ensure!(
            forgotten.nodes_in(graph).is_empty(),
            "this copy of {origin} has a forgotten id: open the dataset again, or repeat `cross data forget` if that was \
             interrupted"
        );
        Ok(self.with_use(DatasetUse { origin, cache: Arc::default(), erasures: forgotten.erasures, lock }))
    }

    /// Whether anything has ever been erased from the dataset that it works on.
    pub(crate) fn has_had_erasure(&self) -> bool {
        self.in_use.as_ref().is_some_and(|own| own.erasures > 0)
    }

    /// A copy of the workspace without its hold on the dataset, for a program that waits for requests.
    pub(crate) fn paused(&self) -> Workspace {
        self.in_use.clone().map_or_else(|| self.clone(), |own| self.with_use(DatasetUse { lock: None, ..own }))
    }

    /// A copy of the workspace with its hold again, and the ids that stay out of the dataset. It is an error if anything was erased
    /// during the pause.
    pub(crate) fn resumed(&self) -> Result<(Workspace, Forgotten)> {
        let Some(own) = self.in_use.clone() else { return Ok((self.clone(), Forgotten::default())) };
        let lock = share(&self.home, &own.origin);
        let forgotten = self.library().forgotten(&own.origin)?;
        ensure!(
            forgotten.erasures == own.erasures,
            "data has been erased from {} since the run was opened: open it again",
            own.origin
        );
        Ok((self.with_use(DatasetUse { lock, ..own }), forgotten))
    }

    fn with_use(&self, in_use: DatasetUse) -> Workspace {
        let mut workspace = self.clone();
        workspace.in_use = Some(in_use);
        workspace
    }
}
