//! The nightly job, and jobs that share out `predict --all`.

use std::{fs, thread, time::Duration};

use cross::graph::Random;
use serde_json::{Value, json};

use crate::{
    sandbox::{Sandbox, assert_says, expect},
    served::Served,
};

/// A generated week, in which each of 100 customers keeps to 3 of 300 items. `change` gets its sources and destinations.
fn week(number: usize, change: impl Fn(&mut [Vec<String>; 2])) -> String {
    let (mut random, mut ends) = (Random::new(number as u64), [Vec::new(), Vec::new()]);
    for _ in 0..300 {
        let customer = random.below(100);
        ends[0].push(format!("c{customer}"));
        ends[1].push(format!("i{}", 3 * customer + random.below(3)));
    }
    change(&mut ends);
    (0..300).map(|step| format!("{},{},{}\n", ends[0][step], ends[1][step], 300 * number + step)).collect()
}

fn trained(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("sales.csv", format!("customer,item,time\n{}", String::from_iter((0..20).map(|own| week(own, |_| {})))));
    sandbox.ok("data import sales.csv --name shop");
    sandbox.ok(&format!("train --dataset shop {options} --out run"));
    sandbox
}

#[track_caller]
fn update(sandbox: &Sandbox, rows: String, code: i32) -> (Value, String) {
    sandbox.write("week.csv", format!("customer,item,time\n{rows}"));
    sandbox.ok("data append shop week.csv");
    let output = expect(code, &mut sandbox.command("update run --json"));
    (output.json(), output.stderr)
}

fn renamed(ends: &mut [Vec<String>; 2]) {
    ends[0].iter_mut().for_each(|id| id.insert(0, 'x'));
}

#[test]
fn a_drop_is_an_alarm_that_keeps_the_weights_until_it_is_mended_or_accepted() {
    let sandbox = trained("--config quick");
    let weights = || fs::read(sandbox.path("run/weights.safetensors")).unwrap();
    let tested = weights();
    let (shuffled, said) = update(&sandbox, week(20, |ends| Random::new(0).shuffle(&mut ends[1])), 3);
    assert!(shuffled["recall"].as_f64() < Some(0.15) && shuffled["expected"].as_f64() > Some(0.95), "{shuffled}");
    assert_says(&said, "whose pair has met before");
    sandbox.fails(3, "update run");
    assert_eq!((&shuffled["refitted"], weights()), (&false.into(), tested.clone()));

    update(&sandbox, "c1,i3,6300\n".to_owned(), 3);
    let (later, said) = update(&sandbox, week(21, |_| {}), 0);
    assert_eq!((&later["refitted"], weights()), (&false.into(), tested.clone()));
    assert_says(&said, "quality dropped on the events from 6000 to 6299");

    sandbox.ok("data delete shop --since 6000");
    let usual = update(&sandbox, week(20, |_| {}), 0).0;
    assert_eq!(
        [&usual["dropped"], &usual["refitted"], &usual["events_measured"]],
        [&json!(false), &json!(true), &json!(300)]
    );
    assert_ne!(weights(), tested);
    assert_eq!(update(&sandbox, week(21, |_| {}), 0).0["refitted"], false);
    assert_says(
        &update(&sandbox, week(22, renamed), 3).1,
        "unknown ids among the sources is 100%, where it is usually 0%",
    );
    assert_eq!(sandbox.json("update run --accept")["dropped"], false);

    sandbox.ok("refit run --out next");
    let notes = sandbox.json("report next")["histories"][0]["notes"].take();
    assert!(
        notes[0].as_str().unwrap().contains("refitted") && notes[1].as_str().unwrap().contains("accepted"),
        "{notes}"
    );
    assert_says(&fs::read_to_string(sandbox.path("report.html")).unwrap(), "Quality by period");
}

#[test]
fn rows_that_come_late_are_measured_too() {
    let sandbox = trained("--config quick");
    update(&sandbox, week(20, |_| {}), 0);
    let shuffled = |seed| week(20, |ends| Random::new(seed).shuffle(&mut ends[1]));
    assert_eq!(update(&sandbox, shuffled(1) + &shuffled(2), 3).0["check"]["first"], "6000");
    sandbox.fails(3, "update run");
    sandbox.ok("data undo shop");
    assert_eq!(sandbox.json("update run")["dropped"], false);
}

#[test]
fn a_running_server_takes_up_an_update() {
    let sandbox = trained("--config quick");
    let served = Served::start(&sandbox, "run");
    let recall = update(&sandbox, week(20, |_| {}), 0).0["recall"].as_f64().unwrap();
    let fresh = sandbox.json("predict run --source c1");
    let is_taken_up = |_| {
        thread::sleep(Duration::from_millis(100));
        served.ask("predict", json!({"source": "c1"})) == fresh
    };
    assert!((0..600).any(is_taken_up));
    assert_says(&served.send("GET /metrics", "", "").1, &format!("\ncross_recall {recall}\n"));
}

#[test]
fn forecasts_are_watched_too() {
    let sandbox = trained("--task forecast --horizon 100");
    assert!(update(&sandbox, week(20, |_| {}), 0).0["check"]["figures"]["auc"].is_object());
    update(&sandbox, week(21, renamed), 3);
}

#[test]
fn shards_add_up_to_all() {
    for options in ["--config quick", "--task forecast --horizon 100"] {
        let sandbox = trained(options);
        let rows = |shard: &str| {
            Vec::from_iter(sandbox.ok(&format!("predict run --all {shard}")).stdout.lines().skip(1).map(String::from))
        };
        let (mut all, parts) = (rows(""), ["1/3", "2/3", "3/3"].map(|shard| rows(&format!("--shard {shard}"))));
        assert!(parts.iter().all(|part| part.len() < all.len() / 2));
        let mut joined = parts.concat();
        all.sort();
        joined.sort();
        assert_eq!(joined, all);
        sandbox.fails(2, "predict run --source c1 --shard 1/2");
    }
}
