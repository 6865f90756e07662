//! An encoder's files in the layout of sentence-transformers, and whether we can run them as it would.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{Config, HiddenAct};
use cross_common::Progress;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Hub, json::read_json};

const POSITIONS: &str = "embeddings.position_embeddings.weight";

/// How a text's token states become one vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pooling {
    /// The mean over all tokens.
    Mean = 0,
    /// The first token's state, which is BERT's `[CLS]`.
    First = 1,
    /// The greatest value of each dimension.
    Max = 2,
}

/// Tells encoders apart by what they compute, wherever their files lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    pub digest: [u8; 32],
    pub width: usize,
}

pub struct Checkpoint {
    pub config: Config,
    pub pooling: Pooling,
    pub lower_case: bool,
    pub tokenizer: PathBuf,
    config_file: PathBuf,
    weights_file: PathBuf,
    /// RoBERTa is BERT with its positions counted from just after the padding id.
    first_position: usize,
}

impl Checkpoint {
    /// Refuses a model before its weights are downloaded.
    pub fn find(model: &str, hub: &Hub, progress: &dyn Progress) -> Result<Checkpoint> {
        let required = |name: &str| hub.file(model, None, name, progress);
        let optional =
            |name: &str| hub.optional_file(model, None, name, progress)?.map_or(Ok(Value::Null), |at| read_json(&at));
        let refusal = || format!("cannot run {model} as the encoder; set encoder.model to another");

        let config_file = required("config.json")?;
        let (config, first_position) = architecture(read_json(&config_file)?).with_context(refusal)?;

        // Without a list of modules, sentence-transformers takes the mean.
        let (mut pooling, mut lower_case) = (Pooling::Mean, false);
        if let Value::Array(modules) = optional("modules.json")? {
            let folder = pooling_folder(&modules).with_context(refusal)?;
            let settings = read_json(&required(&format!("{folder}/config.json"))?)?;
            pooling = pooling_mode(&settings).with_context(refusal)?;
            lower_case = optional("sentence_bert_config.json")?["do_lower_case"] == true;
            let saved = optional("config_sentence_transformers.json")?;
            if let Some(prompt) = saved["default_prompt_name"].as_str() {
                bail!("{}: it puts the prompt {prompt:?} before every text", refusal());
            }
            if let Some(width) = saved["truncate_dim"].as_u64().filter(|&width| width < config.hidden_size as u64) {
                bail!("{}: it cuts its vectors to {width} numbers (truncate_dim)", refusal());
            }
        }
        let tokenizer = required("tokenizer.json")?;
        let weights_file = required("model.safetensors")?;
        Ok(Checkpoint { config, pooling, lower_case, tokenizer, config_file, weights_file, first_position })
    }

    pub fn identity(&self) -> Result<Identity> {
        let mut hasher = blake3::Hasher::new();
        for path in [&self.config_file, &self.tokenizer, &self.weights_file] {
            let digest = File::open(path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
            hasher.update(digest.with_context(|| format!("cannot read {}", path.display()))?.as_bytes());
        }
        hasher.update(&[self.pooling as u8, self.lower_case.into()]);
        Ok(Identity { digest: hasher.finalize().into(), width: self.config.hidden_size })
    }

    /// The weights in f32, under the names of a bare `BertModel`.
    pub fn weights(&self, device: &Device) -> Result<VarBuilder<'static>> {
        // SAFETY: the file is only read, and only during this call.
        #[allow(unsafe_code)]
        let file = unsafe { MmapedSafetensors::new(&self.weights_file) }?;
        let mut tensors = HashMap::new();
        for (stored, _) in file.tensors() {
            let name = stored.trim_start_matches("bert.").trim_start_matches("roberta.");
            let name = name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias");
            if name == POSITIONS {
                let table = file.load(&stored, device)?;
                tensors.insert(name, table.narrow(0, self.first_position, self.config.max_position_embeddings)?);
            } else if name.starts_with("embeddings.") || name.starts_with("encoder.") {
                tensors.insert(name, file.load(&stored, device)?);
            }
        }
        Ok(VarBuilder::from_tensors(tensors, DType::F32, device))
    }
}

/// The model as a BERT, and the first row of its position table that is in use.
fn architecture(json: Value) -> Result<(Config, usize)> {
    let is_roberta = match json["model_type"].as_str().unwrap_or("not named") {
        "bert" => false,
        "roberta" | "xlm-roberta" => true,
        other => bail!("its architecture is {other}, and not bert, roberta or xlm-roberta"),
    };
    ensure!(json["auto_map"].is_null(), "it brings Python code of its own");
    ensure!(json["is_decoder"] != true, "it is a decoder");
    let mut config: Config = serde_json::from_value(json).context("its config.json is not a plain BERT's")?;
    ensure!(config.hidden_act == HiddenAct::Gelu, "its activation is not GELU");
    let (width, heads) = (config.hidden_size, config.num_attention_heads);
    ensure!(width > 0 && width.is_multiple_of(heads), "its {heads} heads do not divide its width, {width}");

    let first_position = if is_roberta { config.pad_token_id + 1 } else { 0 };
    config.max_position_embeddings = config.max_position_embeddings.saturating_sub(first_position);
    Ok((config, first_position))
}

fn pooling_folder(modules: &[Value]) -> Result<&str> {
    let kinds: Vec<&str> =
        modules
            .iter()
            .map(|module| module["type"].as_str().unwrap_or_default())
            .map(|kind| {
                if kind.starts_with("sentence_transformers.") { kind.rsplit('.').next().unwrap_or(kind) } else { kind }
            })
            .collect();
    let is_plain = matches!(kinds[..], ["Transformer", "Pooling"] | ["Transformer", "Pooling", "Normalize"]);
    ensure!(is_plain, "its modules are {kinds:?}, and only Transformer, Pooling and Normalize are supported");
    ensure!(modules[0]["path"] == "", "its Transformer is in a subfolder");
    modules[1]["path"].as_str().context("its modules.json does not say where its pooling is")
}

/// Newer files name the mode; older ones have a flag for each.
fn pooling_mode(settings: &Value) -> Result<Pooling> {
    let flags = settings.as_object().into_iter().flatten().filter(|(_, value)| **value == true);
    let modes: Vec<&str> = match &settings["pooling_mode"] {
        Value::String(mode) => vec![mode],
        Value::Array(modes) => modes.iter().filter_map(Value::as_str).collect(),
        _ => flags.filter_map(|(flag, _)| flag.strip_prefix("pooling_mode_")).collect(),
    };
    Ok(match modes[..] {
        [] | ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Pooling::Mean,
        ["cls" | "cls_token"] => Pooling::First,
        ["max" | "max_tokens"] => Pooling::Max,
        _ => bail!("its pooling is {modes:?}, and only one of mean, cls and max is supported"),
    })
}
