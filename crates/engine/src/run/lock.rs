//! Who may write to a run's folder, and how one run replaces another.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use cross_common::{Draft, invalid_argument, write_atomically};
use cross_data::Dataset;
use cross_text::Vectors;
use serde::Serialize;

use super::{
    folder::{
        BACKTEST, CALIBRATION, CHECKPOINT, CHECKSUMS, CONFIG, DRAFT_HEAD, FORECASTER, FORGOTTEN, HEADS, HISTORY,
        MANIFEST, METADATA, METRICS, NODES, PRE_RANKER, REPLIES, STAGING, VECTORS, WEIGHTS, run_files, write_checksums,
    },
    manifest::Manifest,
    record::{RunRecord, write_nodes},
};
use crate::{config::Config, files, workspace::Workspace};

const LOCK: &str = ".lock";
const FINISHED: &str = "holds a finished run: choose another `out`, or add `overwrite`";
/// All that a run writes, but for its vectors, in the order in which it is moved into place.
const FILES: &[&str] = &[
    MANIFEST,
    CONFIG,
    NODES,
    CHECKPOINT,
    METADATA,
    WEIGHTS,
    PRE_RANKER,
    CALIBRATION,
    DRAFT_HEAD,
    HEADS,
    FORECASTER,
    REPLIES,
    CHECKSUMS,
    BACKTEST,
    HISTORY,
    FORGOTTEN,
    METRICS,
];

/// Where to keep a new run.
#[derive(Clone, Debug, Default)]
pub enum Destination {
    /// A numbered folder in the workspace.
    #[default]
    Workspace,
    /// This folder, which must be free or hold this very run, unfinished.
    Folder(PathBuf),
    /// This folder, in place of any run that it holds. That run stays until the new one is whole.
    Overwrite(PathBuf),
}

impl Destination {
    /// Refuses a folder that no run could be kept in, as [`RunLock::new`] would. It writes nothing.
    pub fn check(&self) -> Result<()> {
        let (Destination::Folder(folder) | Destination::Overwrite(folder)) = self else { return Ok(()) };
        let found = folder.exists().then(|| obstacle(folder, matches!(self, Destination::Overwrite(_))));
        let found = found.transpose().with_context(|| format!("cannot keep a run in {}", folder.display()))?;
        found.flatten().map_or(Ok(()), |reason| Err(invalid_argument!("{} {reason}", folder.display())))
    }
}

/// Why a folder that exists cannot take any new run.
fn obstacle(folder: &Path, overwrite: bool) -> Result<Option<&'static str>> {
    if !is_ours(folder)? {
        return Ok(Some("holds files that are not a run's: choose another `out`"));
    }
    Ok((folder.join(METRICS).exists() && !overwrite).then_some(FINISHED))
}

/// A run's folder that this process alone may write to.
pub struct RunLock {
    folder: PathBuf,
    /// Where the new run is written: the folder itself, or its staging subfolder while it holds a finished run.
    files: PathBuf,
    _lock: File,
    /// Keeps erasures off the dataset while the run is written.
    _workspace: Option<Workspace>,
}

impl RunLock {
    /// Takes a folder for the run that the manifest and the config describe, and records where it is and what it sees.
    pub fn new(
        destination: &Destination,
        workspace: &Workspace,
        dataset: &Dataset,
        manifest: &Manifest,
        config: &Config,
    ) -> Result<RunLock> {
        let workspace = workspace.for_dataset(dataset)?;
        let mut lock = RunLock::take(destination, &workspace.home, manifest, config)?;
        RunRecord::write(&workspace, &lock.folder, workspace.library().origin(&dataset.reference), manifest)?;
        write_nodes(&lock.files, &dataset.graph)?;
        lock._workspace = Some(workspace);
        Ok(lock)
    }

    fn take(destination: &Destination, home: &Path, manifest: &Manifest, config: &Config) -> Result<RunLock> {
        let config_text = toml::to_string(config)?;
        let attempt = |folder: &Path, overwrite| {
            RunLock::attempt(folder, manifest, &config_text, overwrite)
                .with_context(|| format!("cannot keep a run in {}", folder.display()))
        };
        let (Destination::Folder(folder) | Destination::Overwrite(folder)) = destination else {
            let name = format!("{} {}", manifest.dataset, config.label());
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
        let is_finished = || folder.join(METRICS).exists();
        fs::create_dir_all(folder)?;
        if let Some(reason) = obstacle(folder, overwrite)? {
            return Ok(Err(reason));
        }
        let lock = File::create(folder.join(LOCK))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Ok(Err("is being written by another process: choose another `out`"));
            }
            locked => locked?,
        }
        // Another process may have finished between the look and the lock.
        if is_finished() && !overwrite {
            return Ok(Err(FINISHED));
        }
        promote(folder)?;

