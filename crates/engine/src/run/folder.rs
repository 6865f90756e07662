//! The files of a run's folder.

use std::{
    collections::BTreeMap,
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use cross_common::Error;
use cross_text::{Recipe, SavedReply};

use super::forgotten::Forgotten;
use crate::{files, workspace::Workspace};

pub(super) const MANIFEST: &str = "run.json";
/// The run's resolved config.
pub const CONFIG: &str = "config.toml";
pub(super) const METADATA: &str = "learned.json";
pub(super) const WEIGHTS: &str = "weights.safetensors";
pub(super) const PRE_RANKER: &str = "pre-ranker.safetensors";
pub(super) const CALIBRATION: &str = "calibration.json";
pub(super) const DRAFT_HEAD: &str = "draft-head.safetensors";
pub(super) const REPLIES: &str = "summaries.json";
pub(super) const VECTORS: &str = "vectors";
pub(super) const CHECKSUMS: &str = "checksums.json";
/// The run's results. They are written last, so a run is finished once they are there.
pub const METRICS: &str = "metrics.json";
/// The figures of the run's latest backtest, if it has had one.
pub const BACKTEST: &str = "backtest.json";
pub(super) const CHECKPOINT: &str = "checkpoint.safetensors";
/// The subfolder in which a run is trained that is to replace a finished one.
pub(super) const STAGING: &str = ".next";

/// What decides a score, but for the tables of vectors, which carry checksums of their own.
const CHECKSUMMED: [&str; 6] = [METADATA, WEIGHTS, PRE_RANKER, CALIBRATION, DRAFT_HEAD, REPLIES];

/// Where the files of the run in `folder` are. A whole replacement counts from the moment that it is finished, even if
/// its process was killed before it had moved up.
pub fn run_files(folder: &Path) -> PathBuf {
    let staging = folder.join(STAGING);
    if staging.join(METRICS).exists() { staging } else { folder.to_owned() }
}

fn checksum(path: &Path) -> Result<String> {
    let hash = File::open(path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
    Ok(hash.with_context(|| format!("cannot read {}", path.display()))?.to_string())
}

pub(super) fn write_checksums(files: &Path) -> Result<()> {
    let present = CHECKSUMMED.into_iter().filter(|name| files.join(name).exists());
    let checksums = present.map(|name| Ok((name, checksum(&files.join(name))?)));
    files::write_json(&files.join(CHECKSUMS), &checksums.collect::<Result<BTreeMap<_, _>>>()?)
}

pub(super) fn verify_checksums(files: &Path) -> Result<()> {
    let checksums: BTreeMap<String, String> = files::read_json(&files.join(CHECKSUMS))?;
    for name in CHECKSUMMED {
        let found = files.join(name).exists().then(|| checksum(&files.join(name))).transpose()?;
        ensure!(found.as_ref() == checksums.get(name), "{name} is not as it was written");
    }
    Ok(())
}

/// The context of an error that a run's own files caused.
pub(super) fn damaged(folder: &Path) -> Error {
    Error::InvalidData(format!("the run in {} is damaged; copy it again, or train a new one", folder.display()))
}

/// Gives the cache the replies that a run's folder holds, but for those that have been erased since.
pub fn restore_replies(workspace: &Workspace, folder: &Path, recipe: &Recipe) -> Result<()> {
    let replies = run_files(folder).join(REPLIES);
    if !replies.exists() {
        return Ok(());
    }
    let forgotten = Forgotten::read(&workspace.home);
    let mut replies: Vec<SavedReply> = files::read_json(&replies)?;
    replies.retain(|reply| !forgotten.replies.contains(reply.key()));
    workspace.summarizer()?.import(recipe, replies)
}
