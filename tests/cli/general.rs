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

#[test]
fn every_command_has_examples_that_parse_and_is_completed() {
    let (sandbox, mut commands) = (Sandbox::new(), vec![String::new()]);
    let completions = sandbox.ok("completions bash").stdout;
    while let Some(command) = commands.pop() {
        let help = sandbox.ok(&format!("{command} --help")).stdout;
        let examples = help.split_once("Examples:\n").expect(&command).1;
        // Arguments are read in order, so a wrong one is met before --help.
        examples.lines().for_each(|line| drop(sandbox.ok(&format!("{} --help", &line["  cross".len()..]))));
        let listed = help
            .lines()
            .skip_while(|&line| line != "Commands:")
            .skip(1)
            .map_while(|line| line.split_whitespace().next());
        for name in listed.filter(|&name| name != "help") {
            assert_says(&completions, name);
            commands.push(format!("{command} {name}"));
        }
    }
}

#[test]
fn a_mistyped_name_gets_the_nearest_one() {
    for (typed, meant) in
        [("train --model tgnn", "tgn"), ("train --protocol dyglb", "dyglib"), ("bench tail-gn", "tail-gnn")]
    {
        assert_says(&Sandbox::new().fails(2, typed), &format!("did you mean `{meant}`"));
    }
}

#[test]
fn an_unknown_model_or_preset_is_not_found() {
    use cross::{
        common::Error,
        engine::{Choice, ModelChoice},
    };
    let choices = [
        Choice { model: ModelChoice::Plain("tgm".into()), ..Choice::default() },
        Choice { presets: vec!["papr".into()], ..Choice::default() },
        Choice { protocol: Some("dyglb".into()), ..Choice::default() },
    ];
    for choice in choices {
        let error = cross::workspace("unused").choose(&choice).unwrap_err();
        assert!(matches!(Error::of(&error), Some(Error::NotFound(_))), "{error}");
    }
}
