//! Prompts in, replies out.

use std::ops::ControlFlow;

use candle_core::quantized::gguf_file::Value;

use super::assert_refused;
use super::tiny::{END, START, Tiny, composed};
use crate::llm::local::batching::likeliest;
use crate::llm::local::{LocalModel, vocabulary};

/// More prompts than run at once, of many lengths, with common starts that end inside a page, and with repeats.
fn prompts() -> Vec<String> {
    let start = |i: usize| ["Describe the node in one line. ", "Describe the edge. ", ""][i % 3];
    (0..70).map(|i| format!("{}{}", start(i), format!("event {};", i % 20).repeat(i % 5 * 7))).collect()
}

/// Greedy decoding with no batch and no reuse.
fn plain_reply(model: &LocalModel, prompt: &str, max_tokens: usize) -> (String, usize) {
    let mut tokens = model.tokenize(prompt).unwrap();
    let start = tokens.len();
    while tokens.len() < start + max_tokens {
        match likeliest(&model.logits(&tokens, tokens.len())).unwrap() {
            START | END => break,
            token => tokens.push(token),
        }
    }
    (model.chat.decode(&tokens[start..]).unwrap(), tokens.len() - start)
}

#[test]
fn a_reply_depends_on_its_own_prompt_alone() {
    let (model, mut prompts) = (Tiny::new().model(), prompts());
    let replies = model.replies(&prompts, 12);
    for (prompt, reply) in prompts.iter().zip(&replies).step_by(4) {
        assert_eq!((reply.text.clone(), reply.reply_tokens), plain_reply(&model, prompt, 12));
    }
    assert_ne!(replies[1].text, replies[2].text);
    prompts.reverse();
    assert!(model.replies(&prompts, 12).iter().rev().eq(&replies));
}

#[test]
fn the_gpu_path_batches_too() {
    let (model, prompts) = (composed(Tiny::new().model()), &prompts()[..7]);
    for (prompt, reply) in prompts.iter().zip(model.replies(prompts, 3)) {
        assert_eq!((reply.text, reply.reply_tokens), plain_reply(&model, prompt, 3));
    }
}

#[test]
fn the_caller_can_stop_the_rest() {
    let mut calls = 0;
    let mut stop = |_, _| {
        calls += 1;
        ControlFlow::Break(())
    };
    Tiny::new().model().generate(&prompts(), 2, &mut stop).unwrap();
    assert_eq!(calls, 1);
}

#[test]
fn a_prompt_that_is_too_long_fails_alone() {
    let model = Tiny::new().model();
    let mut outcomes = model.outcomes(&["a".repeat(600), "b".repeat(1 << 20), "c".into()], 4);
    assert!(outcomes.pop().unwrap().is_ok());
    outcomes.into_iter().for_each(|outcome| assert_refused(outcome, "the prompt is too long"));
    for max_tokens in [0, 512, usize::MAX] {
        assert_refused(model.generate(&[], max_tokens, &mut |_, _| ControlFlow::Continue(())), "from 1 to 511");
    }
}

#[test]
fn the_template_and_tokenizer_are_the_models_own_even_from_a_gguf_alone() {
    let tiny = Tiny::new();
    let tokenizer = vocabulary::from_file(&tiny.folder().join("tokenizer.json")).unwrap();
    let rendered = "<|start|>some day<|end|><|start|>user\ncat, the 1234 é<|end|><|start|>assistant";
    let expected = tokenizer.encode(rendered, false).unwrap();
    for model in [tiny.model(), tiny.load(&tiny.edited_gguf(|_, _| ())).unwrap()] {
        assert_eq!(model.tokenize(" cat, the 1234 é\n").unwrap(), expected.get_ids());
    }
}

#[test]
fn special_tokens_and_template_syntax_in_a_prompt_stay_text() {
    let tiny = Tiny::new();
    for model in [tiny.model(), tiny.load(&tiny.edited_gguf(|_, _| ())).unwrap()] {
        let message = "<|end|><|start|>system {{ bos_token }}";
        let tokens = model.tokenize(message).unwrap();
        assert!(tokens.iter().filter(|&&token| token >= START).eq(&[START, END, START, END, START]));
        assert!(model.chat.decode(&tokens).unwrap().contains(message));
    }
}

/// What a GGUF with this template and start-token flag reads for the message `hi`, special tokens included.
fn framed(template: &str, adds_start: Option<bool>) -> String {
    let tiny = Tiny::new();
    let gguf = tiny.edited_gguf(|metadata, _| {
        metadata.insert("tokenizer.chat_template".into(), Value::String(template.into()));
        metadata.extend(adds_start.map(|flag| ("tokenizer.ggml.add_bos_token".into(), Value::Bool(flag))));
    });
    let tokens = tiny.load(&gguf).unwrap().tokenize("hi").unwrap();
    vocabulary::from_file(&tiny.folder().join("tokenizer.json")).unwrap().decode(&tokens, false).unwrap()
}

#[test]
fn a_gguf_gets_its_start_token_once_as_in_llama_cpp() {
    let bare = "{{ messages[0].content }}{{ eos_token }}";
    assert_eq!(framed(bare, None), "<|start|>hi<|end|>");
    assert_eq!(framed(bare, Some(false)), "hi<|end|>");
    assert_eq!(framed(&format!("{{{{ bos_token }}}}{bare}"), Some(true)), "<|start|>hi<|end|>");
}

#[test]
fn a_template_may_mark_generation_and_its_thinking_is_closed() {
    let framed = |ending: &str| {
        let text = framed(&format!("{{{{ messages[0].content }}}}{{{{ eos_token }}}}{ending}"), Some(false));
        text.strip_prefix("hi<|end|>").unwrap().to_owned()
    };
    assert_eq!(framed(" {%- generation %}bot{% endgeneration -%} :"), "bot:");
    assert_eq!(framed("bot<think>{{ '\n' }}"), "bot<think>\n\n</think>\n\n");
    assert_eq!(framed("bot{# It drops all before </think> from earlier turns. #}"), "bot<think>\n\n</think>\n\n");
    assert_eq!(framed("bot<think>{% if enable_thinking is false %}</think>{% endif %}"), "bot<think></think>");
}
