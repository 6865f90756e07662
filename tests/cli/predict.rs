use std::{collections::BTreeSet, fmt::Write, fs};

use serde_json::Value;

use crate::{
    sandbox::{Sandbox, assert_says, expect},
    small,
};

const TRAIN: &str = "train --dataset mail --out run --set train.epochs=1";

fn trained() -> Sandbox {
    let sandbox = Sandbox::new();
    small::write(&sandbox, "mail");
    sandbox.ok(TRAIN);
    sandbox
}

/// The small graph as a user's table.
fn table(events: &[[usize; 4]], name: impl Fn(usize) -> String) -> String {
    events.iter().fold("from,to,time,text\n".to_owned(), |mut table, &[source, text, destination, time]| {
        writeln!(table, "{},{},{time},topic {text}", name(source), name(destination)).unwrap();
        table
    })
}

fn column(rows: &Value, key: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn the_top_is_the_best_of_all_pairs_scored_one_by_one() {
    let sandbox = trained();
    let pairs: String = (1..=14).filter(|&node| node != 3).map(|node| format!("3,{node},58\n")).collect();
    sandbox.write("pairs.csv", format!("source,destination,time\n{pairs}"));
    let mut scored = sandbox.json("predict run --pairs pairs.csv").as_array().unwrap().clone();
    scored.sort_by(|a, b| b["score"].as_f64().partial_cmp(&a["score"].as_f64()).unwrap());
    let top = sandbox.json("predict run --source 3 --at 58 --top 100");
    for key in ["destination", "score", "time"] {
        assert_eq!(column(&top, key), column(&scored.clone().into(), key));
    }
    let all = sandbox.json("predict run --all --at 58 --top 2");
    assert_eq!(column(&all, "source").len(), 28);
    assert!(all.as_array().unwrap().contains(&top[1]));

    let met: BTreeSet<_> =
        small::events().iter().filter(|event| event[0] == 3).map(|event| event[2].to_string()).collect();
    let new = column(&sandbox.json("predict run --source 3 --new-only --top 100"), "destination");
    assert!(new.len() + met.len() == 13 && new.iter().all(|node| !met.contains(node.as_str().unwrap())));
    for list in ["9\n4\n9\n", "ID\r\n4\r\n9\r\n", "note;destination\nx;4\ny;9\n"] {
        sandbox.write("list.csv", list);
        assert_eq!(column(&sandbox.json("predict run --source 3 --candidates list.csv"), "destination").len(), 2);
    }
    sandbox.write("list.csv", "4\nunsold\n9\n");
    let listed = sandbox.ok("predict run --source 3 --candidates list.csv --json");
    assert_says(&listed.stderr, "are left out: 1 (\"unsold\")");
    assert_eq!(column(&listed.json(), "destination").len(), 2);
}

#[test]
fn wrong_calls_are_refused_before_anything_is_written() {
    let sandbox = trained();
    sandbox.write("taken.csv", "mine");
    let cases = [
        ("predict run --source 144", "nearest"),
        ("predict run --source 3 --at soon", "--at"),
        ("predict run --source 3 --out taken.csv", "--overwrite"),
        ("predict run --source 3 --out next.txt", ".csv"),
        ("predict run --source 3 --out next.csv --format json", "another format"),
        ("predict run --pairs taken.csv --top 3", "--top"),
        ("predict run", "--source"),
        ("embed run --out vectors.txt", ".npy"),
    ];
    cases.iter().for_each(|(line, complaint)| assert_says(&sandbox.fails(2, line), complaint));
    assert_eq!(fs::read_to_string(sandbox.path("taken.csv")).unwrap(), "mine");
}

#[test]
fn appended_events_score_as_if_imported_at_once_and_a_newcomer_gets_predictions() {
    let (sandbox, events) = (Sandbox::new(), small::events());
    let name = |node| format!("p{node}");
    let (late, early): (Vec<_>, Vec<_>) = events.iter().partition(|event| event[3] >= 52 || event[3] == 30);
    for (file, events) in [("all.csv", &events), ("early.csv", &early), ("late.csv", &late)] {
        sandbox.write(file, table(events, name));
    }
    sandbox.write("people.csv", "id,text\np1,\nnewcomer,works on topic 2\n");
    sandbox.ok("data import early.csv --name mail");
    sandbox.ok(TRAIN);
    sandbox.ok("data append mail late.csv --nodes people.csv");
    sandbox.ok("data import all.csv --nodes people.csv --name whole");
    assert_eq!(sandbox.json("predict run --all"), sandbox.json("predict run --all --dataset whole"));
    assert_eq!(
        column(&sandbox.json("predict run --source newcomer --top 5"), "cold_start"),
        vec![Value::from(true); 5]
    );
}

#[test]
fn a_run_copied_with_its_data_predicts_without_the_cache_or_the_models() {
    let (here, there) = (Sandbox::new(), Sandbox::new());
    small::write(&here, "mail");
    small::write(&there, "mail");
    here.ok(&format!("{TRAIN} --llm smollm2-135m --budget 8 --set summaries.max_tokens=4"));
    let expected = here.json("predict run --all");
    fs::rename(here.path("run"), there.path("run")).unwrap();
    drop(here);
    let mut command = there.command("predict run --all --offline --json");
    assert_eq!(expect(0, command.env("HF_HUB_CACHE", there.path("empty"))).json(), expected);
}

#[test]
fn a_users_text_is_no_formula_and_no_markup() {
    let sandbox = Sandbox::new();
    let name = |node| ["=1+1".to_owned(), "<script>".to_owned()].get(node - 1).cloned().unwrap_or(format!("-{node}"));
    sandbox.write("mail.csv", table(&small::events(), name).replace("topic", "<img>"));
    sandbox.ok(&TRAIN.replace("mail", "mail.csv"));
    let csv = sandbox.ok("predict run --all --top 1").stdout;
    assert!(csv.contains("\n'=1+1,") && csv.contains("\n-3,"), "{csv}");
    sandbox.write("again.csv", &csv);
    sandbox.ok("predict run --all --top 1 --out next.parquet");
    let first = column(&sandbox.json("predict run --all --top 1"), "score");
    for file in ["again.csv", "next.parquet"] {
        assert_eq!(column(&sandbox.json(&format!("predict run --pairs {file}")), "score"), first);
    }
    sandbox.ok("explain run --source =1+1 --destination <script> --out why.html");
    let page = fs::read_to_string(sandbox.path("why.html")).unwrap();
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<img"));
}

#[test]
fn node_vectors_are_a_numpy_array_of_the_past() {
    let sandbox = trained();
    small::write_events(&sandbox, "cut", &small::events()[..250]);
    assert_eq!(sandbox.json("embed run --at 50")["nodes"], 14);
    sandbox.ok("embed run --at 50 --dataset cut --out cut.npy");
    sandbox.ok("embed run --out now.npy");
    let [at_50, cut, now] = ["vectors.npy", "cut.npy", "now.npy"].map(|name| fs::read(sandbox.path(name)).unwrap());
    assert!(at_50 == cut && at_50 != now && sandbox.path("vectors.parquet").exists());
    assert_says(&String::from_utf8_lossy(&now[..128]), "'shape': (14, 768");
    assert_eq!(now.len(), 128 + 14 * 768 * 4);
    assert_eq!(sandbox.json("embed run --state --out states")["width"], 32);
    sandbox.ok("train --dataset mail --model edgebank --out bank");
    assert_says(&sandbox.fails(2, "embed bank --state --out bank.npy"), "no vector");
}

#[test]
fn ranking_against_all_destinations_matches_the_top_lists() {
    let sandbox = Sandbox::new();
    let events: Vec<_> =
        small::events().into_iter().zip(0..).map(|([a, text, b, _], time)| [a, text, b, time]).collect();
    small::write_events(&sandbox, "mail", &events[..60]);
    sandbox.ok(TRAIN);
    let destinations: BTreeSet<_> = events[..60].iter().map(|event| format!("{}\n", event[2])).collect();
    sandbox.write("all.txt", String::from_iter(destinations));
    let reciprocal = |&[source, _, destination, time]: &[usize; 4]| {
        let destination = destination.to_string();
        let top = sandbox.json(&format!("predict run --source {source} --at {time} --candidates all.txt --top 14"));
        1.0 / (1 + column(&top, "destination").iter().position(|id| *id == destination).unwrap()) as f64
    };
    let mrr = sandbox.json("evaluate run --all-destinations")["test"]["mrr"].as_f64().unwrap();
    assert!((mrr - events[51..60].iter().map(reciprocal).sum::<f64>() / 9.0).abs() < 1e-9);
}

#[test]
fn a_short_list_finds_the_top_among_many_destinations() {
    let sandbox = Sandbox::new();
    sandbox.ok("data generate many --events 60000 --nodes 30000");
    sandbox.ok("train --dataset many --model counts --out run --set protocol.test_queries=10");
    let notes = sandbox.ok("predict run --source 1 --source 50 --source 900 --source 7000 --recall 4").stderr;
    let recall = notes.split("top 10 is ").nth(1).expect(&notes)[..5].parse::<f64>().unwrap();
    assert!(recall >= 0.9, "{notes}");
}
