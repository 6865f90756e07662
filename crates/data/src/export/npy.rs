//! NumPy's array file, version 1.0.

use std::{
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::Result;
use cross_common::write_atomically;

const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
/// The header is padded to this many bytes, so that the numbers can be mapped.
const HEADER: usize = 128;

/// `values` are rows of `width` numbers.
pub fn write_npy(path: &Path, values: &[f32], width: usize) -> Result<()> {
    let shape = (values.len() / width, width);
    let length = HEADER - MAGIC.len() - size_of::<u16>();
    let description = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape:?}, }}");
    write_atomically(path, |file| {
        let mut out = BufWriter::new(file);
        out.write_all(&[MAGIC, &(length as u16).to_le_bytes()].concat())?;
        writeln!(out, "{description:<0$}", length - 1)?;
        values.iter().try_for_each(|value| out.write_all(&value.to_le_bytes()))?;
        Ok(out.flush()?)
    })
}
