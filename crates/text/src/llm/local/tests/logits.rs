//! The forward passes against candle's models.

use std::{fs::File, io::BufReader, path::Path};

use candle_core::{
    DType, Device, Tensor,
    quantized::{GgmlDType, QTensor, gguf_file::Content},
};
use candle_nn::VarBuilder;
use candle_transformers::models::{llama, quantized_llama};
use cross_common::Silent;
use serde_json::json;

use super::{
    relative_error,
    tiny::{self, Tiny, VOCABULARY, composed},
};
use crate::json::read_json;
use crate::{
    Hub,
    llm::local::{LocalModel, LocalSettings, batching::likeliest, vocabulary},
};

fn tokens() -> Vec<u32> {
    (0..75).map(|i| (i * i * 7 + 3) % VOCABULARY as u32).collect()
}

/// `quantized_llama`, as a function from further tokens and their position to logits.
fn peer(gguf: &Path) -> impl FnMut(&[u32], usize) -> Vec<f32> + use<> {
    let mut reader = BufReader::new(File::open(gguf).unwrap());
    let content = Content::read(&mut reader).unwrap();
    let mut model = quantized_llama::ModelWeights::from_gguf(content, &mut reader, &Device::Cpu).unwrap();
    move |tokens, position| {
        let tokens = Tensor::new(tokens, &Device::Cpu).unwrap().unsqueeze(0).unwrap();
        model.forward(&tokens, position).unwrap().flatten_all().unwrap().to_vec1().unwrap()
    }
}

#[test]
fn both_paths_agree_with_quantized_llama_in_every_common_format() {
    let tiny = Tiny::new();
    for format in [GgmlDType::Q8_0, GgmlDType::Q4K, GgmlDType::Q6K, GgmlDType::Q4_0, GgmlDType::F16] {
        let path = tiny.edited_gguf(|_, tensors| {
            // Published files mix formats, and often tie the embeddings.
            tensors.retain(|(name, _)| format != GgmlDType::Q6K || name != "output.weight");
            for (_, tensor) in
                tensors.iter_mut().filter(|(name, tensor)| tensor.rank() == 2 && !name.contains("attn_v"))
            {
                *tensor = QTensor::quantize(&tensor.dequantize(&Device::Cpu).unwrap(), format).unwrap();
            }
        });
        let (model, expected) = (tiny.load(&path).unwrap(), peer(&path)(&tokens(), 0));
        // Each side rounds its activations to 8 bits in its own way.
        let errors = [model.logits(&tokens(), 75), composed(model).logits(&tokens(), 20)]
            .map(|logits| relative_error(&logits, &expected));
        assert!(errors.iter().all(|&error| error < 0.06), "{format:?}: {errors:?}");
    }
}

#[test]
fn a_converted_model_with_llama3_rope_scaling_agrees_with_the_unquantized_one() {
    let tiny = Tiny::new();
    let unscaled = tiny.model().logits(&tokens(), 75);
    let scaling = json!({"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
                         "original_max_position_embeddings": 64});
    tiny.set("config.json", "rope_scaling", scaling);

    let config = read_json::<llama::LlamaConfig>(&tiny.folder().join("config.json")).unwrap().into_config(false);
    let weights = VarBuilder::from_tensors(tiny::weights(1), DType::F32, &Device::Cpu);
    let mut cache = llama::Cache::new(false, DType::F32, &config, &Device::Cpu).unwrap();
    let input = Tensor::new(tokens(), &Device::Cpu).unwrap().unsqueeze(0).unwrap();
    let expected = llama::Llama::load(weights, &config).unwrap().forward(&input, 0, &mut cache).unwrap();
    let expected: Vec<f32> = expected.flatten_all().unwrap().to_vec1().unwrap();

    let errors = [tiny.model().logits(&tokens(), 75), composed(tiny.model()).logits(&tokens(), 75), unscaled]
        .map(|logits| relative_error(&logits, &expected));
    assert!(errors[0] < 0.06 && errors[1] < 0.06 && errors[2] > 0.5, "{errors:?}");
}

#[test]
fn logits_do_not_depend_on_the_chunks_or_the_threads() {
    let model = Tiny::new().model();
    let expected = model.logits(&tokens(), 75);
    for (run, threads) in [(1, 1), (7, 3), (32, 2)] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert!(pool.install(|| model.logits(&tokens(), run)) == expected, "{run} tokens at a time");
    }
}

/// Downloads SmolLM2-135M-Instruct on its first run.
#[test]
fn a_real_model_writes_the_same_64_tokens_as_quantized_llama() {
    let settings: LocalSettings =
        toml::from_str(include_str!("../../../../../../configs/llms/smollm2-135m.toml")).unwrap();
    let model = LocalModel::load(&settings, &Hub::new(false), &Device::Cpu, &Silent).unwrap();
    // Counting leaves no near ties, which rounding could break either way.
    let prompt = "Count on to 60: 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,".to_owned();
    let mut tokens = model.tokenize(&prompt).unwrap();
    let (start, mut peer) = (tokens.len(), peer(model.gguf()));
    let mut logits = peer(&tokens, 0);
    let error = relative_error(&model.logits(&tokens, 64), &logits);
    assert!(error < 0.05, "{error}");
    for position in start..start + 64 {
        tokens.extend(likeliest(&logits));
        logits = peer(&tokens[position..], position);
    }
    let reply = model.replies(&[prompt], 64).remove(0);
    assert_eq!((reply.prompt_tokens, reply.reply_tokens), (start, 64), "{}", reply.text);
    assert_eq!(reply.text, model.chat.decode(&tokens[start..]).unwrap());

    let rebuilt = vocabulary::from_gguf(&crate::llm::local::Gguf::open(model.gguf()).unwrap()).unwrap();
    let file = Hub::new(false).file(&settings.model, settings.revision.as_deref(), "tokenizer.json", &Silent).unwrap();
    let text = "<|im_start|>Re: Q3's 12,345 MW  deal\r\n\n\tnaïve 東京 🙂 <|im_end|> ";
    let ids = |tokenizer: tokenizers::Tokenizer| tokenizer.encode(text, false).unwrap().get_ids().to_vec();
    assert_eq!(ids(rebuilt), ids(vocabulary::from_file(&file).unwrap()));
}
