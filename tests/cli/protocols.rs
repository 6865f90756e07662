use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    sandbox::{Sandbox, assert_says},
    small,
};

fn with(events: impl Iterator<Item = (usize, usize)>) -> Sandbox {
    let sandbox = Sandbox::new();
    let rows = events.zip(0..).map(|((source, destination), time)| format!("{source},{destination},{time}\n"));
    sandbox.write("events.csv", format!("source,destination,time\n{}", String::from_iter(rows)));
    sandbox
}

const EDGEBANK: &str = "train --dataset events.csv --model edgebank";
const BATCHES: &str = "--protocol dyglib --set protocol.hidden_nodes=0 --set protocol.batch=3";

fn figure(results: &Value, name: &str) -> f64 {
    results["test"][name].as_f64().unwrap()
}

#[test]
fn each_sampler_draws_other_negatives_and_is_named() {
    // Twenty pairs repeat in turn. A random negative has never met, and a historical one always has.
    let sandbox = with((0..200).map(|event| (event % 20, 100 + event % 20)));
    let [random, historical, inductive] = ["random", "historical", "inductive"]
        .map(|sampler| sandbox.json(&format!("{EDGEBANK} {BATCHES} --sampler {sampler}")));
    assert_eq!((figure(&random, "auc"), figure(&historical, "auc")), (1.0, 0.5));
    assert!(figure(&inductive, "auc") > 0.9 && historical["negatives"] == "1 historical");
    let fingerprints = [&random, &historical, &inductive].map(|results| results["protocol_fingerprint"].to_string());
    assert_eq!(BTreeSet::from(fingerprints).len(), 3);
    assert_says(&sandbox.fails(2, &format!("{EDGEBANK} --sampler inductive")), "--protocol dyglib");
}

/// 34 events of two pairs, then a test period in which one new pair meets six times.
fn late_pair() -> Sandbox {
    with((0..40).map(|event| if event < 34 { (1, 5 + event % 2) } else { (3, 4) }))
}

#[test]
fn under_dyglib_edgebank_learns_of_a_pair_a_batch_late() {
    let sandbox = late_pair();
    let hits = |options: &str| 6.0 * figure(&sandbox.json(&format!("{EDGEBANK} {options}")), "hits_at_1");
    assert_eq!([hits(""), hits(BATCHES)], [5.0, 3.0]);
}

#[test]
fn a_frozen_history_holds_no_test_event() {
    let sandbox = late_pair();
    let frozen = sandbox.ok(&format!("{EDGEBANK} --history frozen --out run")).stdout;
    assert_says(&frozen, "history frozen");
    assert_eq!(figure(&sandbox.json("evaluate run"), "hits_at_1"), 0.0);
    assert_eq!(figure(&sandbox.json("evaluate run --history streamed"), "hits_at_1"), 5.0 / 6.0);
}

#[test]
fn a_frozen_history_hides_test_texts_from_summaries_and_memory() {
    let sandbox = Sandbox::new();
    small::write(&sandbox, "mail");
    let mut events = small::events();
    events[255..].iter_mut().for_each(|event| event[1] = 1);
    small::write_events(&sandbox, "changed", &events);
    sandbox.ok("train --dataset mail --backbone tgn --set model.commit_every=5 --set summaries.first=1 --set summaries.growth=1.1 --set train.epochs=1 --out run");
    let differs = |history| {
        ["mail", "changed"]
            .map(|data| sandbox.json(&format!("evaluate run --dataset {data} --history {history}"))["test"].take())
            .windows(2)
            .any(|two| two[0] != two[1])
    };
    assert_eq!([differs("streamed"), differs("frozen")], [true, false]);
}

#[test]
fn dyglib_hides_a_tenth_of_the_nodes_and_tests_their_events_apart() {
    let sandbox = with((0..1000).map(|event| (event % 20, 100 + event * 7 % 30)));
    let results = sandbox.json(&format!("{EDGEBANK} --protocol dyglib --out run"));
    let metadata: Value = serde_json::from_slice(&std::fs::read(sandbox.path("run/learned.json")).unwrap()).unwrap();
    assert_eq!(
        (metadata["identities"].as_array().unwrap().len(), &results["test"]["transductive"]["queries"]),
        (45, &150.into())
    );
    assert_eq!(
        sandbox.json("evaluate run --set protocol.events=new")["test"]["ap"],
        results["test"]["inductive"]["ap"]
    );
    assert_eq!(sandbox.json("evaluate run --protocol dtgb-retrieval")["negatives"], "100 random");
}

#[test]
fn a_datasets_own_negatives_serve_unless_others_are_asked_for() {
    let (sandbox, folder) =
        (Sandbox::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/crates/data/tests/data/files/layouts"));
    let test = |options: &str| {
        crate::sandbox::expect(
            0,
            sandbox.command(&format!("train --model edgebank --json {options}")).env("CROSS_DATA_DIR", folder),
        )
        .json()
    };
    assert_eq!(test("--dataset tgbl-wiki --protocol tgb")["negatives"], "4 of the dataset's own");
    assert_eq!(
        test("--dataset tgbl-wiki --protocol tgb --set protocol.negatives=6")["negatives"],
        "6 historical (too few exist, so 23% of them are random)"
    );
    // One test row is history only, and one has a node that training never saw.
    assert_eq!(
        (&test("--dataset seq")["test"]["queries"], &test("--dataset seq --protocol tgb-seq")["test"]["queries"]),
        (&2.into(), &1.into())
    );
}
