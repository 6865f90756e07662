//! A wrong row does little harm, and can be taken out again, also under a running server.

use std::fs;

use cross::{engine::PreparedGraph, graph::Texts, models::Facts};
use serde_json::{Value, json};

use crate::{
    released::unzipped,
    sandbox::{Sandbox, assert_says},
    served::Served,
};

const START: usize = 1_700_000_000;
const PREDICT: &str = "predict run --source u1 --top 20";

/// Generated purchases, one an hour from the hour `hours.start` on.
fn purchases(hours: std::ops::Range<usize>) -> String {
    let row = |hour: usize| format!("o{hour},u{},i{},{}\n", hour % 5, hour * hour % 11, START + 3600 * hour);
    "order,user,item,time\n".to_owned() + &String::from_iter(hours.map(row))
}

fn with_shop(model: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shop.csv", purchases(0..200));
    sandbox.ok("data import shop.csv --name shop --key order");
    sandbox.ok(&format!("train --dataset shop --model {model} --out run"));
    sandbox
}

fn fingerprint(sandbox: &Sandbox, dataset: &str) -> Value {
    sandbox.json(&format!("data stats {dataset}"))["fingerprint"].clone()
}

#[test]
fn a_stray_time_moves_no_default_and_the_command_that_is_named_takes_it_out() {
    let sandbox = with_shop("poptrack");
    let figures = |run: &str| {
        let backtest = sandbox.json(&format!("backtest {run} --every 6h"));
        (
            backtest["periods"].clone(),
            backtest["by_period"][0]["start"].clone(),
            sandbox.json(PREDICT)[0]["time"].clone(),
        )
    };
    let before = (fingerprint(&sandbox, "shop"), sandbox.json(PREDICT), figures("run"));
    for (time, is_late) in [("2062-01-01", true), ("9999-12-30", true), ("2023-12-31", true), ("1970-01-01", false)] {
        sandbox.write("stray.csv", format!("order,user,item,time\nx,u1,stray,{time}\n"));
        let note = sandbox.ok("data append shop stray.csv").stderr;
        assert_says(&note, &format!("\"u1\" to \"stray\" at {time}"));
        let predicted = sandbox.ok(&format!("{PREDICT} --json"));
        assert_says(&predicted.stderr, "A stray time");
        assert!(!is_late || predicted.json() == before.1);
        sandbox.ok("train --dataset shop --model poptrack --out again --overwrite");
        assert_eq!([figures("run"), figures("again")], [before.2.clone(), before.2.clone()]);
        let command = note.split('`').nth(1).unwrap().trim_start_matches("cross ");
        assert_eq!(sandbox.json(command)["events_removed"], 1);
        assert_eq!(fingerprint(&sandbox, "shop"), before.0);
    }
}

#[test]
fn a_refit_beside_a_stray_is_tested_on_later_events_and_the_present_follows_data_that_resumes() {
    let sandbox = with_shop("poptrack");
    sandbox.write("stray.csv", "order,user,item,time\nx,u1,i1,2062-01-01\n");
    sandbox.ok("data append shop stray.csv");
    assert_eq!(sandbox.json("refit run --out live")["events"], 200);
    for (hours, day) in [(200..230, "2023-11-24"), (5000..5004, "2024-06-10")] {
        sandbox.write("more.csv", purchases(hours));
        sandbox.ok("data append shop more.csv");
        assert_says(sandbox.json(PREDICT)[0]["time"].as_str().unwrap(), day);
        sandbox.ok("backtest live --every 1d");
    }
}

#[test]
fn an_early_stray_leaves_a_models_scales_of_time_as_they_were() {
    let sandbox = Sandbox::new();
    let scales = |rows: String| {
        let dataset = sandbox.table("shop.csv", rows).read().unwrap();
        let training = dataset.graph.before((START as i64 + 3600 * 150).into());
        let prepared = PreparedGraph::new(dataset.graph.clone(), None::<fn(&Texts) -> _>, &[]).unwrap();
        let facts = Facts::learn(training, &prepared, 0);
        let mut facts = serde_json::to_value(facts).unwrap();
        facts["events"].take();
        facts
    };
    assert_eq!(scales(purchases(0..200) + "x,u1,i1,1980-01-01\n"), scales(purchases(0..200)));
}

