//! Probabilities, and `cross surprises`.

use std::fs;

use cross::graph::Random;
use serde_json::Value;

use crate::{
    desks::{self, HEADER},
    drafts,
    sandbox::{Sandbox, assert_says},
};

fn probabilities(rows: &Value) -> Vec<f64> {
    rows.as_array().unwrap().iter().map(|row| row["probability"].as_f64().unwrap()).collect()
}

#[test]
fn probabilities_are_those_that_the_data_was_generated_with() {
    // Each of 10 sources goes to its favourite with probability 0.6, and else to any of the 39 others.
    let mut random = Random::new(1);
    let row = |time: usize| {
        let source = random.below(10);
        let step = if random.unit() < 0.6 { 0 } else { 1 + random.below(39) };
        format!("s{source},d{},{time},\n", (source + step) % 40)
    };
    let sandbox = Sandbox::new();
    sandbox.write("events.csv", HEADER.to_owned() + &String::from_iter((0..5000).map(row)));
    sandbox.ok("train --dataset events.csv --model counts --out run --set protocol.test_queries=5");
    let all = probabilities(&sandbox.json("predict run --all --top 40"));
    for list in all.chunks(40) {
        assert!((list[0] - 0.6).abs() < 0.12 && (list.iter().sum::<f64>() - 1.0).abs() < 0.2, "{list:?}");
        assert!(list.is_sorted_by(|a, b| a >= b));
    }
    // A probability does not depend on what else is ranked.
    let whole = sandbox.json("predict run --source s3 --top 40");
    sandbox.write("one.txt", format!("{}\n", whole[30]["destination"].as_str().unwrap()));
    assert_eq!(
        sandbox.json("predict run --source s3 --candidates one.txt")[0]["probability"],
        whole[30]["probability"]
    );
}

#[test]
fn the_oddest_message_is_the_one_whose_text_does_not_fit_its_recipient() {
    let (sandbox, _) = drafts::trained();
    let wrong = "clerk1,head1,200,the pizza and the salad\nclerk1,head0,200,the pizza and the salad\n";
    sandbox.write(
        "more.csv",
        HEADER.to_owned() + wrong + "clerk1,deputy1,200,the pizza and the salad\n" + &desks::rows(603..630),
    );
    sandbox.ok("data append mail more.csv");
    let odd = sandbox.json("surprises run --since 200 --top 100");
    assert_eq!([&odd[0]["source"], &odd[0]["destination"], &odd[0]["time"]], ["clerk1", "head0", "200"]);
    assert_says(odd[0]["why"].as_str().unwrap(), "no recent tie with the other recipients");
    let found = probabilities(&odd);
    assert!(found.is_sorted() && found[0] < 0.05 && (26..=28).contains(&found.len()), "{found:?}");

    // Later events change nothing.
    let early = sandbox.json("surprises run --since 200 --until 205 --top 100");
    sandbox.write("more.csv", HEADER.to_owned() + &"clerk1,head0,220,pizza\n".repeat(5));
    sandbox.ok("data append mail more.csv");
    assert_eq!(sandbox.json("surprises run --since 200 --until 205 --top 100"), early);
    assert_says(&sandbox.fails(2, "surprises run --since 999"), "no event");
}

#[test]
fn a_released_run_is_searched_and_calibrated_on_the_spot() {
    let sandbox = Sandbox::new();
    let archive = fs::File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/workspaces/0.1.0-models.zip"));
    zip::ZipArchive::new(archive.unwrap()).unwrap().extract(sandbox.path("")).unwrap();
    for run in ["default", "tgn", "edgebank"] {
        let found = probabilities(&sandbox.json(&format!("surprises .cross/runs/{run} --offline")));
        assert!(!found.is_empty() && found.is_sorted() && found.iter().all(|&one| 0.0 < one && one < 1.0), "{run}");
    }
    assert_says(&sandbox.fails(2, "surprises .cross/runs/graphsage --offline"), "is a static model");
    for run in ["default-edge", "llm-zero-shot"] {
        assert_says(&sandbox.fails(2, &format!("surprises .cross/runs/{run} --offline")), "probabilities need");
    }
    for run in ["default", "graphsage", "default-edge"] {
        assert!(sandbox.json(&format!("similar .cross/runs/{run} ann --offline"))[0]["why"].is_string(), "{run}");
        let found = sandbox.json(&format!("search .cross/runs/{run} gas --offline"));
        assert_says(found[0]["why"].as_str().unwrap(), "gas");
    }
}
