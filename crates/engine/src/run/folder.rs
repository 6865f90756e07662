//! The files of a run's folder.

use std::{
    collections::BTreeMap,
    fs::File,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use cross_common::Error;
use cross_graph::Graph;
use cross_text::{Recipe, SavedReply};

use crate::{files, workspace::Workspace};

pub(crate) const MANIFEST: &str = "run.json";
/// The run's resolved config.
pub const CONFIG: &str = "config.toml";
pub(super) const METADATA: &str = "learned.json";
pub(super) const WEIGHTS: &str = "weights.safetensors";
pub(super) const PRE_RANKER: &str = "pre-ranker.safetensors";
pub(super) const CALIBRATION: &str = "calibration.json";
pub(super) const DRAFT_HEAD: &str = "draft-head.safetensors";
pub(super) const HEADS: &str = "heads.safetensors";
pub(super) const FORECASTER: &str = "forecaster.safetensors";
pub(super) const REPLIES: &str = "summaries.json";
pub(super) const VECTORS: &str = "vectors";
pub(super) const NODES: &str = "nodes.bin";
/// Release 0.2.0 wrote it into the runs that outlived an erasure.
pub(super) const FORGOTTEN: &str = "forgotten.json";
pub(super) const CHECKSUMS: &str = "checksums.json";
/// The run's results. They are written last, so a run is finished once they are there.
pub const METRICS: &str = "metrics.json";
/// The figures of the run's latest backtest, if it has had one.
pub const BACKTEST: &str = "backtest.json";
/// What `cross update` has measured.
pub const HISTORY: &str = "history.json";
pub(super) const CHECKPOINT: &str = "checkpoint.safetensors";
/// The subfolder in which a run is trained that is to replace a finished one.
pub(crate) const STAGING: &str = ".next";

/// The files that have checksums, from format 2 on. The tables of vectors carry their own.
const CHECKSUMMED: [&str; 8] = [METADATA, WEIGHTS, PRE_RANKER, CALIBRATION, DRAFT_HEAD, HEADS, FORECASTER, REPLIES];
/// The further files that have checksums, except in the runs of 0.2.0.
const CHECKSUMMED_LATER: [&str; 4] = [MANIFEST, CONFIG, NODES, METRICS];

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

/// `metrics` is the text of the one file that is still to be written.
pub(super) fn write_checksums(files: &Path, metrics: &str) -> Result<()> {
    let present = CHECKSUMMED.into_iter().chain(CHECKSUMMED_LATER).filter(|name| files.join(name).exists());
    let checksums = present.map(|name| Ok((name, checksum(&files.join(name))?)));
    let mut checksums = checksums.collect::<Result<BTreeMap<_, _>>>()?;
    checksums.insert(METRICS, blake3::hash(metrics.as_bytes()).to_string());
    files::write_json(&files.join(CHECKSUMS), &checksums)
}

/// Only a run of format 1 may lack its checksums.
pub(super) fn verify_checksums(files: &Path, format: u32) -> Result<()> {
    if format == 1 && !files.join(CHECKSUMS).exists() {
        return Ok(());
    }
    let mut checksums: BTreeMap<String, String> = files::read_json(&files.join(CHECKSUMS))?;
    let later = CHECKSUMMED_LATER.into_iter().filter(|&name| checksums.contains_key(name));
    for name in Vec::from_iter(CHECKSUMMED.into_iter().chain(later)) {
        let found = files.join(name).exists().then(|| checksum(&files.join(name))).transpose()?;
        ensure!(found == checksums.remove(name), "{name} is not as it was written");
    }
    ensure!(checksums.is_empty(), "{CHECKSUMS} is not as it was written");
    Ok(())
}

/// The context of an error that a run's own files caused.
pub(super) fn damaged(folder: &Path) -> Error {
    Error::InvalidData(format!("the run in {} is damaged; copy it again, or train a new one", folder.display()))
}

/// The replies that a run's folder holds.
pub(crate) fn saved_replies(folder: &Path) -> Result<Vec<SavedReply>> {
    let replies = run_files(folder).join(REPLIES);
    if replies.exists() { files::read_json(&replies) } else { Ok(Vec::new()) }
}

/// Gives the cache those of a run's replies that answer the recipe's prompts on `graph`, and so none that was erased.
pub fn restore_replies(workspace: &Workspace, folder: &Path, recipe: &Recipe, graph: &Graph) -> Result<()> {
    // Summaries that were written elsewhere have no prompts to tell which of them drew on erased events.
    if recipe.writer.is_given() && workspace.has_had_erasure() {
        return Ok(());
    }
    workspace.summarizer()?.import(graph, recipe, saved_replies(folder)?)
}
