//! Reading a GGUF file, and the shape of the Llama in it.

use std::fs::File;
use std::io::{BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use candle_core::Device;
use candle_core::quantized::QTensor;
use candle_core::quantized::gguf_file::{Content, Value};
use cross_nn::quantized::{BLOCK, Heads};

/// The most tokens in a prompt and its reply, whatever the model allows, so that one sequence's cache stays bounded.
const MAX_CONTEXT: usize = 8192;
const DAMAGED: &str = "the file is cut short or damaged; delete it and get it again";

pub struct Gguf {
    pub path: PathBuf,
    content: Content,
    reader: BufReader<File>,
}

impl Gguf {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let (mut reader, mut magic) = (BufReader::new(file), [0; 4]);
        ensure!(
            reader.read_exact(&mut magic).is_ok() && &magic == b"GGUF",
            "this is not a GGUF file; for safetensors weights, name their folder"
        );
        reader.rewind()?;
        let content = match Content::read(&mut reader) {
            Ok(content) => content,
            Err(error) if error.to_string().contains("unknown dtype") => {
                bail!("its quantization is not supported; choose a Q8_0, Q6_K, Q5_K, Q4_K or Q4_0 file")
            }
            Err(error) => return Err(error).context(DAMAGED),
        };
        for info in content.tensor_infos.values() {
            let count = info.shape.dims().iter().fold(1, |count: u64, &size| count.saturating_mul(size as u64));
            let bytes =
                (count / info.ggml_dtype.block_size() as u64).saturating_mul(info.ggml_dtype.type_size() as u64);
            ensure!(content.tensor_data_offset.saturating_add(info.offset).saturating_add(bytes) <= length, DAMAGED);
        }
        Ok(Self { path: path.to_owned(), content, reader })
    }

    pub fn value(&self, key: &str) -> Option<&Value> {
        self.content.metadata.get(key)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.value(key)?.to_string().ok().map(String::as_str)
    }

    pub fn count(&self, key: &str) -> Option<usize> {
        self.value(key)?.to_u64().ok()?.try_into().ok()
    }

    fn float(&self, key: &str) -> Option<f32> {
        self.value(key)?.to_f32().ok()
    }

    pub fn dims(&self, name: &str) -> Option<&[usize]> {
        Some(self.content.tensor_infos.get(name)?.shape.dims())
    }

    /// Reads a tensor, which then no longer counts as unread.
    pub fn take(&mut self, name: &str, dims: &[usize], device: &Device) -> Result<QTensor> {
        let info = self.content.tensor_infos.remove(name).with_context(|| format!("it has no tensor {name}"))?;
        ensure!(info.shape.dims() == dims, "{name} has the shape {:?}, where {dims:?} is needed", info.shape.dims());
        Ok(info.read(&mut self.reader, self.content.tensor_data_offset, device)?)
    }

    pub fn any_unread(&self) -> Option<&String> {
        self.content.tensor_infos.keys().min()
    }
}

/// A Llama's sizes and constants.
#[derive(Clone)]
pub struct LlmConfig {
    pub layers: usize,
    pub width: usize,
    pub feed_forward: usize,
    pub heads: Heads,
    pub vocabulary: usize,
    pub context: usize,
    pub epsilon: f32,
    /// The angle per position of each pair of a head's dimensions.
    frequencies: Vec<f64>,
}

impl LlmConfig {
    pub fn read(gguf: &mut Gguf) -> Result<Self> {
        let architecture = gguf.text("general.architecture").unwrap_or("not named");
        ensure!(architecture == "llama", other_architecture(architecture));
        ensure!(gguf.count("llama.expert_count").unwrap_or(0) <= 1, other_architecture("a mixture of experts"));
        ensure!(
            gguf.count("split.count").unwrap_or(1) <= 1,
            "it is one part of a split model; join the parts with `llama-gguf-split --merge`"
        );
        let size = |key: &str| {
            let size = gguf.count(&format!("llama.{key}")).filter(|size| (1..=1 << 24).contains(size));
            size.with_context(|| format!("it has no usable llama.{key}"))
        };
        let (width, feed_forward) = (size("embedding_length")?, size("feed_forward_length")?);
        let queries = size("attention.head_count")?;
        let heads = Heads {
            queries,
            keys: size("attention.head_count_kv").unwrap_or(queries),
            size: size("attention.key_length").unwrap_or(width / queries),
        };
        ensure!(
            [width, feed_forward, heads.size].iter().all(|&size| size > 0 && size.is_multiple_of(BLOCK)),
            other_architecture(&format!("a Llama whose widths or head size are not multiples of {BLOCK}"))
        );
        ensure!(queries.is_multiple_of(heads.keys), "its {queries} heads do not divide among {} key heads", heads.keys);
        ensure!(
            size("rope.dimension_count").unwrap_or(heads.size) == heads.size,
            other_architecture("a Llama that rotates only part of each head")
        );
        Ok(Self {
            layers: size("block_count")?,
            width,
            feed_forward,
            heads,
            vocabulary: *gguf.dims("token_embd.weight").and_then(<[_]>::first).context("it has no token embeddings")?,
            context: size("context_length")?.min(MAX_CONTEXT),
            epsilon: gguf.float("llama.attention.layer_norm_rms_epsilon").context("it has no RMS norm epsilon")?,
            frequencies: scaled_frequencies(gguf, heads.size)?,
        })
    }

    /// The cosine and sine by which `position` turns each pair of a head's dimensions.
    pub fn rotation(&self, position: usize) -> impl Iterator<Item = [f32; 2]> {
        self.frequencies.iter().map(move |frequency| {
            let (sin, cos) = (position as f64 * frequency).sin_cos();
            [cos as f32, sin as f32]
        })
    }
}

pub fn other_architecture(name: &str) -> String {
    format!("its architecture ({name}) is not one that runs here; choose a Llama, or serve it and use `llm=openai`")
}

/// The rotary frequencies before any scaling.
pub fn frequencies(base: f64, head_size: usize) -> impl Iterator<Item = f64> {
    (0..head_size / 2).map(move |pair| base.powf(-2.0 * pair as f64 / head_size as f64))
}

/// A GGUF holds Llama 3's rope scaling as a tensor of divisors.
fn scaled_frequencies(gguf: &mut Gguf, head_size: usize) -> Result<Vec<f64>> {
    let stretch = match gguf.text("llama.rope.scaling.type").unwrap_or("linear") {
        "none" => None,
        "linear" => gguf.float("llama.rope.scaling.factor").or(gguf.float("llama.rope.scale_linear")),
        other => bail!(other_architecture(&format!("a Llama with {other} rope scaling"))),
    };
    let stretch = stretch.filter(|factor| *factor > 0.0).unwrap_or(1.0);
    let divisors: Vec<f32> = match gguf.dims("rope_freqs.weight") {
        Some(_) => {
            gguf.take("rope_freqs.weight", &[head_size / 2], &Device::Cpu)?.dequantize(&Device::Cpu)?.to_vec1()?
        }
        None => vec![1.0; head_size / 2],
    };
    let plain = frequencies(gguf.float("llama.rope.freq_base").unwrap_or(10_000.0).into(), head_size);
    Ok(plain.zip(divisors).map(|(frequency, divisor)| frequency / f64::from(divisor * stretch)).collect())
}
