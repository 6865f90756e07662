//! Summaries from a real `llama-server` and a real Ollama, each started here on loopback with SmolLM2-135M.
//!
//! They need the two programs on `PATH`, so they run only when asked for: docs/architecture.md has the command.

use std::{
    net::{TcpListener, TcpStream},
    path::PathBuf,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use cross::text::{Hub, LocalModel, LocalSettings, Silent};

use crate::{
    remote::{counts, eight_calls},
    sandbox::{Sandbox, assert_says, expect},
};

/// A server's process, which ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Ollama stops its own children only if it is asked to end.
        Command::new("kill").arg(self.0.id().to_string()).status().ok();
        self.0.wait().ok();
    }
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

fn start(command: &mut Command, address: &str) -> Running {
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("the program is not on PATH");
    let mut running = Running(child);
    while TcpStream::connect(address).is_err() {
        assert!(running.0.try_wait().unwrap().is_none(), "{command:?} ended");
        thread::sleep(Duration::from_millis(100));
    }
    running
}

fn gguf() -> PathBuf {
    let settings: LocalSettings = toml::from_str(include_str!("../../configs/llms/smollm2-135m.toml")).unwrap();
    LocalModel::load(&settings, &Hub::new(false), &candle_core::Device::Cpu, &Silent).unwrap().gguf().to_owned()
}

fn check_summaries(sandbox: &Sandbox, options: &str) {
    let line = format!("summarize --dataset mail.csv {options} --set summaries.max_tokens=16");
    let report = sandbox.json(&line);
    assert_eq!(counts(&report), [8, 0, 0], "{report}");
    assert!((8..=8 * 16).contains(&report["spent"]["reply_tokens"].as_u64().unwrap()), "{report}");
    assert_eq!(counts(&sandbox.json(&line)), [0, 8, 0]);
    println!("{}\n{}", report["spent"], sandbox.ok("summaries show").stdout);
}

#[test]
#[ignore = "needs llama-server"]
fn llama_server_writes_summaries() {
    let sandbox = eight_calls();
    let address = free_address();
    let (host, port) = address.split_once(':').unwrap();
    let mut command = Command::new("llama-server");
    command.args(["--host", host, "--port", port, "--ctx-size", "2048", "--threads", "1", "--model"]).arg(gguf());
    let _server = start(&mut command, &address);
    // It answers 503 until the model is loaded, which the retries outlast.
    let options = format!("--llm llama-server --base-url http://{address} --llm-model smollm2 --set llm.retries=8");
    check_summaries(&sandbox, &options);

    sandbox.write("long.jinja", "{{ node }}{% for _ in range(3000) %} word{% endfor %}");
    assert_says(&sandbox.fails(1, &format!("summarize --dataset mail.csv {options} --prompt long.jinja")), "context");
}

#[test]
#[ignore = "needs ollama"]
fn ollama_writes_summaries() {
    let sandbox = eight_calls();
    let address = free_address();
    let ollama = |line: &str| {
        let mut command = Command::new("ollama");
        command.args(line.split(' ')).current_dir(sandbox.path("")).env("OLLAMA_HOST", &address);
        command.env("HOME", sandbox.path("")).env("OLLAMA_MODELS", sandbox.path("models")).env("OLLAMA_NO_CLOUD", "1");
        command
    };
    let _server = start(&mut ollama("serve"), &address);
    sandbox.write("Modelfile", format!("FROM {}\nPARAMETER num_thread 1\n", gguf().display()));
    expect(0, &mut ollama("create smollm2 --file Modelfile"));
    let options = format!("--llm ollama --base-url http://{address}");
    check_summaries(&sandbox, &format!("{options} --llm-model smollm2"));
    assert_says(
        &sandbox.fails(1, &format!("summarize --dataset mail.csv {options} --llm-model absent")),
        "--llm-model",
    );
}
