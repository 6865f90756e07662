//! What every command shares: configs, exit codes and the output streams.

use crate::sandbox::{Sandbox, assert_says, expect};

const DRY_RUN: &str = "summarize --llm extractive --dry-run";

#[test]
fn a_mistyped_key_gets_the_nearest_one() {
    let sandbox = Sandbox::new();
    for (typed, meant) in [
        ("summaries.grwoth=3", "summaries.growth"),
        ("sumaries.growth=3", "summaries.growth"),
        ("growth=3", "summaries.growth"),
        ("summaries.frist=3", "summaries.first"),
    ] {
        assert_says(&sandbox.fails(2, &format!("{DRY_RUN} --set {typed}")), &format!("did you mean `{meant}`"));
    }
    sandbox.write("mine.toml", "[llm]\nconcurency = 2");
    let error = sandbox.fails(2, &format!("{DRY_RUN} --config mine.toml"));
    assert_says(&error, "mine.toml: there is no config key `llm.concurency`; did you mean `llm.concurrency`?");
}

#[test]
fn wrong_values_are_refused() {
    let sandbox = Sandbox::new();
    for (option, reason) in [
        ("--set summaries.growth=1", "summaries.growth is 1, and must be from"),
        ("--set summaries.growth=nan", "must be from"),
        ("--set summaries.first=0", "must be from"),
        ("--set summaries.max_tokens=many", "summaries.max_tokens"),
        ("--set summaries.growth", "KEY=VALUE"),
        ("--config absent", "`absent` is no file"),
        ("--budget lots", "is no budget"),
        ("--threads 0", "--threads"),
        ("--device metal", "no support for the device `metal`"),
        ("--dataset dmeo", "demo"),
    ] {
        assert_says(&sandbox.fails(2, &format!("{DRY_RUN} {option}")), reason);
    }
    assert!(!sandbox.path(".cross").exists());
}

#[test]
fn later_layers_win() {
    let sandbox = Sandbox::new();
    sandbox.write("a.toml", "\u{feff}[summaries]\r\nfirst = 5\r\ngrowth = 3");
    sandbox.write(".cross/configs/b.toml", "summaries.first = 6");
    let schedule = |options: &str| sandbox.json(&format!("{DRY_RUN} --config a.toml {options}"))["schedule"].take();
    assert_eq!(schedule("")["first"], 5);
    assert_eq!(schedule("--config b")["first"], 6);
    let last = schedule("--set summaries.first=7 --config b --threads 1");
    assert_eq!((&last["first"], &last["growth"]), (&7.into(), &3.0.into()));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = Sandbox::new();
    expect(0, sandbox.command(DRY_RUN).stdout(writer.try_clone().unwrap()).stderr(writer));
}
