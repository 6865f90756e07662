//! Text vectors from a server: its key, its limits and its cost.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::{
    sandbox::{Sandbox, assert_says, expect},
    served::Served,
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
    assert_eq!(texts(&server), texts(&whole));
}

/// A server that ignores the model's name, and holds the model of the number that it is returned with.
fn holding(model: usize) -> (Server, Arc<AtomicUsize>) {
    let model = Arc::new(AtomicUsize::new(model));
    let held = model.clone();
    let server = Server::new(move |_, body| {
        let Some(texts) = body["input"].as_array() else { return echo(body) };
        let vector = |text: &Value| {
            let mut random = cross::graph::Random::named(held.load(Ordering::SeqCst) as u64, text.as_str().unwrap());
            json!({"embedding": Vec::from_iter((0..8).map(|_| random.below(200) as i32 - 100))})
        };
        ResponseTemplate::new(200).set_body_json(json!({"data": Vec::from_iter(texts.iter().map(vector))}))
    });
    (server, model)
}

/// The texts that a server was sent, but for the probe, in order of the alphabet.
fn texts(server: &Server) -> Vec<String> {
    let inputs = server.bodies().into_iter().filter_map(|mut body| serde_json::from_value(body["input"].take()).ok());
    let mut texts: Vec<String> = inputs.collect::<Vec<Vec<String>>>().concat();
    texts.retain(|text| text != "width");
    texts.sort();
    texts
}

/// The scores of a new run in the folder `out`.
fn trained(sandbox: &Sandbox, server: &Server, out: &str, options: &str) -> Value {
    let encoder = format!("--set model.text=raw --set encoder.base_url={}/v1 {options}", server.address());
    sandbox.ok(&format!("train --dataset mail.csv --set train.epochs=1 --out {out} {encoder}"));
    sandbox.json(&format!("predict {out} --source n0"))
}

#[test]
fn two_models_vectors_are_never_mixed_and_neither_is_paid_for_twice() {
    let (sandbox, (first, model), (second, _)) = (mail(), holding(1), holding(2));
    let alone = trained(&mail(), &holding(2).0, "run", "");
    let of_first = trained(&sandbox, &first, "first", "");
    assert_ne!(of_first, alone);
    assert_eq!(trained(&sandbox, &second, "second", ""), alone);

    // The first address gets the other model, and then its own again.
    model.store(2, Ordering::SeqCst);
    assert_eq!(trained(&sandbox, &first, "swapped", ""), alone);
    model.store(1, Ordering::SeqCst);
    let paid = texts(&first);
    assert_eq!(trained(&sandbox, &first, "back", ""), of_first);
    assert_eq!(texts(&first), paid);
}

#[test]
fn a_named_model_is_known_at_another_address_only_by_its_vectors() {
    let (sandbox, [home, moved, other]) = (mail(), [1, 1, 2].map(|model| holding(model).0));
    let named = "--set encoder.model=big";
    let scores = trained(&sandbox, &home, "home", named);
    let requests = home.requests().len();
    assert_eq!(trained(&sandbox, &home, "again", named), scores);
    assert_eq!(trained(&sandbox, &moved, "moved", named), scores);
    assert_eq!((home.requests().len(), texts(&moved).len()), (requests, 0));
    assert_ne!(trained(&sandbox, &other, "other", named), scores);
    assert_eq!(texts(&other), texts(&home));
}

#[test]
fn vectors_that_were_stored_without_a_probe_go_only_to_the_model_that_made_them() {
    let (sandbox, [first, second, moved]) = (mail(), [1, 2, 1].map(|model| holding(model).0));
    let scores = trained(&sandbox, &first, "first", "");
    // This is how 0.2.0 knew a server's model.
    let earlier = "INSERT INTO encoders SELECT 'server ' || model, digest, length(probe) / 2 FROM served_encoders; \
                   DELETE FROM served_encoders";
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let cache = sqlx::SqlitePool::connect(sandbox.path(".cross/cache.sqlite").to_str().unwrap()).await.unwrap();
        sqlx::raw_sql(earlier).execute(&cache).await.unwrap();
        cache.close().await;
    });
    assert_ne!(trained(&sandbox, &second, "second", ""), scores);
    assert_eq!(trained(&sandbox, &moved, "moved", ""), scores);
    assert_eq!(texts(&moved).len(), 1);
}

#[test]
fn a_runs_server_embeds_new_texts_once_it_is_named_again() {
    let (sandbox, (server, model)) = (mail(), holding(1));
    let address = format!("{}/v1", server.address());
    let named = format!("--base-url {address}");
    sandbox.ok("data import mail.csv --name mail");
    sandbox.ok(&format!("train --dataset mail --set train.epochs=1 --out run --set encoder.base_url={address}"));
    sandbox.write("more.csv", "source,destination,time,text\nn0,m1,61,a new note\n");
    sandbox.ok("data append mail more.csv");
    let requests = server.requests().len();
    assert_says(&sandbox.fails(2, "predict run --source n0"), &named);
    assert_says(&sandbox.fails(2, &format!("predict run --source n0 {named}/other")), "were embedded by");
    assert_eq!(server.requests().len(), requests);
    let scores = sandbox.json(&format!("predict run --source n0 {named}"));
    assert_eq!(sandbox.json("predict run --source n0"), scores);

    let event =
        |time: usize| json!([{"source": "n0", "destination": "m2", "time": time, "text": format!("post {time}")}]);
    let events = sandbox.json("data stats mail")["events"].as_u64().unwrap();
    Served::start(&sandbox, "run").refuses(422, "events", event(62), &format!("base_url={address}"));
    let served = Served::start(&sandbox, &format!("run {named}"));
    assert_eq!(served.ask("events", event(62))["events_added"], 1);
    assert_eq!(served.ask("predict", json!({"source": "n0"})), sandbox.json("predict run --source n0"));
    model.store(2, Ordering::SeqCst);
    served.refuses(500, "events", event(63), "another model");
    assert_eq!(sandbox.json("data stats mail")["events"], events + 1);
    let mut once = texts(&server);
    once.dedup();
    assert_eq!(once, texts(&server));
}

#[test]
fn the_configs_retries_apply() {
    let server = Server::new(|_, _| ResponseTemplate::new(503));
    mail().fails(1, &train(&server, "--set model.text=raw --set llm.retries=1 --set llm.backoff=0"));
    assert_eq!(server.requests().len(), 2);
}