#[test]
fn a_server_follows_corrections_undo_and_delete_and_answers_as_the_command_does() {
    let sandbox = with_shop("tgn --set train.epochs=1 --set model.commit_every=7");
    let served = Served::start(&sandbox, "run");
    let listed = || {
        let live = served.ask("predict", json!({"source": "u1", "top": 20}));
        assert_eq!(live, sandbox.json(PREDICT));
        let items = live.as_array().unwrap().iter().map(|row| row["destination"].as_str().unwrap().to_owned());
        Vec::from_iter(items.filter(|item| !item.starts_with('i')))
    };
    let post = |key: &str, item: &str, hour: usize| {
        served.ask("events", json!([{"source": "u1", "destination": item, "time": START + 3600 * hour, "key": key}]))
    };
    assert!(listed().is_empty());
    assert_says(post("far", "stray", 9000)["notes"][0].as_str().unwrap(), "cross data delete shop --since");
    assert!(listed().is_empty());
    post("new", "wrong", 200);
    assert_eq!(listed(), ["wrong"]);
    assert_eq!(post("new", "right", 201)["events_replaced"], 1);
    assert_eq!(listed(), ["right"]);
    assert_eq!(sandbox.json("data undo shop")["events_restored"], 1);
    assert_eq!(listed(), ["wrong"]);
    assert_eq!(sandbox.json("data delete shop --key new")["events_removed"], 1);
    let resumed = |hour: usize| json!({"source": "u2", "destination": "i1", "time": START + 3600 * hour});
    assert_eq!(served.ask("events", (9001..9003).map(resumed).collect())["events_added"], 2);
    assert_eq!(listed(), ["stray"]);
    assert_eq!(post("new", "wrong", 200)["events_added"], 1);

    sandbox.ok("data export shop --out all.parquet");
    assert_says(&sandbox.fails(2, "data export shop --out all.parquet"), "--overwrite");
    sandbox.ok("data import all.parquet --name copy");
    assert_eq!(fingerprint(&sandbox, "copy"), fingerprint(&sandbox, "shop"));

    let path = sandbox.path(".cross/data/shop.graph");
    let mut bytes = fs::read(&path).unwrap();
    bytes[1000] ^= 1;
    fs::write(&path, bytes).unwrap();
    let event = json!([{"source": "u1", "destination": "i1", "time": START + 3600 * 9002}]);
    assert_says(&served.post("events", &event).1, "is damaged");
    fs::remove_file(&path).unwrap();
    served.refuses(404, "predict", json!({"source": "u1"}), "has been removed");
}

#[test]
fn a_dataset_of_an_earlier_release_exports_takes_keys_and_comes_back_by_undo() {
    let sandbox = unzipped("0.2.0-runs");
    let before = fingerprint(&sandbox, "notes");
    sandbox.ok("data export notes --out all.csv");
    sandbox.ok("data import all.csv --nodes all.nodes.csv --name copy");
    assert_eq!(fingerprint(&sandbox, "copy"), before);
    assert_says(&sandbox.fails(2, "data undo notes"), "an earlier release");

    let last = sandbox.json("data stats notes")["last"].as_str().unwrap().to_owned();
    for (to, replaced) in [("one", 0), ("other", 1)] {
        sandbox.write("keyed.csv", format!("id,from,to,time,text\n1,someone,{to},{last},hello\n"));
        assert_eq!(sandbox.json("data append notes keyed.csv --key id")["events_replaced"], replaced);
    }
    assert_eq!(fs::read(sandbox.path(".cross/data/notes.graph")).unwrap()[8], 5);
    sandbox.ok("data undo notes");
    sandbox.ok("data undo notes");
    assert_eq!(fingerprint(&sandbox, "notes"), before);
}
