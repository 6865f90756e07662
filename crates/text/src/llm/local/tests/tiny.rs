//! A generated two-layer Llama, saved as transformers would save it.

use std::{
    collections::{BTreeMap, HashMap},
    fs::{self, File},
    io::{BufReader, BufWriter},
    path::{Path, PathBuf},
};

use anyhow::Result;
use candle_core::{
    DType, Device, Tensor,
    quantized::{
        QTensor,
        gguf_file::{self, Content, Value},
    },
};
use cross_common::Silent;
use serde_json::{Value as Json, json};
use tempfile::TempDir;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use crate::{
    Hub,
    llm::local::{Composed, Gguf, LlmConfig, LocalModel, LocalSettings, Network, convert::borrowed},
};

pub const VOCABULARY: usize = 263;
pub const START: u32 = 261;
pub const END: u32 = 262;
const TEMPLATE: &str = "{% set day = strftime_now('%d') if strftime_now is defined else 'some day' %}\
    {{ bos_token }}{{ day }}{{ eos_token }}{% for message in messages %}\
    {{ bos_token + message['role'] + '\n' + message.content.strip() + eos_token }}{% endfor %}\
    {% if add_generation_prompt %}{{ bos_token }}assistant{% endif %}";

pub struct Tiny {
    root: TempDir,
    pub hub: Hub,
}

impl Tiny {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        let tiny = Self { hub: Hub { cache: root.path().join("cache"), ..Hub::new(true) }, root };
        fs::create_dir(tiny.folder()).unwrap();
        let config = json!({
            "model_type": "llama", "hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 2,
            "num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 512,
            "vocab_size": VOCABULARY, "rms_norm_eps": 1e-5, "rope_theta": 5000.0, "tie_word_embeddings": false,
        });
        tiny.write("config.json", &config);
        tiny.write("tokenizer.json", &tokenizer());
        let roles = json!({"bos_token": "<|start|>", "eos_token": {"content": "<|end|>"}, "chat_template": TEMPLATE});
        tiny.write("tokenizer_config.json", &roles);
        candle_core::safetensors::save(&weights(1), tiny.folder().join("model.safetensors")).unwrap();
        tiny
    }

    pub fn folder(&self) -> PathBuf {
        self.root.path().join("model")
    }

    pub fn write(&self, name: &str, json: &Json) {
        fs::write(self.folder().join(name), json.to_string()).unwrap();
    }

    pub fn set(&self, name: &str, key: &str, value: Json) {
        let mut json: Json = crate::json::read_json(&self.folder().join(name)).unwrap();
        json[key] = value;
        self.write(name, &json);
    }

    pub fn load(&self, path: &Path) -> Result<LocalModel> {
        LocalModel::load(&LocalSettings::new(path.to_str().unwrap()), &self.hub, &Device::Cpu, &Silent)
    }

    pub fn model(&self) -> LocalModel {
        self.load(&self.folder()).unwrap()
    }

    /// A changed copy of the model's GGUF, alone in its folder.
    pub fn edited_gguf(&self, edit: impl FnOnce(&mut HashMap<String, Value>, &mut Vec<(String, QTensor)>)) -> PathBuf {
        let mut reader = BufReader::new(File::open(self.model().gguf()).unwrap());
        let mut content = Content::read(&mut reader).unwrap();
        let read = |name: &String| (name.clone(), content.tensor(&mut reader, name, &Device::Cpu).unwrap());
        let mut tensors: Vec<_> = content.tensor_infos.keys().map(read).collect();
        edit(&mut content.metadata, &mut tensors);
        let (path, metadata) = (self.root.path().join("edited.gguf"), Vec::from_iter(content.metadata));
        let mut writer = BufWriter::new(File::create(&path).unwrap());
        gguf_file::write(&mut writer, &borrowed(&metadata), &borrowed(&tensors)).unwrap();
        path
    }
}

/// Moves a model to the path that a GPU takes.
pub fn composed(model: LocalModel) -> LocalModel {
    let mut gguf = Gguf::open(model.gguf()).unwrap();
    let config = LlmConfig::read(&mut gguf).unwrap();
    let device = cross_nn::gpu_or_cpu().unwrap();
    LocalModel { network: Network::Composed(Composed::load(&mut gguf, &config, &device).unwrap()), ..model }
}

/// Splits words as Llama 3 does. No merge leads to "cat", so only that rule's whole words find it.
fn tokenizer() -> Json {
    let mut alphabet: Vec<_> = ByteLevel::alphabet().into_iter().map(String::from).collect();
    alphabet.sort();
    let tokens = alphabet.into_iter().chain(["th", "the", "12", "34", "cat"].map(String::from));
    let special = |id, content| {
        json!({"id": id, "content": content, "special": true,
               "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
    };
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false});
    let words = json!({"type": "Split", "behavior": "Isolated", "invert": false,
                       "pattern": {"Regex": crate::llm::local::vocabulary::LLAMA3_WORDS}});
    json!({
        "added_tokens": [special(START, "<|start|>"), special(END, "<|end|>")],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [words, bytes]},
        "decoder": bytes,
        "model": {"type": "BPE", "ignore_merges": true, "merges": ["t h", "th e", "1 2", "3 4"],
                  "vocab": tokens.zip(0..).collect::<BTreeMap<_, u32>>()},
    })
}

pub fn weights(mut state: u64) -> HashMap<String, Tensor> {
    let mut shapes = vec![
        ("model.embed_tokens".to_owned(), vec![VOCABULARY, 256]),
        ("lm_head".to_owned(), vec![VOCABULARY, 256]),
        ("model.norm".to_owned(), vec![256]),
    ];
    for layer in 0..2 {
        let mut add = |name: &str, dims: &[usize]| shapes.push((format!("model.layers.{layer}.{name}"), dims.to_vec()));
        for name in ["input_layernorm", "post_attention_layernorm"] {
            add(name, &[256]);
        }
        for name in ["self_attn.k_proj", "self_attn.v_proj"] {
            add(name, &[128, 256]);
        }
        for name in ["self_attn.q_proj", "self_attn.o_proj", "mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"] {
            add(name, &[256, 256]);
        }
    }
    let mut noise = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    };
    let fill = |(name, dims): (String, Vec<usize>)| {
        let centre = if dims.len() == 1 { 1.0 } else { 0.0 };
        let values = (0..dims.iter().product::<usize>()).map(|_| centre + 0.12 * noise()).collect();
        let tensor = Tensor::from_vec::<_, f32>(values, dims, &Device::Cpu).unwrap();
        (format!("{name}.weight"), tensor.to_dtype(DType::BF16).unwrap())
    };
    shapes.into_iter().map(fill).collect()
}
