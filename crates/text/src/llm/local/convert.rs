//! Quantizing a Hugging Face checkpoint into a Q8_0 GGUF, in llama.cpp's conventions.

use std::{
    f64::consts::TAU,
    fs::{self, File},
    io::BufWriter,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use candle_core::{
    Device, Tensor,
    quantized::{
        GgmlDType, QTensor,
        gguf_file::{self, Value},
    },
};
use cross_common::Progress;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{
    gguf::{frequencies, other_architecture},
    shard::Shard,
    vocabulary,
};
use crate::json::read_json;

/// Part of a converted model's identity. Raise it when the same checkpoint would give another file.
pub const VERSION: u32 = 1;

const LAYER_NAMES: [(&str, &str); 9] = [
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

/// The files of a model as transformers saves it.
pub struct Checkpoint {
    pub config: PathBuf,
    pub tokenizer: PathBuf,
    pub tokenizer_config: PathBuf,
    pub template: Option<PathBuf>,
    pub weights: Vec<PathBuf>,
}

#[derive(Deserialize)]
pub struct Config {
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: std::num::NonZeroU32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    max_position_embeddings: u32,
    vocab_size: u32,
    rms_norm_eps: f32,
    #[serde(default)]
    tie_word_embeddings: bool,
    rope_theta: Option<f64>,
    #[serde(default)]
    rope_scaling: Json,
    /// Where transformers 5 keeps the two above.
    #[serde(default)]
    rope_parameters: Json,
}

impl Config {
    /// Refuses anything but a Llama.
    pub fn read(path: &Path) -> Result<Self> {
        let json: Json = read_json(path)?;
        let check = || {
            let kind = json["model_type"].as_str().unwrap_or("not named");
            ensure!(kind == "llama", other_architecture(kind));
            let activation = json["hidden_act"].as_str().unwrap_or("silu");
            ensure!(activation == "silu", other_architecture(&format!("a Llama with {activation}")));
            ensure!(json["quantization_config"].is_null(), "it is quantized already; choose the original or a GGUF");
            let config = Self::deserialize(&json)?;
            config.rope_divisors()?;
            Ok(config)
        };
        check().with_context(|| format!("cannot use the model of {}", path.display()))
    }

    fn head_size(&self) -> u32 {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    fn rope_base(&self) -> f64 {
        self.rope_parameters["rope_theta"].as_f64().or(self.rope_theta).unwrap_or(10_000.0)
    }

    /// What each rotary frequency is divided by. Llama 3 slows the low ones, keeps the high ones and blends between.
    fn rope_divisors(&self) -> Result<Option<Vec<f32>>> {
        let scaling = if self.rope_parameters.is_null() { &self.rope_scaling } else { &self.rope_parameters };
        let number = |key: &str| scaling[key].as_f64().with_context(|| format!("its rope scaling has no {key}"));
        let plain = frequencies(self.rope_base(), self.head_size() as usize);
        Ok(match scaling["rope_type"].as_str().or(scaling["type"].as_str()).unwrap_or("default") {
            "default" => None,
            "linear" => Some(vec![number("factor")? as f32; plain.count()]),
            "llama3" => {
                let (factor, context) = (number("factor")?, number("original_max_position_embeddings")?);
                let (low, high) = (number("low_freq_factor")?, number("high_freq_factor")?);
                let kept = plain.map(|frequency| ((context * frequency / TAU - low) / (high - low)).clamp(0.0, 1.0));
                Some(kept.map(|kept| (kept + (1.0 - kept) / factor).recip() as f32).collect())
            }
            other => bail!(other_architecture(&format!("a Llama with {other} rope scaling"))),
        })
    }

    fn metadata(&self) -> Vec<(String, Value)> {
        let sizes = [
            ("vocab_size", self.vocab_size),
            ("context_length", self.max_position_embeddings),
            ("embedding_length", self.hidden_size),
            ("feed_forward_length", self.intermediate_size),
            ("block_count", self.num_hidden_layers),
            ("attention.head_count", self.num_attention_heads.get()),
            ("attention.head_count_kv", self.num_key_value_heads.unwrap_or(self.num_attention_heads.get())),
            ("attention.key_length", self.head_size()),
            ("attention.value_length", self.head_size()),
            ("rope.dimension_count", self.head_size()),
        ];
        let others = [
            ("general.architecture", Value::String("llama".into())),
            // llama.cpp's code for "mostly Q8_0", and the version of its block formats.
            ("general.file_type", Value::U32(7)),
            ("general.quantization_version", Value::U32(2)),
            ("llama.attention.layer_norm_rms_epsilon", Value::F32(self.rms_norm_eps)),
            ("llama.rope.freq_base", Value::F32(self.rope_base() as f32)),
        ];
        let sizes = sizes.map(|(key, size)| (format!("llama.{key}"), Value::U32(size)));
        others.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(sizes).collect()
    }

    /// A tensor's name in a GGUF, or `None` if it is not needed.
    fn rename(&self, name: &str) -> Result<Option<String>> {
        let in_layer = || {
            let (layer, part) = name.strip_prefix("model.layers.")?.strip_suffix(".weight")?.split_once('.')?;
            Some(format!("blk.{layer}.{}.weight", LAYER_NAMES.iter().find(|(theirs, _)| *theirs == part)?.1))
        };
        Ok(match name {
            "model.embed_tokens.weight" => Some("token_embd.weight".into()),
            "model.norm.weight" => Some("output_norm.weight".into()),
            "lm_head.weight" => (!self.tie_word_embeddings).then(|| "output.weight".into()),
            _ if name.ends_with("rotary_emb.inv_freq") => None,
            _ => {
                Some(in_layer().with_context(|| other_architecture(&format!("a Llama with the extra tensor {name}")))?)
            }
        })
    }
}

pub fn write_gguf(checkpoint: &Checkpoint, path: &Path, progress: &dyn Progress) -> Result<()> {
    let config = Config::read(&checkpoint.config)?;
    let mut metadata = config.metadata();
    metadata.extend(tokenizer_metadata(checkpoint, config.vocab_size as usize)?);

    let shards = checkpoint.weights.iter().map(|path| Shard::open(path)).collect::<Result<Vec<_>>>()?;
    let names: Vec<_> =
        shards.iter().flat_map(|shard| shard.names().into_iter().map(move |name| (shard, name))).collect();
    progress.start("quantizing", names.len() as u64);
    let mut tensors = Vec::new();
    for (shard, name) in names {
        if let Some(renamed) = config.rename(&name)? {
            let is_rotated = renamed.contains("attn_q") || renamed.contains("attn_k");
            let tensor = shard.quantize(&name, is_rotated.then_some(config.head_size() as usize));
            tensors.push((renamed, tensor.with_context(|| format!("cannot quantize {name}"))?));
        }
        progress.advance(1);
    }
    let has_output = tensors.iter().any(|(name, _)| name == "output.weight");
    ensure!(has_output || config.tie_word_embeddings, "it has no lm_head.weight, and its embeddings are not tied");
    if let Some(divisors) = config.rope_divisors()? {
        let divisors = QTensor::quantize(&Tensor::new(divisors, &Device::Cpu)?, GgmlDType::F32)?;
        tensors.push(("rope_freqs.weight".into(), divisors));
    }

    let mut writer = BufWriter::new(File::create(path)?);
    gguf_file::write(&mut writer, &borrowed(&metadata), &borrowed(&tensors))?;
    Ok(writer.into_inner()?.sync_all()?)
}

pub fn borrowed<T>(entries: &[(String, T)]) -> Vec<(&str, &T)> {
    entries.iter().map(|(name, value)| (name.as_str(), value)).collect()
}

fn tokenizer_metadata(checkpoint: &Checkpoint, size: usize) -> Result<Vec<(String, Value)>> {
    let tokenizer = vocabulary::from_file(&checkpoint.tokenizer)?;
    let config: Json = read_json(&checkpoint.tokenizer_config)?;
    let mut entries = vocabulary::to_gguf(&tokenizer, size)?;
    for (key, role) in [("bos_token_id", "bos_token"), ("eos_token_id", "eos_token")] {
        let name = config[role].as_str().or(config[role]["content"].as_str());
        entries.extend(name.and_then(|name| tokenizer.token_to_id(name)).map(|id| (key, Value::U32(id))));
    }
    let template = match &checkpoint.template {
        Some(path) => fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?,
        None => {
            let mut named = config["chat_template"].as_array().into_iter().flatten();
            let default = named.find(|entry| entry["name"] == "default").map(|entry| &entry["template"]);
            let template = default.unwrap_or(&config["chat_template"]).as_str();
            template.context("it has no chat template; choose an instruction-tuned model")?.to_owned()
        }
    };
    let entries = entries.into_iter().map(|(key, value)| (format!("tokenizer.ggml.{key}"), value));
    Ok(entries.chain([("tokenizer.chat_template".into(), Value::String(template))]).collect())
}
