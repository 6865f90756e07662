//! Node and edge classification.

use crate::sandbox::{Sandbox, assert_says};

/// People post to a board. `class` gives an event its label, and `text` its text, from the person's and the event's numbers.
fn posts(label_of: &str, class: fn(usize, usize) -> usize, text: fn(usize, usize) -> usize) -> Sandbox {
    let (sandbox, mut random) = (Sandbox::new(), cross::graph::Random::new(1));
    let rows = (0..600).map(|event| {
        let (person, draw) = (random.below(12), random.below(1000));
        let [class, text] = [
            ["calm", "angry", "odd"][class(person, draw)],
            ["a kind word", "an angry rant", "a price list"][text(person, draw)],
        ];
        format!("p{person},board{},{event},{text},{class}\n", random.below(5))
    });
    sandbox.write("posts.csv", format!("source,destination,time,text,mood\n{}", String::from_iter(rows)));
    sandbox.ok(&format!("data import posts.csv --name posts --label mood --label-of {label_of}"));
    sandbox
}

fn accuracy(results: &serde_json::Value) -> f64 {
    results["test"]["accuracy"].as_f64().unwrap()
}

#[test]
fn a_nodes_class_is_read_from_its_history_by_a_frozen_link_predictor() {
    let sandbox = posts("source", |person, _| person % 2, |person, _| person % 2);
    let train = "train --dataset posts --model tgat --set model.layers=1 --set train.batch=32";
    let results = sandbox.json(&format!("{train} --task node --out run"));
    assert!(results["test"]["auc"].as_f64().unwrap() > 0.95, "{results}");
    assert_eq!(sandbox.json("evaluate run")["test"], results["test"]);
    sandbox.ok("audit run --times 3");
    sandbox.ok(&format!("{train} --out links"));
    let top = |run| {
        let rows = sandbox.json(&format!("predict {run} --source p1"));
        Vec::from_iter(rows.as_array().unwrap().iter().map(|row| [row["destination"].clone(), row["score"].clone()]))
    };
    assert_eq!(top("run"), top("links"));
}

#[test]
fn an_edges_class_is_learned_end_to_end() {
    let sandbox = posts("edge", |person, _| person % 3, |person, _| person % 3);
    sandbox.write("pairs.csv", "source,destination,time\np4,board0,700\np3,board1,650\n");
    for (model, run) in [("--model tgn", "a"), ("", "b")] {
        let results =
            sandbox.json(&format!("train --dataset posts --task edge {model} --set train.batch=16 --out {run}"));
        assert!(accuracy(&results) > 0.9 && results["baselines"]["commonest class"]["auc"] == 0.5, "{results}");
        let predictions = sandbox.json(&format!("predict {run} --pairs pairs.csv"));
        assert_eq!((&predictions[0]["label"], &predictions[1]["label"]), (&"angry".into(), &"calm".into()));
        assert_says(&sandbox.fails(2, &format!("predict {run} --source p1")), "--pairs");
    }
}

#[test]
fn an_events_own_text_stays_hidden() {
    let sandbox = posts("edge", |_, draw| draw % 3, |_, draw| draw % 3);
    assert!(accuracy(&sandbox.json("train --dataset posts --task edge --model graphmixer --set train.batch=16")) < 0.5);
}

#[test]
fn a_task_that_cannot_be_done_is_refused() {
    let cases = [
        ("--dataset toy-seq --task node --model tgn", "has no labels"),
        ("--task edge --model edgebank", "no vectors"),
        ("--task edge --model tgn --sampler historical", "no difference"),
        ("--task edge-text --model tgn", "writes no text"),
    ];
    cases
        .iter()
        .for_each(|(options, complaint)| assert_says(&Sandbox::new().fails(2, &format!("train {options}")), complaint));
}
