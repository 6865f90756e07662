//! A safetensors file, read a few rows at a time. Mapping it would count its whole size as the process's memory.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{DType, Device, Tensor};
use safetensors::tensor::Metadata;

/// The rows read at once, where they are not read a head at a time.
const ROWS: usize = 16;

pub struct Shard {
    file: File,
    tensors: Metadata,
    data_start: u64,
}

impl Shard {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let (mut file, mut header_bytes) = (File::open(path)?, [0; 8]);
            file.read_exact(&mut header_bytes)?;
            let header_bytes = u64::from_le_bytes(header_bytes);
            let tensors: Metadata = serde_json::from_reader(std::io::BufReader::new((&file).take(header_bytes)))?;
            let data_start = header_bytes.saturating_add(8);
            let (found, expected) = (file.metadata()?.len(), data_start.saturating_add(tensors.data_len() as u64));
            ensure!(found == expected, "it has {found} bytes, and should have {expected}");
            Ok(Self { file, tensors, data_start })
        };
        open().with_context(|| format!("{} is cut short or damaged; delete it and get it again", path.display()))
    }

    pub fn names(&self) -> Vec<String> {
        self.tensors.offset_keys()
    }

    /// A matrix as Q8_0, or a vector as it is.
    ///
    /// With a `rotary_head` size, each head's rows go from two halves, which transformers rotates against each other,
    /// to the adjacent pairs of a GGUF.
    pub fn quantize(&self, name: &str, rotary_head: Option<usize>) -> Result<QTensor> {
        let info = self.tensors.info(name).context("there is no such tensor")?;
        let dtype = DType::try_from(info.dtype)?;
        ensure!(matches!(dtype, DType::F32 | DType::F16 | DType::BF16), "it holds {dtype:?}, not plain floats");
        let mut file = &self.file;
        file.seek(SeekFrom::Start(self.data_start + info.data_offsets.0 as u64))?;
        let mut read = |dims: &[usize]| {
            let mut bytes = vec![0; dims.iter().product::<usize>() * dtype.size_in_bytes()];
            file.read_exact(&mut bytes)?;
            anyhow::Ok(Tensor::from_raw_buffer(&bytes, dtype, dims, &Device::Cpu)?)
        };
        let (rows, width) = match info.shape[..] {
            [length] => return Ok(QTensor::quantize(&read(&[length])?, GgmlDType::F32)?),
            [rows, width] if rows > 0 && width > 0 => (rows, width),
            _ => bail!("it has the shape {:?}", info.shape),
        };
        let (mut blocks, run) = (Vec::new(), rotary_head.unwrap_or(ROWS).max(1));
        for first in (0..rows).step_by(run) {
            let mut part = read(&[run.min(rows - first), width])?;
            if rotary_head.is_some() {
                part = part.reshape((2, run / 2, width))?.transpose(0, 1)?.reshape((run, width))?;
            }
            blocks.extend_from_slice(&QTensor::quantize(&part, GgmlDType::Q8_0)?.data()?);
        }
        Ok(qtensor_from_ggml(GgmlDType::Q8_0, &blocks, vec![rows, width], &Device::Cpu)?)
    }
}
