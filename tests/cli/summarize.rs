//! `cross summarize` and `cross summaries`, without a server.

use crate::{
    sandbox::{Sandbox, assert_says, expect},
    server::Server,
};

/// A table in which `events` messages, each with its own text, go among 12 people.
pub fn mail(events: usize) -> String {
    let row = |event| format!("p{},p{},{event},note {event}\n", event % 3, 3 + event * event % 17 % 9);
    format!("source,destination,time,text\n{}", (0..events).map(row).collect::<String>())
}

#[test]
fn a_chain_is_shown_from_the_dataset_last_summarised() {
    let sandbox = Sandbox::new();
    sandbox.write("few.csv", "source,destination,time,text\nann,bob,1,hi\nbob,ann,2,\u{202e}yes\nann,cy,3,bye\n");
    assert_says(&sandbox.fails(1, "summaries show --dataset few.csv"), "no summaries yet");
    let report = sandbox.json("summarize --dataset few.csv --llm extractive");
    assert_eq!((&report["llm"], &report["summaries"]), (&"extractive".into(), &5.into()));
    assert_eq!(report["coverage"]["event_share"], 2.0 / 3.0);

    assert_eq!(sandbox.json("summaries show cy")["summaries"][0]["text"], r#"Topics: "bye". Partners: ann."#);
    assert_says(&sandbox.ok("summaries show --node ann").stdout, "\"\\u{202e}yes\"");
    assert_says(&sandbox.fails(2, "summaries show anne"), "ann");
}

#[test]
fn first_is_kept_when_events_are_appended() {
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", mail(200));
    let line = "summarize --dataset mail.csv --llm extractive";
    let before = sandbox.json(&format!("{line} --budget 20"));
    assert!(before["schedule"]["first"].as_u64() > Some(1));

    sandbox.write("mail.csv", mail(600));
    let after = sandbox.json(&format!("{line} --budget 20"));
    assert_eq!((&after["schedule"], &after["cached"]), (&before["schedule"], &before["planned"]));
    assert!(after["generated"].as_u64() > Some(0));
    assert_eq!(sandbox.json(line)["schedule"], before["schedule"]);
    assert_eq!(sandbox.json(&format!("{line} --budget all"))["schedule"]["first"], 1);
}

#[test]
fn a_graph_without_text_needs_no_model() {
    let sandbox = Sandbox::new();
    sandbox.write("bare.csv", "source,destination,time\na,b,1\nb,a,2\n");
    let report = sandbox.json("summarize --dataset bare.csv --offline");
    assert_eq!((&report["llm"], &report["planned"]), (&"none".into(), &0.into()));
}

#[test]
fn a_schedule_that_reads_the_future_says_so() {
    let output = Sandbox::new().ok("summarize --llm extractive --schedule paper --dry-run");
    assert_says(&output.stderr, "reads the future");
}

#[test]
fn an_option_that_would_do_nothing_is_refused() {
    let sandbox = Sandbox::new();
    for (options, reason) in [
        ("--llm extractive --prompt mail", "have no prompt"),
        ("--llm extractive --llm-model big", "add --llm openai"),
        ("--llm extractive --set summaries.parts=4", "does not apply"),
        ("--llm extractive --set summaries.max_tokens=9", "summaries.extract_tokens"),
        ("--llm extractive --schedule paper --set summaries.max_gap=9", "applies only"),
        ("--llm extractive --budget 9 --set summaries.first=4", "only one of the two"),
        ("--llm smollm2-135m --set llm.temperature=1", "add --llm openai"),
        ("--llm smolm2", "smollm2-135m"),
        ("--llm openai --llm-model big", "needs --base-url"),
    ] {
        assert_says(&sandbox.fails(2, &format!("summarize {options}")), reason);
    }
}

#[test]
fn the_latest_summaries_outlive_a_move_of_the_data() {
    let sandbox = Sandbox::new();
    sandbox.write("old/mail.csv", mail(50));
    sandbox.ok("summarize --dataset mail --data-dir old --llm extractive");
    let before = sandbox.json("summaries show p1");
    std::fs::rename(sandbox.path("old"), sandbox.path("new")).unwrap();
    assert_eq!(sandbox.json("summaries show p1 --data-dir new"), before);
}

#[test]
fn offline_a_model_that_is_not_there_is_named_and_not_asked_for() {
    let (sandbox, hub) = (Sandbox::new(), Server::echoing());
    let mut command = sandbox.command("summarize --offline");
    command.env("HF_HUB_CACHE", sandbox.path("hub")).env("HF_ENDPOINT", hub.address());
    assert_says(&expect(1, &mut command).stderr, "SmolLM2-135M-Instruct");
    assert!(hub.requests().is_empty());
}

#[cfg(unix)]
#[test]
fn the_hubs_folders_may_start_with_a_tilde_or_hold_a_variable() {
    let sandbox = Sandbox::new();
    let cases = [
        ("HF_HOME", "~/hf", "/home/ann/hf/hub"),
        ("HF_HOME", "$SCRATCH/hf", "/scratch/hf/hub"),
        ("HF_HUB_CACHE", "${SCRATCH}/models", "/scratch/models"),
        ("XDG_CACHE_HOME", "~", "/home/ann/huggingface/hub"),
        ("HF_HUB_CACHE", "/a~/$UNSET_NAME", "/a~/$UNSET_NAME"),
    ];
    for (variable, value, cache) in cases {
        let mut command = sandbox.command("summarize --offline");
        command.env_clear().envs([("HOME", "/home/ann"), ("SCRATCH", "/scratch"), (variable, value)]);
        assert_says(&expect(1, &mut command).stderr, &format!("({cache})"));
    }
}
