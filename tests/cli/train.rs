use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use crate::{
    sandbox::{Sandbox, assert_says},
    small,
};

fn plain() -> Sandbox {
    let sandbox = Sandbox::new();
    small::write_plain(&sandbox, "mail");
    sandbox
}

fn weights(sandbox: &Sandbox, run: &str) -> Vec<u8> {
    fs::read(sandbox.path(run).join("weights.safetensors")).unwrap()
}

#[test]
fn edgebank_scores_a_hand_worked_case() {
    let sandbox = Sandbox::new();
    // The test period is the last three events. Node 1 repeats twice against an unmet negative, which is rank 1. Node 3
    // goes somewhere new against a negative that it has met, which is rank 101.
    let mut events: Vec<_> =
        (0..17).map(|time| if time % 2 == 0 { [1, 1, 2, time] } else { [3, 1, 4, time] }).collect();
    events.extend([[1, 1, 2, 17], [1, 1, 2, 18], [3, 1, 2, 19]]);
    small::write_events(&sandbox, "pairs", &events);
    let test = &sandbox.json("train --dataset pairs --model edgebank")["test"];
    assert!((test["mrr"].as_f64().unwrap() - (2.0 + 1.0 / 101.0) / 3.0).abs() < 1e-12);
    assert_eq!((&test["repeated_pairs"]["queries"], &test["new_pairs"]["hits_at_10"]), (&2.into(), &0.0.into()));
}

#[test]
fn a_graph_without_text_needs_no_model_and_is_learned() {
    let sandbox = plain();
    let mut command = sandbox.command("run --dataset mail --offline --json --set train.epochs=8");
    let results = crate::sandbox::expect(0, command.env("HF_HUB_CACHE", sandbox.path("empty"))).json();
    let mrr = |results: &serde_json::Value| results["mrr"].as_f64().unwrap();
    assert_eq!(results["llm"], "none");
    assert!(mrr(&results["test"]) > 2.0 * mrr(&results["baselines"]["edgebank"]));
    assert!(results["test"]["inductive"]["queries"].as_u64().unwrap() > 0);
}

#[test]
fn the_seed_decides_the_weights_and_the_thread_count_does_not() {
    let sandbox = plain();
    for (run, options) in [("a", "--seed 1 --threads 1"), ("b", "--seed 1 --threads 3"), ("c", "--seed 2")] {
        sandbox.ok(&format!("train --dataset mail --backbone tgn --set train.epochs=2 --out {run} {options}"));
    }
    assert!(weights(&sandbox, "a") == weights(&sandbox, "b"));
    assert!(weights(&sandbox, "a") != weights(&sandbox, "c"));
}

#[test]
fn a_killed_run_resumes_to_the_same_weights() {
    let sandbox = plain();
    let train = "train --dataset mail --set train.epochs=12 --set train.patience=12";
    let mut child = sandbox.command(train).stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("Epoch 2")));
    child.kill().unwrap();
    child.wait().unwrap();
    let run = ".cross/runs/mail-cross-craft-evidence-1";
    assert_says(&sandbox.fails(1, &format!("evaluate {run}")), "unfinished");
    assert_says(&sandbox.fails(2, &format!("{train} --seed 5 --out {run}")), "other data or settings");
    assert_says(&sandbox.ok(train).stderr, "Resuming");
    sandbox.ok(&format!("{train} --out whole"));
    assert!(weights(&sandbox, run) == weights(&sandbox, "whole"));
}

#[test]
fn nothing_is_overwritten_unasked() {
    let sandbox = plain();
    let train = "train --dataset mail --model counts";
    assert_ne!(sandbox.json(train)["run"], sandbox.json(train)["run"]);
    sandbox.ok(&format!("{train} --out run"));
    let first = weights(&sandbox, "run");
    assert_says(&sandbox.fails(2, &format!("{train} --out run --seed 1")), "--overwrite");
    assert!(first == weights(&sandbox, "run"));
    sandbox.ok(&format!("{train} --out run --seed 1 --overwrite"));
    assert!(first != weights(&sandbox, "run"));
    assert_says(&sandbox.fails(2, &format!("{train} --out mail --overwrite")), "not a run's");
}

#[test]
fn an_option_that_cannot_apply_is_refused() {
    let sandbox = plain();
    let cases = [
        ("--backbone edgebank", "not a backbone"),
        ("--model tgta", "tgat"),
        ("--model tgat --set model.patch=2", "no difference"),
        ("--model tgat --llm extractive", "no difference"),
        ("--model tgat --set model.heads=5", "5 heads"),
        ("--set train.epoch=1", "train.epochs"),
        ("--set train.epochs=0", "at least 1"),
        ("--protocol nonesuch", "cross"),
    ];
    for (options, complaint) in cases {
        assert_says(&sandbox.fails(2, &format!("train --dataset mail {options}")), complaint);
    }
    assert!(!sandbox.path(".cross/runs").exists());
}

#[test]
fn data_that_cannot_be_split_or_fitted_is_a_clear_error() {
    let sandbox = plain();
    small::write_events(&sandbox, "flat", &[[1, 1, 2, 5], [2, 1, 3, 5], [3, 1, 1, 5]]);
    assert_says(&sandbox.fails(2, "train --dataset flat --model edgebank"), "more distinct times");
    assert_says(&sandbox.fails(1, "train --dataset mail --set train.learning_rate=1e30"), "train.learning_rate");
}

#[test]
fn hidden_nodes_reach_neither_training_nor_its_summaries() {
    let sandbox = Sandbox::new();
    small::write(&sandbox, "mail");
    let train = "train --backbone tgat --protocol cross --set protocol.hidden_nodes=0.3 --set summaries.first=2 --set train.epochs=1";
    sandbox.ok(&format!("{train} --dataset mail --out a"));
    let metadata: serde_json::Value =
        serde_json::from_slice(&fs::read(sandbox.path("a/learned.json")).unwrap()).unwrap();
    let is_hidden = |node: usize| !metadata["identities"].as_array().unwrap().contains(&node.to_string().into());
    assert!((1..=12).any(is_hidden));
    let mut events = small::events();
    events.iter_mut().filter(|event| is_hidden(event[0]) || is_hidden(event[2])).for_each(|event| event[1] = 1);
    small::write_events(&sandbox, "changed", &events);
    sandbox.ok(&format!("{train} --dataset changed --out b"));
    assert!(weights(&sandbox, "a") == weights(&sandbox, "b"));
}

#[test]
fn an_ablation_compares_each_variant_with_the_run() {
    let sandbox = Sandbox::new();
    small::write(&sandbox, "mail");
    let results = sandbox.json("run --ablate --dataset mail --llm extractive --set train.epochs=1");
    let variants = results["ablation"]["variants"].as_array().unwrap();
    let names: Vec<_> = variants.iter().map(|variant| variant["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["no text", "raw text", "blank", "shuffled", "extractive"]);
    for variant in variants {
        let [own, theirs, gain] =
            [&results["test"]["mrr"], &variant["mrr"], &variant["gain"]["mean"]].map(|x| x.as_f64().unwrap());
        assert!((own - theirs - gain).abs() < 1e-9);
    }
    assert_says(&sandbox.fails(2, "run --ablate --dataset mail --model tgat"), "--ablate needs");
}
