//! Finding, naming, converting and refusing models.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use candle_core::quantized::gguf_file::Value;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use serde_json::json;

use super::assert_refused;
use super::tiny::{self, Tiny};
use crate::llm::local::{LocalModel, LocalSettings};

fn identity(tiny: &Tiny, path: &Path) -> String {
    LocalModel::identity(&LocalSettings::new(path.to_str().unwrap()), &tiny.hub).unwrap()
}

fn cut_short(path: &Path, length: usize) {
    fs::write(path, &fs::read(path).unwrap()[..length]).unwrap();
}

#[test]
fn identity_follows_the_contents_and_not_the_place() {
    let (tiny, copy) = (Tiny::new(), Tiny::new());
    assert_eq!(identity(&tiny, &tiny.folder()), identity(&copy, &copy.folder()));
    let before = copy.model();
    assert_eq!(identity(&tiny, tiny.model().gguf()), identity(&copy, before.gguf()));

    candle_core::safetensors::save(&tiny::weights(2), copy.folder().join("model.safetensors")).unwrap();
    assert_ne!(identity(&tiny, &tiny.folder()), identity(&copy, &copy.folder()));
    assert_ne!(identity(&copy, before.gguf()), identity(&copy, copy.model().gguf()));
}

#[test]
fn a_hub_model_is_named_without_its_weights_and_quantized_once() {
    let (tiny, commit) = (Tiny::new(), "c".repeat(40));
    let repository = tiny.hub.cache.join("models--owner--tiny");
    for folder in ["refs", "snapshots", &format!(".no_exist/{commit}")] {
        fs::create_dir_all(repository.join(folder)).unwrap();
    }
    let snapshot = repository.join("snapshots").join(&commit);
    fs::rename(tiny.folder(), &snapshot).unwrap();
    fs::write(repository.join("refs/main"), &commit).unwrap();
    fs::write(repository.join(".no_exist").join(&commit).join("chat_template.jinja"), "").unwrap();
    let first = tiny.load("owner/tiny".as_ref()).unwrap();

    fs::remove_file(snapshot.join("model.safetensors")).unwrap();
    assert_eq!(identity(&tiny, "owner/tiny".as_ref()), format!("owner/tiny@{commit}/q8_0-v1"));
    assert_eq!(tiny.load("owner/tiny".as_ref()).unwrap().gguf(), first.gguf());

    fs::copy(first.gguf(), snapshot.join("q8.gguf")).unwrap();
    assert_eq!(tiny.load("owner/tiny/q8.gguf".as_ref()).unwrap().logits(&[1, 2], 2), first.logits(&[1, 2], 2));
    assert_refused(tiny.load("owner/tiny/q4.gguf".as_ref()), "q4.gguf of owner/tiny is not in the model cache");
}

#[test]
fn shards_and_a_folder_with_one_gguf_are_the_same_model() {
    let tiny = Tiny::new();
    let expected = tiny.model().logits(&[1, 2, 3], 3);
    let gguf = tiny.edited_gguf(|_, _| ());
    assert_eq!(tiny.load(gguf.parent().unwrap()).unwrap().logits(&[1, 2, 3], 3), expected);

    fs::remove_file(tiny.folder().join("model.safetensors")).unwrap();
    let mut weight_map = HashMap::new();
    for (name, tensor) in tiny::weights(1) {
        tensor.save_safetensors(&name, tiny.folder().join(&name)).unwrap();
        weight_map.insert(name.clone(), name);
    }
    tiny.write("model.safetensors.index.json", &json!({ "weight_map": weight_map }));
    assert_eq!(tiny.model().logits(&[1, 2, 3], 3), expected);
}

#[test]
fn a_gguf_that_would_run_wrongly_is_refused() {
    let tiny = Tiny::new();
    let text = |text: &str| Value::String(text.into());
    for (key, value, reason) in [
        ("general.architecture", text("qwen2"), "architecture (qwen2)"),
        ("llama.expert_count", Value::U32(8), "mixture of experts"),
        ("llama.rope.scaling.type", text("yarn"), "yarn"),
        ("llama.attention.head_count", Value::U32(0), "llama.attention.head_count"),
        ("llama.feed_forward_length", Value::U32(512), "has the shape"),
        ("llama.block_count", Value::U32(1), "extra tensor blk.1"),
        ("tokenizer.ggml.pre", text("tekken"), "tokenizer.json"),
        ("tokenizer.chat_template", text("{{ raise_exception('no users') }}"), "no users"),
    ] {
        assert_refused(tiny.load(&tiny.edited_gguf(|metadata, _| drop(metadata.insert(key.into(), value)))), reason);
    }
    let bias = QTensor::quantize(&Tensor::new(&[0f32; 256], &Device::Cpu).unwrap(), GgmlDType::F32).unwrap();
    let with_bias = tiny.edited_gguf(|_, tensors| tensors.push(("blk.0.attn_q.bias".into(), bias)));
    assert_refused(tiny.load(&with_bias), "blk.0.attn_q.bias");
}

#[test]
fn an_unknown_kind_of_tokenizer_is_read_from_the_file_beside_the_gguf() {
    let tiny = Tiny::new();
    let gguf = tiny.edited_gguf(|metadata, _| drop(metadata.remove("tokenizer.ggml.pre")));
    fs::copy(tiny.folder().join("tokenizer.json"), gguf.with_file_name("tokenizer.json")).unwrap();
    assert_eq!(tiny.load(&gguf).unwrap().tokenize("the cat").unwrap(), tiny.model().tokenize("the cat").unwrap());
}

#[test]
fn damaged_and_missing_files_are_refused_and_leave_nothing_behind() {
    let tiny = Tiny::new();
    let gguf = tiny.edited_gguf(|_, _| ());
    for (length, reason) in [(500_000, "cut short"), (100, "cut short"), (0, "not a GGUF file")] {
        cut_short(&gguf, length);
        assert_refused(tiny.load(&gguf), reason);
    }
    for missing in ["absent.gguf", "models/absent.gguf", "/absent/model"] {
        assert_refused(tiny.load(missing.as_ref()), "there is no file or folder");
    }

    let tiny = Tiny::new();
    cut_short(&tiny.folder().join("model.safetensors"), 500_000);
    assert_refused(tiny.load(&tiny.folder()), "model.safetensors is cut short");
    let left = fs::read_dir(tiny.hub.cache.join(".cross")).unwrap();
    assert_eq!(left.map(|entry| entry.unwrap().metadata().unwrap().len()).sum::<u64>(), 0);
    tiny.set("config.json", "model_type", json!("gemma"));
    assert_refused(tiny.load(&tiny.folder()), "architecture (gemma)");
}
