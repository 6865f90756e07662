use std::fs;

use crate::{
    sandbox::{Sandbox, assert_says},
    small,
};

#[test]
fn evaluate_repeats_the_run_and_names_another_protocol_as_such() {
    let sandbox = Sandbox::new();
    small::write_plain(&sandbox, "mail");
    let trained = sandbox.json("train --dataset mail --model counts --out run");
    let again = sandbox.json("evaluate run");
    assert_eq!((&again["test"], &again["protocol_fingerprint"]), (&trained["test"], &trained["protocol_fingerprint"]));
    assert_eq!(sandbox.json("evaluate run --max-queries 7")["test"]["queries"], 7);
    let easier = sandbox.json("evaluate run --set protocol.negatives=20");
    assert_ne!(easier["protocol_fingerprint"], trained["protocol_fingerprint"]);
    assert!(easier["test"]["mrr"].as_f64() > trained["test"]["mrr"].as_f64());
    // That protocol's test period starts within the run's validation period.
    assert_eq!(sandbox.json("evaluate run --protocol cross")["test"]["queries"], trained["test"]["queries"]);
    assert_says(&sandbox.fails(2, "evaluate run --set train.epochs=2"), "keeps its settings");
}

#[test]
fn pairs_keep_their_order_and_their_scores_when_the_future_is_cut() {
    let sandbox = Sandbox::new();
    small::write(&sandbox, "mail");
    let mut events = small::events();
    events.retain(|event| event[3] < 50);
    small::write_events(&sandbox, "cut", &events);
    sandbox.write("pairs.csv", "source,destination,time\n3,4,50\n1,14,20\n3,9,50\n3,4,50\n2,3,0\n");
    sandbox.ok("train --dataset mail --out run --set train.epochs=1");
    let whole = sandbox.ok("predict run --pairs pairs.csv").stdout;
    let rows: Vec<_> = whole.lines().map(|line| line.rsplit_once(',').unwrap()).collect();
    assert_eq!(
        rows.iter().map(|row| row.0).collect::<Vec<_>>(),
        ["source,destination,time", "3,4,50", "1,14,20", "3,9,50", "3,4,50", "2,3,0"]
    );
    assert!(rows[1].1 == rows[4].1 && rows[1].1 != rows[3].1);
    assert_eq!(sandbox.ok("predict run --pairs pairs.csv --dataset cut").stdout, whole);
    assert_eq!(sandbox.json("predict run --pairs pairs.csv")[1]["destination"], "14");
}

#[test]
fn a_damaged_or_newer_run_is_a_clear_error() {
    let sandbox = Sandbox::new();
    small::write_plain(&sandbox, "mail");
    sandbox.ok("train --dataset mail --model counts --out run");
    let weights = fs::read(sandbox.path("run/weights.safetensors")).unwrap();
    sandbox.write("run/weights.safetensors", &weights[..weights.len() - 4]);
    assert_says(&sandbox.fails(1, "evaluate run"), "weights.safetensors");
    sandbox.write("run/run.json", r#"{"format": 99}"#);
    assert_says(&sandbox.fails(1, "evaluate run"), "newer release");
    assert_says(&sandbox.fails(1, "evaluate mail"), "not a run");
}

#[test]
fn the_registry_is_listed() {
    let listed = Sandbox::new().json("models");
    assert!(listed.as_array().unwrap().iter().any(|entry| entry["name"] == "dygformer" && entry["kind"] == "backbone"));
}
