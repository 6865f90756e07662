//! Files that are either whole or absent.

use std::{collections::HashMap, fs, path::Path};

use anyhow::{Context, Result};
use cross_nn::{Device, Tensor};
use serde::{Serialize, de::DeserializeOwned};

/// Has `write` fill a file beside `path`, then moves that into place. The caller holds the folder's lock.
fn write_whole(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let draft = path.with_extension("draft");
    let written = write(&draft).and_then(|()| {
        fs::OpenOptions::new().append(true).open(&draft)?.sync_all()?;
        Ok(fs::rename(&draft, path)?)
    });
    written.inspect_err(|_| drop(fs::remove_file(&draft))).with_context(|| format!("cannot write {}", path.display()))
}

pub(crate) fn write_text(path: &Path, text: &str) -> Result<()> {
    write_whole(path, |draft| Ok(fs::write(draft, text)?))
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_text(path, &(serde_json::to_string_pretty(value)? + "\n"))
}

pub(crate) fn write_tensors(path: &Path, tensors: &HashMap<String, Tensor>) -> Result<()> {
    write_whole(path, |draft| Ok(candle_core::safetensors::save(tensors, draft)?))
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn read_tensors(path: &Path) -> Result<HashMap<String, Tensor>> {
    candle_core::safetensors::load(path, &Device::Cpu).with_context(|| format!("cannot read {}", path.display()))
}
