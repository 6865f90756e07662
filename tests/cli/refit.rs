use std::fs;

use serde_json::Value;

use crate::{
    sandbox::{Sandbox, assert_says},
    server::Server,
    small,
};

fn table(events: &[[usize; 4]]) -> String {
    let rows =
        events.iter().map(|[source, text, to, time]| format!("p{source},p{to},{time},topic {text},{}\n", source % 2));
    format!("source,destination,time,note,class\n{}", String::from_iter(rows))
}

fn read(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_slice(&fs::read(sandbox.path(name)).unwrap()).unwrap()
}

#[test]
fn a_refit_learns_from_every_event_and_is_tested_only_on_later_ones() {
    let (sandbox, events) = (Sandbox::new(), small::events());
    sandbox.write("first.csv", table(&events[..280]));
    sandbox.write("later.csv", table(&events[280..]));
    sandbox.ok("data import first.csv --name mail --no-text");
    assert_says(&sandbox.ok("train --dataset mail --out run --set train.epochs=3").stderr, "cross refit run --out");
    assert_says(
        &sandbox.ok("predict run --source p1").stderr,
        "fitted on events up to 39, and the history goes on to 55",
    );

    let refitted = sandbox.json("refit run --out live");
    assert_eq!((&refitted["run"], &refitted["events"]), (&"live".into(), &280.into()));
    assert_eq!(read(&sandbox, "live/learned.json")["facts"]["events"], 280);
    assert!(!sandbox.ok("predict live --source p1").stderr.contains("cross refit"));
    for command in ["evaluate live", "evaluate live --protocol dyglib", "backtest live --every 2", "report live"] {
        assert_says(&sandbox.fails(2, command), "is a refit");
    }
    sandbox.ok("audit live");

    sandbox.ok("data append mail later.csv");
    assert_eq!(sandbox.json("evaluate live")["test"]["queries"], 20);
    assert_eq!(sandbox.json("backtest live --every 2")["by_period"][0]["start"], "56");
    sandbox.ok("report live");
    let again = sandbox.json("refit live --out live --overwrite");
    assert_eq!((&again["events"], &again["stage_epochs"]), (&300.into(), &refitted["stage_epochs"]));
}

/// Training with early stopping is the oracle: on the training period alone, a refit must arrive at its very weights.
#[test]
fn a_refit_of_the_training_period_has_the_validated_weights() {
    let (sandbox, events) = (Sandbox::new(), small::events());
    sandbox.write("all.csv", table(&events));
    sandbox.write("start.csv", table(&events[..210]));
    for name in ["all", "start"] {
        sandbox.ok(&format!("data import {name}.csv --name {name} --no-text --label class --label-of edge"));
    }
    for options in [
        "--set train.epochs=4",
        "--model tgn --set train.epochs=2",
        "--model poptrack",
        "--model edgebank",
        "--task edge --set train.epochs=2",
    ] {
        sandbox.ok(&format!("train --dataset all --out run --overwrite {options}"));
        sandbox.ok("refit run --dataset start --out again --overwrite");
        let [run, again] = ["run", "again"].map(|run| fs::read(sandbox.path(run).join("weights.safetensors")).unwrap());
        assert!(run == again, "{options}");
    }
}

#[test]
fn a_refit_calls_no_server() {
    let (sandbox, events, server) = (Sandbox::new(), small::events(), Server::echoing());
    sandbox.write("first.csv", table(&events[..150]));
    sandbox.write("later.csv", table(&events[150..]));
    sandbox.ok("data import first.csv --name mail --text note");
    sandbox.ok(&format!(
        "train --dataset mail --out run --set train.epochs=1 --set summaries.first=16 {}",
        server.options()
    ));
    let calls = server.requests().len();
    sandbox.ok("refit run --out live");
    sandbox.ok("data append mail later.csv");
    assert_says(&sandbox.fails(1, "refit run --out later"), "summarize");
    assert_eq!(server.requests().len(), calls);
}
