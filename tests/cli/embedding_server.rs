//! Text vectors from a server: its key, its limits and its cost.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::{
    sandbox::{Sandbox, assert_says, expect},
    server::{Server, echo},
};

/// 60 events with a text each.
fn mail() -> Sandbox {
    let sandbox = Sandbox::new();
    let rows: String = (1..=60).map(|time| format!("n{},m{},{time},note {time}\n", time % 3, time % 4)).collect();
    sandbox.write("mail.csv", format!("source,destination,time,text\n{rows}"));
    sandbox
}

/// Answers as Text Embeddings Inference does with this limit on a batch, at 10 tokens a text. It also chats.
fn server(max_batch: usize) -> Server {
    Server::new(move |_, body| match body["input"].as_array() {
        None => echo(body),
        Some(texts) if texts.len() > max_batch => {
            let message = format!("batch size {} > maximum allowed batch size {max_batch}", texts.len());
            ResponseTemplate::new(422).set_body_json(json!({"message": message, "code": 422, "type": "Validation"}))
        }
        Some(texts) => {
            let vector = |text: &Value| json!({"embedding": [1, text.as_str().unwrap().len()]});
            let usage = json!({"prompt_tokens": 10 * texts.len(), "total_tokens": 10 * texts.len()});
            ResponseTemplate::new(200)
                .set_body_json(json!({"data": Vec::from_iter(texts.iter().map(vector)), "usage": usage}))
        }
    })
}

fn train(server: &Server, options: &str) -> String {
    let encoder = format!("--set encoder.model=default --set encoder.base_url={}/v1", server.address());
    format!("train --dataset mail.csv --set train.epochs=1 {encoder} {options}")
}

/// The texts that a server with this limit on a batch has embedded.
fn embedded(server: &Server, max_batch: usize) -> usize {
    server
        .bodies()
        .iter()
        .filter_map(|body| Some(body["input"].as_array()?.len()))
        .filter(|&size| size <= max_batch)
        .sum()
}

#[test]
fn a_key_goes_only_to_the_server_that_it_was_named_for() {
    let keys = |encoder: &Server, options: &str| {
        let sandbox = mail();
        let mut command = sandbox.command(&train(encoder, options));
        expect(0, command.envs([("OPENAI_API_KEY", "openai"), ("CHAT_KEY", "chat"), ("VECTOR_KEY", "vector")]));
        encoder.keys()
    };
    let chat = server(32);
    let with_chat = format!("{} --set llm.api_key_env=CHAT_KEY", chat.options());
    assert_eq!(keys(&server(32), ""), [""]);
    assert_eq!(keys(&server(32), &with_chat), [""]);
    assert_eq!(keys(&server(32), &format!("{with_chat} --set encoder.api_key_env=VECTOR_KEY")), ["Bearer vector"]);
    assert_eq!(keys(&chat, &with_chat), ["Bearer chat"]);
    assert_says(&mail().fails(2, &train(&chat, "--set llm.api_key_env=CHAT_KEY")), "encoder.api_key_env");
}

#[test]
fn a_batch_is_halved_until_the_server_takes_it_and_the_cost_is_told() {
    let server = server(10);
    let output = mail().ok(&train(&server, "--set encoder.price=1000"));
    let sizes: Vec<_> = server.bodies().iter().map(|body| body["input"].as_array().unwrap().len()).collect();
    assert_eq!(sizes[..5], [1, 32, 16, 8, 8]);
    assert_says(&output.stderr, &format!("costing {:.4}", embedded(&server, 10) as f64 / 100.0));
}

#[test]
fn a_cap_on_money_holds_and_what_was_paid_for_is_kept() {
    let sandbox = mail();
    let [server, whole] = [32, 32].map(server);
    let capped = "--set model.text=raw --set llm.max_cost=0.6";
    assert_says(&sandbox.fails(2, &train(&server, capped)), "encoder.price");
    assert_says(
        &sandbox.fails(1, &train(&server, &format!("{capped} --set encoder.price=1000"))),
        "llm.max_cost is 0.6",
    );
    assert_eq!(embedded(&server, 32), 33);
    sandbox.ok(&train(&server, "--set model.text=raw"));

    // Another server's `default` is another model.
    sandbox.ok(&train(&whole, "--set model.text=raw"));
    assert_eq!(embedded(&server, 32), embedded(&whole, 32));
}

#[test]
fn the_configs_retries_apply() {
    let server = Server::new(|_, _| ResponseTemplate::new(503));
    mail().fails(1, &train(&server, "--set model.text=raw --set llm.retries=1 --set llm.backoff=0"));
    assert_eq!(server.requests().len(), 2);
}
