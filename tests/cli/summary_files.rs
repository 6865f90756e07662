//! Summaries between machines, and from the CROSS authors.

use std::fs;

use serde_json::json;

use crate::{
    sandbox::{Sandbox, assert_says},
    server::Server,
    small,
};

#[test]
fn an_export_trains_elsewhere_without_a_call() {
    let (sandbox, server) = (Sandbox::new(), Server::echoing());
    small::write(&sandbox, "mail");
    sandbox.ok(&format!("summarize --dataset mail {}", server.options()));
    sandbox.ok("summaries export --out all.jsonl");
    let (calls, whole) = (server.prompts().len(), fs::read_to_string(sandbox.path("all.jsonl")).unwrap());
    assert_says(&sandbox.fails(1, "summaries import all.jsonl --dataset demo --home other"), "made from mail");
    sandbox.write("cut.jsonl", String::from_iter(whole.split_inclusive('\n').take(3)));
    assert_says(&sandbox.fails(1, "summaries import cut.jsonl --dataset mail --home other"), "copy it again");
    sandbox.write("saved.jsonl", format!("\u{feff}{}\r\n", whole.replace('\n', "\r\n")));
    assert_eq!(sandbox.json("summaries import saved.jsonl --dataset mail --home other")["missing"], 0);
    assert_eq!(sandbox.json("summaries show --home other"), sandbox.json("summaries show"));
    assert_eq!(sandbox.json("train --home other --set train.epochs=1")["llm"], "mock");
    assert_eq!(server.prompts().len(), calls);
    sandbox.ok("summaries export --out all.csv");
    assert!(fs::read_to_string(sandbox.path("all.csv")).unwrap().starts_with("id,time,summary,writer\n"));
}

#[test]
fn the_authors_summaries_are_marked_as_reading_the_future() {
    let (sandbox, events) = (Sandbox::new(), small::events());
    small::write(&sandbox, "mail");
    let line = |&[node, _, _, time]: &[usize; 4]| {
        let prediction = if time == 0 { String::new() } else { format!("Thinking. Summary: about {node}") };
        json!({"node_id": node.to_string(), "timestamp": time as f64, "prediction": prediction}).to_string() + "\n"
    };
    sandbox.write("chain_results.json", String::from_iter(events.iter().step_by(5).map(line)));
    let import = "summaries import chain_results.json --dataset mail";
    assert_says(&sandbox.fails(1, &format!("{import} --time-factor 1000")), "not those of their nodes' events");
    assert_eq!(sandbox.json(import), json!({"llm": "imported", "summaries": 59, "missing": 0, "reads_future": true}));
    assert_eq!(sandbox.json("summaries show 3")["summaries"][0]["text"], "about 3");
    let results = sandbox.json("train --schedule paper --set train.epochs=1 --out run");
    assert_eq!((&results["llm"], &results["reads_future"]), (&"imported".into(), &true.into()));
    assert_eq!(sandbox.json("evaluate run --home elsewhere")["test"], results["test"]);
    sandbox.fails(1, "audit run");
    sandbox.write("chain_results.json", line(&events[9]) + &line(&[99, 0, 0, 1]));
    assert_says(&sandbox.fails(1, import), "chain_results.json, line 2");
}
