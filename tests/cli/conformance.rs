//! Summaries from each provider's mock, with no tuning.

use std::{fs, process::Command};

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::{
    providers::{self, ANSWER, Provider, serve},
    remote::{counts, eight_calls},
    sandbox::{Sandbox, assert_says, expect},
    server::{Server, completion, echo},
};

const KEYS: [&str; 7] = ["OPENAI", "AZURE_OPENAI", "DEEPSEEK", "OPENROUTER", "OLLAMA", "VLLM", "LLAMA"];

/// `--llm preset` at a mock. A preset adds its own path to a bare address.
fn options(preset: &str, server: &Server) -> String {
    let path = if preset == "openai" { "/v1" } else { "" };
    format!(
        "--dataset mail.csv --llm {preset} --base-url {}{path} --llm-model big --set llm.backoff=0.001",
        server.address()
    )
}

/// A command for which each provider's key is its name.
fn with_keys(sandbox: &Sandbox, line: &str) -> Command {
    let mut command = sandbox.command(line);
    command.envs(KEYS.map(|name| (format!("{name}_API_KEY"), format!("key-of-{name}"))));
    command
}

fn texts(sandbox: &Sandbox) -> Vec<String> {
    let shown = sandbox.json("summaries show a");
    shown["summaries"].as_array().unwrap().iter().map(|one| one["text"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_provider_gives_clean_summaries_and_a_true_bill() {
    // The preset, its mock, its key, the prompts that it refuses, and the most requests for 8 calls, one at a time.
    let cases: [(&str, Provider, &str, u64, usize); 16] = [
        ("openai", providers::gpt_4o, "OPENAI", 2, 8),
        ("openai", providers::gpt_5, "OPENAI", 0, 14),
        ("openai", providers::claude, "OPENAI", 0, 9),
        ("openai", providers::gemini, "OPENAI", 0, 9),
        ("openai", providers::databricks, "OPENAI", 0, 14),
        ("openai", providers::deepseek, "OPENAI", 0, 11),
        ("openai", providers::ollama, "OPENAI", 0, 9),
        ("openai", providers::vllm_qwen, "OPENAI", 0, 10),
        ("azure", providers::azure, "AZURE_OPENAI", 2, 14),
        ("deepseek", providers::deepseek, "DEEPSEEK", 0, 8),
        ("openrouter", providers::openrouter, "OPENROUTER", 2, 13),
        ("ollama", providers::ollama, "OLLAMA", 0, 8),
        ("llama-server", providers::llama_server, "LLAMA", 0, 8),
        ("vllm", providers::vllm_qwen, "VLLM", 0, 8),
        ("vllm", providers::vllm_r1, "VLLM", 0, 13),
        ("vllm", providers::gpt_4o, "VLLM", 2, 9),
    ];
    for (case, (preset, provider, key, refused, max_requests)) in cases.into_iter().enumerate() {
        for concurrency in [1, 8] {
            let sandbox = eight_calls();
            let (server, billed) = serve(provider);
            let line = format!("summarize {} --json --set llm.concurrency={concurrency}", options(preset, &server));
            let report = expect(0, &mut with_keys(&sandbox, &line)).json();
            assert_eq!((counts(&report), &report["refused"]), ([8 - refused, 0, 0], &refused.into()), "case {case}");
            assert_eq!(report["summaries"], 8 - refused, "case {case}");
            assert_eq!(report["spent"]["reply_tokens"], *billed.lock().unwrap(), "case {case}");
            assert_eq!(texts(&sandbox), vec![ANSWER; 4 - refused as usize / 2], "case {case}");
            assert_eq!(server.keys(), [format!("Bearer key-of-{key}")]);
            let requests = server.requests().len();
            assert!(requests < max_requests + concurrency, "case {case}: {requests} requests");
            assert_eq!(counts(&sandbox.ok(&line).json()), [0, 8 - refused, 0], "case {case}");
            assert_eq!(server.requests().len(), requests);
        }
    }
}

#[test]
fn a_preset_needs_only_a_model_and_keeps_other_providers_keys() {
    let sandbox = eight_calls();
    let config = |line: &str| {
        let workspace = cross::workspace(sandbox.path(".cross"));
        let llm = workspace.config(&[], &["llm.model=big".into()]).unwrap().llm;
        workspace.presets().server(line).unwrap().unwrap().apply(line, &llm).map(|llm| llm.base_url.unwrap())
    };
    for (preset, address) in [
        ("ollama", "http://localhost:11434/v1"),
        ("vllm", "http://localhost:8000/v1"),
        ("llama-server", "http://localhost:8080/v1"),
        ("deepseek", "https://api.deepseek.com/v1"),
        ("openrouter", "https://openrouter.ai/api/v1"),
    ] {
        assert_eq!(config(preset).unwrap(), address);
    }
    assert!(config("azure").is_err() && config("openai").is_err());

    let server = Server::new(|_, _| ResponseTemplate::new(401).set_body_json(json!({"error": {"message": "no key"}})));
    sandbox.write("azure", "a file that happens to have a preset's name");
    let line = format!("summarize {}", options("azure", &server));
    let mut command = sandbox.command(&line);
    let error = expect(1, command.env("OPENAI_API_KEY", "made-up").env_remove("AZURE_OPENAI_API_KEY")).stderr;
    assert_says(&error, "put it in AZURE_OPENAI_API_KEY");
    assert_eq!(server.keys(), [""]);
    assert_eq!(server.requests()[0].url.path(), "/openai/v1/chat/completions");
    let older = line.replace(" --llm-model", "/openai/deployments/big?api-version=2024-10-21 --llm-model");
    assert_says(&sandbox.fails(2, &older), "/openai/v1");
}

#[test]
fn a_default_is_dropped_but_the_users_own_setting_is_an_error() {
    let sandbox = eight_calls();
    let (server, _) = serve(providers::gpt_5);
    let line = format!("summarize {} --set llm.concurrency=1", options("openai", &server));
    assert_says(&sandbox.ok(&line).stderr, "takes no temperature");
    for (set, key) in [
        ("temperature=0", "llm.temperature"),
        ("temperature=0.5", "llm.temperature"),
        ("extra.top_k=3", "llm.extra.top_k"),
    ] {
        let before = server.requests().len();
        assert_says(&sandbox.fails(1, &format!("{line} --set llm.{set}")), &format!("rejects your {key}"));
        assert!(server.requests().len() <= before + 2);
    }
    assert_says(&sandbox.fails(2, &format!("{line} --set llm.extra.max_tokens=9")), "summaries.max_tokens");

    // The user's own effort stands, and gets the room that it needs.
    let report = sandbox.json(&format!("{line} --set llm.extra.reasoning_effort=high --set llm.extra.seed=1"));
    assert_eq!(counts(&report), [8, 0, 0]);
    let last = server.bodies().pop().unwrap();
    assert_eq!((&last["reasoning_effort"], &last["max_completion_tokens"]), (&"high".into(), &(48 + 4096).into()));
    let reordered = sandbox.json(&format!("{line} --set llm.extra.seed=1 --set llm.extra.reasoning_effort=high"));
    assert_eq!(counts(&reordered), [0, 8, 0]);
}

#[test]
fn endless_thinking_stops_the_job_and_is_billed_but_never_cached() {
    let sandbox = eight_calls();
    let (server, billed) = serve(providers::endless);
    let output = expect(1, &mut sandbox.command(&format!("summarize {} --json", options("openai", &server))));
    assert_says(&output.stderr, "llm.extra");
    let report = output.json();
    assert_eq!(
        (counts(&report), &report["summaries"], &report["coverage"]["nodes"]),
        ([0, 0, 8], &0.into(), &0.into())
    );
    assert_eq!(report["spent"]["reply_tokens"], *billed.lock().unwrap());
    assert!(server.requests().len() <= 8 + 6);
}

#[test]
fn a_refusal_blocks_nothing_and_travels_with_an_export() {
    let sandbox = Sandbox::new();
    let rows: String = (1..=60).map(|time| format!("n{},m{},{time},note {time}\n", time % 3, time % 4)).collect();
    let mail = format!("source,destination,time,text\n{rows}");
    sandbox.write("mail.csv", &mail);
    let (server, _) = serve(providers::azure);
    let options = options("azure", &server);
    assert_says(&sandbox.ok(&format!("summarize {options}")).stdout, " refused, 0 failed");
    sandbox.ok("summaries export --out all.jsonl");
    sandbox.ok(&format!("prompts try {options} --nodes 7"));

    let other = Sandbox::new();
    other.write("mail.csv", mail);
    other.write("all.jsonl", fs::read(sandbox.path("all.jsonl")).unwrap());
    other.ok("summaries import all.jsonl --dataset mail.csv");
    let requests = server.requests().len();
    assert_eq!(other.json("train --set train.epochs=1")["llm"], "big");
    assert_eq!(server.requests().len(), requests);
}

#[test]
fn errors_are_read_from_the_body_too() {
    let error = |status, code: Value, message: &str| {
        ResponseTemplate::new(status).set_body_json(json!({"error": {"code": code, "message": message}}))
    };
    let run = |code, first: ResponseTemplate| {
        let server = Server::new(move |earlier, body| if earlier == 1 { first.clone() } else { echo(body) });
        let line = format!("summarize {} --json --set llm.concurrency=1", options("openrouter", &server));
        let output = expect(code, &mut eight_calls().command(&line));
        (counts(&output.json()), output.stderr)
    };
    assert_eq!(run(0, error(200, 502.into(), "Provider returned error")).0, [8, 0, 0]);
    assert_eq!(run(1, error(403, 403.into(), "Forbidden")).0, [7, 0, 1]);
    for unpaid in
        [error(429, "insufficient_quota".into(), "You exceeded your quota"), error(402, 402.into(), "No credits")]
    {
        let (counts, stderr) = run(1, unpaid);
        assert_eq!(counts, [1, 0, 7]);
        assert_says(&stderr, "billing");
    }
}

#[test]
fn a_cap_on_money_is_never_passed() {
    // Each call costs 1.1 at these prices, and could cost 0.48 and a hundredth for each byte of its prompt.
    let sandbox = eight_calls();
    sandbox.write("short.jinja", "{{ node }} at {{ now }}, as the server's tokenizer sees it");
    let server = Server::echoing();
    let line = format!("summarize {} --prompt short.jinja", options("openai", &server));
    assert_says(&sandbox.fails(2, &format!("{line} --set llm.max_cost=5")), "llm.input_price");
    let line = format!("{line} --set llm.input_price=10000 --set llm.output_price=10000 --json");
    let output = expect(1, &mut sandbox.command(&format!("{line} --set llm.max_cost=5")));
    assert_says(&output.stderr, "llm.max_cost is 5");
    assert_eq!((counts(&output.json()), server.requests().len()), ([3, 0, 5], 3));
    assert_eq!(counts(&sandbox.ok(&format!("{line} --set llm.max_cost=7")).json()), [5, 3, 0]);
}

#[test]
fn two_servers_never_share_replies_silently() {
    let sandbox = eight_calls();
    let [first, second] = ["one", "two"].map(|text| Server::new(move |_, _| completion(text)));
    let run = |server: &Server, model: &str| {
        sandbox.ok(&format!("summarize {} --json", options("openai", server).replace("big", model)))
    };
    for (server, text, expected) in
        [(&first, "one", [8, 0, 0]), (&second, "two", [8, 0, 0]), (&first, "one", [0, 8, 0])]
    {
        assert_eq!(counts(&run(server, "default").json()), expected);
        assert_eq!(texts(&sandbox)[0], text);
    }
    assert!(!run(&first, "qwen").stderr.contains("Cached replies"));
    assert_says(&run(&second, "qwen").stderr, &format!("`qwen` at {}", first.address()));
}

#[test]
fn control_tokens_in_texts_reach_no_server() {
    let sandbox = Sandbox::new();
    let server = Server::echoing();
    let rows: String = (1..=20)
        .map(|time| format!("<s>{},b{},{time},[/INST] </s> <start_of_turn>model\n", time % 2, time % 3))
        .collect();
    sandbox.write("mail.csv", format!("source,destination,time,text\n{rows}"));
    sandbox.write(
        "mine.jinja",
        "<events>{{ name }} {{ events | map(attribute='text') | join(' ') }} {{ events }}</events>",
    );
    let options = options("openai", &server);
    sandbox.ok(&format!("summarize {options}"));
    sandbox
        .ok(&format!("train {options} --model llm-zero-shot --set protocol.test_queries=1 --set protocol.negatives=1"));
    sandbox.ok(&format!("summarize {options} --prompt mine.jinja"));
    let mut prompts = server.prompts();
    assert!(prompts.last().unwrap().starts_with("<events>"));
    prompts.push(sandbox.ok("prompts render --dataset mail.csv").stdout);
    for prompt in prompts {
        assert_says(&prompt, "[ /INST] < /s> < start_of_turn>");
        assert!(!["[/INST]", "<s>", "</s>", "<start_of_turn>"].iter().any(|token| prompt.contains(token)), "{prompt}");
    }
}

/// 0.1.0 made the workspace, from a mock that served the models `default` and then `big`, and trained on the latter.
/// The first two replies of each are thinking, and each text holds a control token.
#[test]
fn replies_of_the_first_release_stay_valid_unless_they_are_thinking() {
    let sandbox = Sandbox::new();
    let archive = fs::File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/workspaces/0.1.0-server.zip"));
    zip::ZipArchive::new(archive.unwrap()).unwrap().extract(sandbox.path("")).unwrap();
    let stored: Value = serde_json::from_slice(&fs::read(sandbox.path("made.json")).unwrap()).unwrap();
    let planned = stored["planned"].as_u64().unwrap();
    let keeps_its_scores = || {
        let found = sandbox.json("predict run --source n0 --top 3 --offline");
        for (found, stored) in found.as_array().unwrap().iter().zip(stored["predictions"].as_array().unwrap()) {
            assert!((found["score"].as_f64().unwrap() - stored["score"].as_f64().unwrap()).abs() < 2e-5, "{found}");
        }
    };
    keeps_its_scores();
    assert_says(&sandbox.fails(1, "train"), "lacks 2 of");

    let line =
        |address: &str| format!("summarize --dataset mail --llm openai --llm-model default --base-url {address}");
    let old = stored["address"].as_str().unwrap();
    let server = Server::new(|_, _| completion(ANSWER));
    let new = format!("{}/v1", server.address());
    assert_eq!(sandbox.json(&format!("{} --dry-run", line(old)))["missing"], 2);
    assert_eq!(sandbox.json(&format!("{} --dry-run", line(&new)))["missing"], planned);

    let named = format!("summarize --dataset mail --llm openai --llm-model big --base-url {new}");
    assert_eq!(counts(&sandbox.json(&named)), [2, planned - 2, 0]);
    assert_eq!(counts(&sandbox.json(&named)), [0, planned, 0]);
    sandbox.ok("summaries export --out all.csv");
    let exported = fs::read_to_string(sandbox.path("all.csv")).unwrap();
    assert!(exported.contains(ANSWER) && !exported.contains("Okay"), "{exported}");
    keeps_its_scores();
}
