//! Questions about a workspace that cannot be written to.

#![cfg(unix)]

use std::{
    fs,
    os::unix::{fs::MetadataExt, process::CommandExt},
    process::Command,
};

use serde_json::json;

use crate::{
    sandbox::{Sandbox, assert_says, expect},
    served::Served,
    server::Server,
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const NOBODY: u32 = 65534;
const ANN: &str = "gas1@example.org";

/// A sandbox in which nothing can be written until this is dropped.
struct Frozen<'a>(&'a Sandbox);

fn shell(sandbox: &Sandbox, script: &str) {
    expect(0, Command::new("sh").current_dir(sandbox.path("")).args(["-ec", script, ROOT]));
}

impl Frozen<'_> {
    fn new(sandbox: &Sandbox) -> Frozen<'_> {
        // Another user may not reach the folder that the binary was built in.
        shell(sandbox, &format!("cp '{}' cross; chmod -R a+rX,a-w .", env!("CARGO_BIN_EXE_cross")));
        Frozen(sandbox)
    }

    /// Permissions do not bind root, so root's command is another user's. Nor does it have a temporary folder.
    fn command(&self, line: &str) -> Command {
        let folder = self.0.path("");
        let mut command = Command::new(self.0.path("cross"));
        command.current_dir(&folder).env_clear().envs([("HOME", &folder), ("TMPDIR", &folder)]);
        if folder.metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.args(line.split_whitespace()).arg("--offline");
        command
    }
}

impl Drop for Frozen<'_> {
    fn drop(&mut self) {
        shell(self.0, "chmod -R u+w .; rm cross");
    }
}

#[test]
fn questions_are_answered_as_they_would_be_and_changes_are_refused() {
    let (sandbox, server) = (Sandbox::new(), Server::echoing());
    shell(&sandbox, r#"cp "$0"/examples/*mail.csv .; cp -R "$0/crates/text/tests/fixtures/encoders/bert" ."#);
    sandbox.ok("data import mail.csv --name mail");
    let settings = "--set train.epochs=1 --set encoder.model=bert --set encoder.max_tokens=16";
    let summaries = format!("--dataset mail --set summaries.first=64 {}", server.options());
    sandbox.ok(&format!("train --out run {settings} {summaries}"));
    sandbox.ok("data append mail more-mail.csv");
    sandbox.ok(&format!("summarize {summaries}"));
    let questions = [
        format!("predict run --source {ANN}"),
        format!("explain run --source {ANN} --destination gas2@example.org"),
        format!("similar run {ANN}"),
        format!("summaries show {ANN}"),
        "search run pipeline".to_owned(),
        "surprises run --since 2024-03-20".to_owned(),
        "backtest run --every 14d".to_owned(),
        "evaluate run --max-queries 5".to_owned(),
        "audit run --times 1".to_owned(),
        "data undo mail --dry-run".to_owned(),
        format!("data delete mail --source {ANN} --dry-run"),
    ];
    // The appended texts have no vectors at first, and in the end they have.
    let unprepared = expect(0, Frozen::new(&sandbox).command(&questions[0]).arg("--json")).json();
    let answers = questions.each_ref().map(|question| sandbox.json(question));
    assert_eq!(unprepared, answers[0]);
    fs::remove_dir_all(sandbox.path(".cross/vectors")).unwrap();

    // A killed process leaves the cache's log behind.
    drop(Served::start(&sandbox, "run"));
    let frozen = Frozen::new(&sandbox);
    for (question, mut answer) in questions.iter().zip(answers) {
        let mut found = expect(0, frozen.command(question).arg("--json")).json();
        for value in [&mut found, &mut answer] {
            value.as_object_mut().map(|object| object.remove("seconds"));
        }
        assert_eq!(found, answer, "{question}");
    }
    let served = Served::spawn(&mut frozen.command("serve run --port 0")).with_made_token();
    served.ask("reload", json!({}));
    assert_eq!(served.ask("predict", json!({"source": ANN})), unprepared);
    let event = json!([{"source": ANN, "destination": "new@example.org", "time": "2024-03-25"}]);
    assert_ne!(served.post("events", &event).0, 200);
    assert_eq!(served.ask("predict", json!({"source": ANN})), unprepared);

    let requests = server.requests().len();
    for change in ["summarize --budget all", &format!("summarize --node {ANN}")] {
        let refusal = expect(1, &mut frozen.command(&format!("{change} {}", server.options()))).stderr;
        assert_says(&refusal, "read-only");
        assert!(!refusal.contains("damage"), "{refusal}");
    }
    assert_eq!(server.requests().len(), requests);
}

#[test]
fn the_workspaces_of_earlier_releases_need_no_migration_on_the_disk() {
    for release in ["0.1.0", "0.2.0"] {
        let sandbox = Sandbox::new();
        shell(&sandbox, &format!(r#"cp -R "$0/tests/fixtures/workspaces/{release}" .cross"#));
        let question = "predict .cross/runs/first --all --top 2 --dataset notes --json";
        let found = expect(0, &mut Frozen::new(&sandbox).command(question)).json();
        assert_eq!(found, sandbox.ok(question).json(), "{release}");
    }
}

#[test]
fn only_a_damaged_cache_is_called_that() {
    let sandbox = Sandbox::new();
    sandbox.write(".cross/cache.sqlite", "no database, and long enough to have been taken for one".repeat(20));
    assert_says(&sandbox.fails(1, "summarize --llm extractive"), "damaged");
    sandbox.write("other/cache.locks", "a file in the way");
    assert!(!sandbox.fails(1, "summarize --llm extractive --home other").contains("damaged"));
}
