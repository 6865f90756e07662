//! A file or a dataset in place of a run.

use std::fs;

use serde_json::{Value, json};

use crate::{
    desks::{self, HEADER},
    sandbox::{Sandbox, assert_says, expect},
    served::Served,
};

/// Each of 12 people writes mostly to the next, until the time 300, and from then on to the one before.
fn rows(times: std::ops::Range<usize>) -> String {
    let row = |time: usize| {
        let mut random = cross::graph::Random::new(time as u64);
        let source = random.below(12);
        let step = if random.below(5) == 0 { 1 + random.below(11) } else { 1 + 10 * usize::from(time >= 300) };
        format!("p{source},p{},{time},about {}\n", (source + step) % 12, desks::TOPICS[source % 6][0])
    };
    times.map(row).collect()
}

fn mail(events: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", HEADER.to_owned() + &rows(0..events));
    sandbox
}

fn fits(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    fs::read_dir(sandbox.path(".cross/quick-fits")).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn every_question_takes_a_file_and_needs_no_model() {
    let sandbox = mail(280);
    let ask = |line: &str| {
        expect(0, sandbox.command(line).args(["--offline", "--json"]).env("HF_HOME", sandbox.path("none")))
    };
    let listed = ask("predict mail.csv --source p3");
    assert_says(&listed.stderr, "A quick fit");
    assert_says(&listed.stderr, "cross train --dataset");
    let best = &listed.json()[0];
    assert!(best["destination"] == "p4" && best["probability"].as_f64().unwrap() > 0.5, "{best}");
    let why = ask("explain mail.csv --source p3 --destination p4").json();
    assert_eq!((&why["score"], &why["rank"]), (&best["score"], &1.into()));
    assert_says(ask("search mail.csv football").json()[0]["why"].as_str().unwrap(), "football");
    assert_says(ask("similar mail.csv p3 --top 1").json()[0]["why"].as_str().unwrap(), "partners");
    let odd = &ask("surprises mail.csv").json()[0];
    let number = |end: &str| odd[end].as_str().unwrap()[1..].parse::<usize>().unwrap();
    assert_ne!((number("source") + 1) % 12, number("destination"));
    assert_eq!(Served::start(&sandbox, "mail.csv").ask("predict", json!({"source": "p3"})), listed.json());
}

#[test]
fn a_fit_is_remembered_while_the_data_is_the_same() {
    let sandbox = mail(280);
    let ask = || sandbox.json("predict mail.csv --source p3");
    let first = ask();
    let [file] = &fits(&sandbox)[..] else { panic!("one fit is stored") };
    let written = || fs::metadata(file).unwrap().modified().unwrap();
    let (stored, when) = (fs::read_to_string(file).unwrap(), written());
    assert_eq!((ask(), written()), (first.clone(), when));

    fs::write(file, stored.replace("0.0", "0.9")).unwrap();
    assert_eq!((ask(), fs::read_to_string(file).unwrap()), (first, stored));
    sandbox.write("mail.csv", HEADER.to_owned() + &rows(0..900));
    assert_eq!((&ask()[0]["destination"], fits(&sandbox).len()), (&"p2".into(), 1));
}

#[test]
fn nothing_is_fitted_on_the_future() {
    let (whole, past) = (mail(900), mail(280));
    let scores = |rows: Value| {
        Vec::from_iter(rows.as_array().unwrap().iter().map(|row| [row["destination"].clone(), row["score"].clone()]))
    };
    let expected = scores(past.json("predict mail.csv --source p3 --at 280"));
    whole.ok("predict mail.csv --source p3");
    assert_eq!(scores(whole.json("predict mail.csv --source p3 --at 280")), expected);
    assert_eq!(scores(Served::start(&whole, "mail.csv").ask("predict", json!({"source": "p3", "at": 280}))), expected);
    whole.write("pairs.csv", "source,destination,time\np3,p4,280\n");
    assert_eq!(scores(whole.json("predict mail.csv --pairs pairs.csv"))[0], expected[0]);
}

#[test]
fn too_few_events_get_a_plain_rule() {
    let sandbox = Sandbox::new();
    sandbox.write("few.csv", "from,to,date\nann,bo,2024-01-01\nann,cy,2024-01-02\nann,bo,2024-01-03\n");
    let output = sandbox.ok("predict few.csv --source ann --json");
    assert_says(&output.stderr, "too few events to fit on, so a plain rule ranks");
    assert_eq!(output.json()[0]["destination"], "bo");
}

#[test]
fn what_is_neither_a_run_nor_events_is_named() {
    let sandbox = mail(10);
    sandbox.write("odd.csv", "a,b,c\nx,y,z\nu,v,w\n");
    let asked = sandbox.fails(2, "predict odd.csv --source x");
    assert_says(&asked, "cross data import odd.csv --name NAME");
    assert_says(&asked, "--source COLUMN");
    let missing = sandbox.fails(2, "predict nowhere --source x");
    assert!(missing.contains("is not a run") && missing.contains("no dataset"), "{missing}");
    assert_says(&sandbox.fails(2, "predict mail.csv --source p3 --dataset demo"), "--dataset does not apply");
}

#[test]
fn erasure_reaches_the_remembered_fit() {
    let sandbox = mail(280);
    sandbox.ok("data import mail.csv --name mail");
    for erase in ["forget mail p3", "remove mail"] {
        sandbox.ok("predict mail --source p1");
        assert_eq!(fits(&sandbox).len(), 1);
        sandbox.ok(&format!("data {erase}"));
        assert!(fits(&sandbox).is_empty(), "{erase}");
    }
}

#[test]
fn the_config_quick_is_the_same_fit_with_a_test() {
    let sandbox = mail(280);
    let mut train = sandbox.command("train --dataset mail.csv --config quick --out run --offline --json");
    let results = expect(0, train.env("HF_HOME", sandbox.path("none"))).json();
    assert!(results["test"]["mrr"].as_f64().unwrap() > 0.75, "{results}");
    sandbox.ok("audit run");
}
