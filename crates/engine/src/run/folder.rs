//! Where a run is kept, and who may write there.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use cross_common::invalid_argument;
use cross_data::{Dataset, Split};
use cross_text::Recipe;
use serde::{Deserialize, Serialize};

use crate::{config::Config, files, workspace::Workspace};

/// Rises whenever an older release could not read a run, or would score it differently.
pub const FORMAT: u32 = 1;

pub(super) const MANIFEST: &str = "run.json";
pub const CONFIG: &str = "config.toml";
pub(super) const LEARNED: &str = "learned.json";
pub(super) const WEIGHTS: &str = "weights.safetensors";
pub(super) const REPLIES: &str = "summaries.json";
pub(super) const VECTORS: &str = "vectors";
/// Written last: a run is finished once it is there.
pub const METRICS: &str = "metrics.json";
pub const CHECKPOINT: &str = "checkpoint.safetensors";
const LOCK: &str = ".lock";

/// What a run was made from, beside its config.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub dataset: String,
    /// What opens the dataset again.
    pub reference: String,
    pub fingerprint: String,
    #[serde(rename = "periods")]
    pub split: Split,
    /// `None` for a model that reads no summaries.
    pub recipe: Option<Recipe>,
    /// For a language model that is asked about pairs.
    pub questions: Option<Recipe>,
}

impl Manifest {
    pub fn read_finished(folder: &Path) -> Result<Manifest> {
        let manifest = Manifest::read(folder)?;
        ensure!(
            folder.join(METRICS).exists(),
            "{} is unfinished: the command that began it resumes it",
            folder.display()
        );
        Ok(manifest)
    }

    /// On another machine the path is gone, but the name may still be found.
    pub fn dataset(&self, workspace: &Workspace) -> Result<Dataset> {
        let library = workspace.library();
        library.open(&self.reference).or_else(|error| library.open(&self.dataset).map_err(|_| error))
    }

    pub fn read(folder: &Path) -> Result<Manifest> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = folder.join(MANIFEST);
        ensure!(
            path.is_file(),
            "{} is not a run: it has no {MANIFEST}. `cross train` prints the folder of each run",
            folder.display()
        );
        let Versioned { format } = files::read_json(&path)?;
        ensure!(
            format <= FORMAT,
            "a newer release of cross made {} (run format {format}): upgrade to open it",
            folder.display()
        );
        files::read_json(&path)
    }
}

/// Where to keep a new run.
#[derive(Clone, Debug, Default)]
pub enum Destination {
    /// A numbered folder in the workspace.
    #[default]
    Workspace,
    /// This folder, which must be free or hold this very run, unfinished.
    Folder(PathBuf),
    /// This folder, in place of any run that it holds.
    Overwrite(PathBuf),
}

/// A folder that this process alone may write to.
pub struct RunLock {
    pub folder: PathBuf,
    _lock: File,
}

impl RunLock {
    pub fn new(destination: &Destination, home: &Path, manifest: &Manifest, config: &Config) -> Result<RunLock> {
        let config_text = toml::to_string(config)?;
        let attempt = |folder: &Path, overwrite| {
            RunLock::attempt(folder, manifest, &config_text, overwrite)
                .with_context(|| format!("cannot keep a run in {}", folder.display()))
        };
        let (Destination::Folder(folder) | Destination::Overwrite(folder)) = destination else {
            let name = format!("{} {}", manifest.dataset, config.model.label());
            let words: Vec<_> =
                name.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
            for number in 1.. {
                if let Ok(lock) = attempt(&home.join("runs").join(format!("{}-{number}", words.join("-"))), false)? {
                    return Ok(lock);
                }
            }
            bail!("the workspace has no free name for a run");
        };
        let lock = attempt(folder, matches!(destination, Destination::Overwrite(_)))?;
        lock.map_err(|reason| invalid_argument!("{} {reason}", folder.display()))
    }

    /// The inner error says why the folder is not to be had.
    fn attempt(
        folder: &Path,
        manifest: &Manifest,
        config: &str,
        overwrite: bool,
    ) -> Result<Result<RunLock, &'static str>> {
        let finished = || folder.join(METRICS).exists() && !overwrite;
        const FINISHED: &str = "holds a finished run: choose another --out, or add --overwrite";
        fs::create_dir_all(folder)?;
        if !folder.join(MANIFEST).exists() && !folder.join(LOCK).exists() && fs::read_dir(folder)?.next().is_some() {
            return Ok(Err("holds files that are not a run's: choose another --out"));
        }
        if finished() {
            return Ok(Err(FINISHED));
        }
        let lock = File::create(folder.join(LOCK))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Ok(Err("is being written by another process: choose another --out"));
            }
            locked => locked?,
        }
        // Another process may have finished between the look and the lock.
        if finished() {
            return Ok(Err(FINISHED));
        }
        let is_this_run = Manifest::read(folder).is_ok_and(|found| found == *manifest)
            && files::read_text(&folder.join(CONFIG)).is_ok_and(|found| found == config);
        if folder.join(CHECKPOINT).exists() && !is_this_run && !overwrite {
            return Ok(Err(
                "holds an unfinished run with other data or settings: repeat its command, or add --overwrite",
            ));
        }
        if folder.join(METRICS).exists() || !is_this_run {
            for path in [METRICS, CHECKPOINT, WEIGHTS, LEARNED, REPLIES]
                .map(|name| folder.join(name))
                .iter()
                .filter(|path| path.exists())
            {
                fs::remove_file(path)?;
            }
            if folder.join(VECTORS).exists() {
                fs::remove_dir_all(folder.join(VECTORS))?;
            }
            files::write_text(&folder.join(CONFIG), config)?;
            files::write_json(&folder.join(MANIFEST), manifest)?;
        }
        Ok(Ok(RunLock { folder: folder.to_owned(), _lock: lock }))
    }
}

/// Gives the cache the replies that a run's folder holds.
pub fn restore_replies(workspace: &Workspace, run: &Path, recipe: &Recipe) -> Result<()> {
    let replies = run.join(REPLIES);
    if replies.exists() { workspace.summarizer()?.import(recipe, files::read_json(&replies)?) } else { Ok(()) }
}
