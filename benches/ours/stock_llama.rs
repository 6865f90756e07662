//! The peer that is written in Rust: candle's `quantized_llama`, one prompt at a time.

use std::{fs, io::BufReader, path::PathBuf};

use anyhow::Result;
use candle_core::{Device, Tensor, quantized::gguf_file::Content};
use candle_transformers::models::quantized_llama::ModelWeights;
use serde::Deserialize;
use serde_json::json;

use crate::{
    Round, serve,
    summarize::{CHECKED, Job},
};

#[derive(Deserialize)]
pub struct Task {
    job: PathBuf,
    /// In one round.
    prompts: usize,
}

pub fn run(task: Task) -> Result<()> {
    let job: Job = serde_json::from_slice(&fs::read(task.job)?)?;
    let mut reader = BufReader::new(fs::File::open(&job.gguf)?);
    let content = Content::read(&mut reader)?;
    let end = content.metadata["tokenizer.ggml.eos_token_id"].to_u32()?;
    let words = content.metadata["tokenizer.ggml.tokens"].to_vec()?.clone();
    let mut model = ModelWeights::from_gguf(content, &mut reader, &Device::Cpu)?;
    let mut next = |tokens: &[u32], position| -> Result<u32> {
        let logits = model.forward(&Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?, position)?;
        Ok(logits.flatten_all()?.argmax(0)?.to_scalar()?)
    };

    let first_word = |prompt: &Vec<u32>| Ok(words[next(prompt, 0)? as usize].to_string()?.replace('Ġ', ""));
    let first_words = job.prompts[..CHECKED].iter().map(first_word).collect::<Result<Vec<_>>>()?;
    let mut prompts = job.prompts.iter().cycle();
    serve(json!({"first_words": first_words}), || {
        for prompt in prompts.by_ref().take(task.prompts) {
            let mut token = next(prompt, 0)?;
            for position in prompt.len()..prompt.len() + job.max_tokens - 1 {
                if token == end {
                    break;
                }
                token = next(&[token], position)?;
            }
        }
        Ok(Round { work: task.prompts, flops: 0 })
    })
}