        let files = if is_finished() { folder.join(STAGING) } else { folder.to_owned() };
        let is_this_run = Manifest::read(&files).is_ok_and(|found| found == *manifest)
            && files::read_text(&files.join(CONFIG)).is_ok_and(|found| found == config);
        if files.join(CHECKPOINT).exists() && !is_this_run && !overwrite {
            return Ok(Err(
                "holds an unfinished run with other data or settings: repeat its command, or add `overwrite`",
            ));
        }
        if !is_this_run {
            remove(&files, &FILES[1..])?;
            files::write_json(&files.join(MANIFEST), manifest)?;
            files::write_text(&files.join(CONFIG), config)?;
        }
        Ok(Ok(RunLock { folder: folder.to_owned(), files, _lock: lock, _workspace: None }))
    }

    /// Takes the folder of a run that is there, finished or not.
    pub(crate) fn existing(folder: &Path) -> Result<RunLock> {
        let lock = File::create(folder.join(LOCK)).with_context(|| format!("cannot write in {}", folder.display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("{} is being written by another process: stop that", folder.display())
            }
            locked => locked?,
        }
        Ok(RunLock { folder: folder.to_owned(), files: folder.to_owned(), _lock: lock, _workspace: None })
    }

    /// Deletes the run, and its folder unless a user has put other files there.
    pub(crate) fn delete(self) -> Result<()> {
        let folder = &self.folder;
        let delete = || -> io::Result<()> {
            if folder.join(STAGING).exists() && !folder.join(STAGING).join(MANIFEST).exists() {
                fs::remove_dir_all(folder.join(STAGING))?;
            }
            Draft::clear_abandoned(folder);
            Draft::clear_abandoned(&folder.join(VECTORS));
            // The manifest goes last, so that what an interruption leaves is still known as a run.
            remove(folder, &FILES[1..])?;
            [MANIFEST, LOCK].into_iter().try_for_each(|name| remove_file(&folder.join(name)))
        };
        delete().with_context(|| format!("cannot delete the run in {}", folder.display()))?;
        fs::remove_dir(folder).ok();
        Ok(())
    }

    /// The folder that the run will have.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn files(&self) -> &Path {
        &self.files
    }

    /// Gives the new run the history of quality of the run in `folder`, if that has one.
    pub fn keep_history_of(&self, folder: &Path) -> Result<()> {
        let history = run_files(folder).join(HISTORY);
        if history.exists() { copy(&history, &self.files.join(HISTORY)) } else { Ok(()) }
    }

    /// The file from which interrupted training carries on.
    pub fn checkpoint(&self) -> PathBuf {
        self.files.join(CHECKPOINT)
    }

    /// Writes the results of a run that has been saved, which finishes it and puts it in place of any older one.
    pub fn finish(self, results: &impl Serialize) -> Result<()> {
        let metrics = serde_json::to_string_pretty(results)? + "\n";
        write_checksums(&self.files, &metrics)?;
        files::write_text(&self.files.join(METRICS), &metrics)?;
        remove_file(&self.checkpoint())?;
        promote(&self.folder).with_context(|| format!("cannot move the new run into {}", self.folder.display()))
    }
}

impl Drop for RunLock {
    /// A replacement that failed with nothing to resume from leaves no trace.
    fn drop(&mut self) {
        if self.files != self.folder && !self.checkpoint().exists() && !self.files.join(METRICS).exists() {
            fs::remove_dir_all(&self.files).ok();
        }
    }
}

/// Whether the folder is a run's, or holds nothing but what a run that was killed at its very start leaves.
fn is_ours(folder: &Path) -> Result<bool> {
    if Manifest::read(folder).is_ok() {
        return Ok(true);
    }
    let is_leftover = |entry: fs::DirEntry| {
        let is_lock = entry.file_name() == LOCK && entry.metadata().is_ok_and(|metadata| metadata.len() == 0);
        is_lock || Draft::is_draft(&entry.file_name())
    };
    // The manifest may have been written since the first look.
    Ok(fs::read_dir(folder)?.flatten().all(is_leftover) || Manifest::read(folder).is_ok())
}

fn remove_file(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Removes these files of a run, the last first, and its vectors. What a user has put beside them stays.
fn remove(folder: &Path, names: &[&str]) -> io::Result<()> {
    names.iter().rev().try_for_each(|name| remove_file(&folder.join(name)))?;
    Vectors::tables_in(&folder.join(VECTORS)).try_for_each(fs::remove_file)?;
    fs::remove_dir(folder.join(VECTORS)).ok();
    Ok(())
}

/// Moves a finished replacement up. Until its last step [`run_files`] still finds the staged copy, so a kill does no harm.
fn promote(folder: &Path) -> Result<()> {
    let staging = folder.join(STAGING);
    if !staging.join(METRICS).exists() {
        return Ok(());
    }
    remove(folder, &FILES[1..FILES.len() - 1])?;
    for table in Vectors::tables_in(&staging.join(VECTORS)) {
        fs::create_dir_all(folder.join(VECTORS))?;
        let target = folder.join(table.strip_prefix(&staging)?);
        fs::hard_link(&table, &target).or_else(|_| copy(&table, &target))?;
    }
    for name in FILES.iter().filter(|&&name| name != CHECKPOINT && staging.join(name).exists()) {
        copy(&staging.join(name), &folder.join(name))?;
    }
    fs::remove_file(staging.join(METRICS))?;
    Ok(fs::remove_dir_all(staging)?)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    write_atomically(to, |file| Ok(io::copy(&mut File::open(from)?, file).map(drop)?))
}
