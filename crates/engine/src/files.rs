//! Files that are either whole or absent.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::Path,
};

use anyhow::{Context, Result, ensure};
use cross_common::write_file;
use cross_nn::{Device, Tensor};
use safetensors::{SafeTensors, View};
use serde::{Serialize, de::DeserializeOwned};

/// The entry of a safetensors header that holds the hash of the tensors.
const CHECKSUM: &str = "blake3";

/// Writes a text.
pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write_file(path, text.as_bytes())
}

/// Writes a value as indented JSON.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_text(path, &(serde_json::to_string_pretty(value)? + "\n"))
}

fn seal(key: &str, json: &str) -> String {
    let key = [env!("CARGO_PKG_VERSION"), key].concat();
    blake3::Hasher::new().update(key.as_bytes()).update(json.as_bytes()).finalize().to_string()
}

/// Stores a value that can be made again, under a `key` of all that it depends on. A failure only costs that work.
pub fn remember(path: &Path, key: &str, value: &impl Serialize) {
    if let Ok(json) = serde_json::to_string(value) {
        write_text(path, &format!("{}\n{json}", seal(key, &json))).ok();
    }
}

/// What was [remembered](remember), unless it is damaged, or of another key or release.
pub fn recall<T: DeserializeOwned>(path: &Path, key: &str) -> Option<T> {
    let text = fs::read_to_string(path).ok()?;
    let (_, json) = text.split_once('\n').filter(|&(found, json)| found == seal(key, json))?;
    serde_json::from_str(json).ok()
}

fn checksum(tensors: &HashMap<String, Tensor>) -> String {
    let mut hasher = blake3::Hasher::new();
    for (name, tensor) in BTreeMap::from_iter(tensors) {
        hasher
            .update(format!("{name} {} {:?}", tensor.dtype().as_str(), tensor.dims()).as_bytes())
            .update(&View::data(tensor));
    }
    hasher.finalize().to_string()
}

/// Writes named tensors in the safetensors format, with their checksum.
pub fn write_tensors(path: &Path, tensors: &HashMap<String, Tensor>) -> Result<()> {
    write_file(path, &safetensors::serialize(tensors, Some([(CHECKSUM.to_owned(), checksum(tensors))].into()))?)
}

/// Reads a text, with the path in any error.
pub fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a value from JSON, with the path in any error.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a safetensors file onto the CPU. If it has a checksum, that must hold.
pub fn read_tensors(path: &Path) -> Result<HashMap<String, Tensor>> {
    let read = || {
        let bytes = fs::read(path)?;
        let tensors = candle_core::safetensors::load_buffer(&bytes, &Device::Cpu)?;
        let (_, header) = SafeTensors::read_metadata(&bytes)?;
        let stored = header.metadata().as_ref().and_then(|entries| entries.get(CHECKSUM));
        ensure!(stored.is_none_or(|stored| *stored == checksum(&tensors)), "it is not as it was written");
        Ok(tensors)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
