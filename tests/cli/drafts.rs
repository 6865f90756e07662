//! Runs whose queries carry a draft: `train --query-text`, and `predict --text` and `--with`.

use std::{collections::BTreeMap, fs};

use anyhow::Result;
use cross::{Engine, common::Silent, data::End, engine::RankOptions, graph::Random};
use serde_json::Value;

use crate::{
    desks::{self, HEADER, TOPICS},
    sandbox::{Sandbox, assert_says},
};

const TRAIN: &str = "train --dataset mail --model counts --query-text --out run";

/// A run on 600 messages, and its results.
pub fn trained() -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", desks::table(600));
    sandbox.ok("data import mail.csv --name mail --kinds one");
    let results = sandbox.json(TRAIN);
    (sandbox, results)
}

#[test]
fn a_draft_goes_to_its_desk_with_or_without_a_source() {
    let (sandbox, results) = trained();
    let mrr = |test: &Value| test["mrr"].as_f64().unwrap();
    assert!(mrr(&results["test"]) > 0.85 && mrr(&results["baselines"]["without the text"]) < 0.5, "{results}");
    // A deputy gets half of its desk's mail, so calling a link only above even odds would miss many of them.
    let f1 = |test: &Value| test["f1"].as_f64().unwrap();
    assert!(f1(&results["test"]) > 0.93, "{results}");
    for (desk, [word, ..]) in TOPICS.iter().enumerate() {
        for source in ["--source clerk2", "--source newcomer", ""] {
            let top = sandbox.json(&format!("predict run {source} --text {word} --top 1"));
            assert_eq!((&top[0]["destination"], &top[0]["query_text"]), (&format!("head{desk}").into(), &true.into()));
            assert_eq!(top[0]["source"].as_str(), source.split(' ').nth(1));
        }
        let next = sandbox.json(&format!("predict run --source clerk2 --with head{desk} --top 20"));
        assert_eq!(next[0]["destination"], format!("deputy{desk}"));
        assert!(next.as_array().unwrap().iter().all(|row| row["destination"] != format!("head{desk}")));
    }

    // A pair with a text scores as the ranking does, and one without as the model alone does.
    sandbox.write("pairs.csv", HEADER.to_owned() + "clerk2,head1,150,pizza\nclerk2,head1,150,\n");
    sandbox.write("one.txt", "head1\n");
    let pairs = sandbox.json("predict run --pairs pairs.csv --probability");
    for (row, text) in ["--text pizza", ""].into_iter().enumerate() {
        let ranked = sandbox.json(&format!("predict run --source clerk2 --at 150 --candidates one.txt {text}"));
        for key in ["score", "probability", "query_text"] {
            assert_eq!(pairs[row][key], ranked[0][key], "{key}");
        }
    }
}

#[test]
fn such_a_run_is_labelled_audited_and_checked_for_damage() {
    let (sandbox, results) = trained();
    let plain = sandbox.json("train --dataset mail --model counts --out plain");
    assert_ne!(plain["protocol_fingerprint"], results["protocol_fingerprint"]);
    assert!(plain["protocol"].get("query_text").is_none() && results["protocol"]["query_text"] == true);
    assert_eq!(plain["test"], results["baselines"]["without the text"]);
    assert_eq!(sandbox.json("evaluate run")["test"], results["test"]);
    assert_says(&sandbox.ok("evaluate run --protocol tgb").stdout, "carry the event's own text");
    assert_eq!(sandbox.json("audit run")["passed"], true);

    sandbox.ok("refit run --out whole");
    assert_eq!(sandbox.json("predict whole --text pizza")[0]["destination"], "head1");
    assert_says(&sandbox.ok("surprises whole").stderr, "look less odd");

    for (line, phrase) in [
        ("predict plain --source clerk1 --text pizza", "--query-text"),
        ("evaluate plain --set protocol.query_text=true", "--query-text"),
        ("predict run --text pizza --with haed1", "head1"),
        ("predict run --source newcomer", "no node"),
        ("train --dataset mail --model graphsage --query-text", "query_text"),
    ] {
        assert_says(&sandbox.fails(2, line), phrase);
    }
    fs::remove_file(sandbox.path("run/draft-head.safetensors")).unwrap();
    assert_says(&sandbox.fails(1, "predict run --text pizza"), "damaged");
}

#[test]
fn the_head_and_the_calibration_learn_nothing_from_the_test_period() {
    let (sandbox, _) = trained();
    let start = desks::table(540).len();
    let changed = desks::table(600)[start..].replace("pizza", "valve").replace("head2", "head4");
    sandbox.write("mail.csv", desks::table(540) + &changed);
    sandbox.ok("data import mail.csv --name other --kinds one");
    sandbox.ok(&TRAIN.replace("mail", "other").replace("run", "again"));
    for file in ["draft-head.safetensors", "calibration.json"] {
        let [ours, theirs] = ["run", "again"].map(|run| fs::read(sandbox.path(run).join(file)).unwrap());
        assert!(ours == theirs, "{file}");
    }
}

#[test]
fn after_any_observations_a_draft_scores_as_on_a_fresh_engine() -> Result<()> {
    let (sandbox, _) = trained();
    let workspace = cross::workspace(sandbox.path(".cross"));
    let open = || Engine::open(&workspace, &sandbox.path("run"), None, &Silent);
    let scores = |engine: &Engine, at: Option<i64>| {
        let sources = [engine.node("clerk1", End::Source)?];
        let (text, with) = (Some("pizza word3".into()), vec![engine.node("head1", End::Destination)?]);
        let search = RankOptions { text, with, at: at.map(Into::into), ..RankOptions::top(30) };
        let key = |source: Option<_>, destination| (source.is_none(), engine.dataset().id(destination).to_owned());
        let predictions =
            engine.rank(&sources, &search)?.predictions.into_iter().chain(engine.rank(&[], &search)?.predictions);
        anyhow::Ok(BTreeMap::from_iter(predictions.map(|found| (key(found.source, found.destination), found.score))))
    };
    let mut engine = open()?;
    let early = scores(&engine, Some(190))?;
    let mut random = Random::new(0);
    for step in 0..20 {
        // Some rows are late, and many share the last time.
        let time = 199 + step / 4 - if step % 5 == 4 { random.below(9) } else { 0 };
        let row =
            |_| format!("clerk{},head{},{time},pizza word{}\n", random.below(3), random.below(8), random.below(6));
        let rows = sandbox.table("more.csv", HEADER.to_owned() + &String::from_iter((0..3).map(row)));
        engine.observe(&rows)?;
        workspace.library().append("mail", &rows)?;
        let [ours, theirs] = [scores(&engine, None)?, scores(&open()?, None)?];
        assert!(ours.keys().eq(theirs.keys()));
        assert!(ours.values().zip(theirs.values()).all(|(a, b)| (a - b).abs() < 1e-4), "{step}: {ours:?} {theirs:?}");
    }
    assert_eq!(scores(&engine, Some(190))?, early);
    Ok(())
}
