//! NumPy's array file.

use std::{io::BufWriter, path::Path};

use anyhow::Result;
use cross_common::write_atomically;
use npyz::{WriteOptions, WriterBuilder};

/// Writes `values`, which are rows of `width` numbers, as a matrix. The file is then whole or absent.
pub fn write_npy(path: &Path, values: &[f32], width: usize) -> Result<()> {
    let shape = [values.len() / width, width].map(|length| length as u64);
    write_atomically(path, |file| {
        let mut writer = WriteOptions::new().default_dtype().shape(&shape).writer(BufWriter::new(file)).begin_nd()?;
        writer.extend(values.iter().copied())?;
        Ok(writer.finish()?)
    })
}
