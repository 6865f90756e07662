//! Files that are either whole or absent.

use std::{collections::HashMap, fs, path::Path};

use anyhow::{Context, Result};
use cross_common::write_file;
use cross_nn::{Device, Tensor};
use serde::{Serialize, de::DeserializeOwned};

/// Writes a text.
pub fn write_text(path: &Path, text: &str) -> Result<()> {
    write_file(path, text.as_bytes())
}

/// Writes a value as indented JSON.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_text(path, &(serde_json::to_string_pretty(value)? + "\n"))
}

/// Writes named tensors in the safetensors format.
pub fn write_tensors(path: &Path, tensors: &HashMap<String, Tensor>) -> Result<()> {
    write_file(path, &safetensors::serialize(tensors, None)?)
}

/// Reads a text, with the path in any error.
pub fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a value from JSON, with the path in any error.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a safetensors file onto the CPU.
pub fn read_tensors(path: &Path) -> Result<HashMap<String, Tensor>> {
    candle_core::safetensors::load(path, &Device::Cpu).with_context(|| format!("cannot read {}", path.display()))
}
