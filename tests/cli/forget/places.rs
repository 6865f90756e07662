//! An erasure finds its dataset's runs wherever they are, and leaves other datasets and workspaces alone.

use std::fs;

use serde_json::{Value, json};

use super::{QUICK, ZED, assert_gone, copy, files, imported, mail};
use crate::{
    released::unzipped,
    sandbox::{Sandbox, assert_says},
    server::{Server, completion},
};

const PLAIN: &str = "--model counts";

#[test]
fn runs_outside_the_workspace_are_named_and_deleted() {
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", mail(|_, _| true));
    sandbox.write("without.csv", mail(|_, row| !row.contains(ZED)));
    sandbox.ok(&format!("train --dataset mail.csv --out of-file {QUICK}"));
    sandbox.ok("data import without.csv --name mail");
    sandbox.ok(&format!("train --dataset mail --out innocent {PLAIN}"));
    sandbox.ok("data import mail.csv --name mail --replace");
    for run in ["mail-run", "damaged", "reused"] {
        sandbox.ok(&format!("train --dataset mail --out {run} {PLAIN}"));
    }
    sandbox.write("damaged/run.json", "{");
    sandbox.ok(&format!("train --dataset mail.csv --out reused --overwrite --home other {PLAIN} --seed 1"));
    sandbox.ok(&format!("train --dataset without.csv --out reused --overwrite --home other {PLAIN}"));

    let listed = sandbox.ok(&format!("data forget mail {ZED}")).stdout;
    ["mail-run", "of-file", "damaged"].iter().for_each(|run| assert_says(&listed, &format!("/{run}\n")));
    sandbox.ok(&format!("data forget mail {ZED} --runs"));
    let left = ["of-file", "innocent", "mail-run", "damaged", "reused"].map(|run| sandbox.path(run).exists());
    assert_eq!(left, [false, true, false, false, true]);
    assert_gone(&sandbox, [ZED, "zebra"]);
    sandbox.ok("data remove mail");
    sandbox.ok("data remove mail --runs");
    assert!(!sandbox.path("innocent").exists());
}

#[test]
fn another_datasets_rows_stay_and_each_node_that_goes_is_named() {
    let (sandbox, server) = (imported(), Server::new(|_, _| completion("").set_body_string("down")));
    sandbox.write("leaf.csv", "from,to,time,subject\nzed@example.org,only@example.org,200,hello\n");
    sandbox.ok("data append mail leaf.csv");
    sandbox.write("other.csv", mail(|_, _| true).replace("example.org", "example.net").replace("zebra", "okapi"));
    sandbox.ok("data import other.csv --name other");
    // Each of these stores rows, and none finishes a run that would say whose they are.
    sandbox.ok("summarize --dataset other --node p1@example.net --llm extractive");
    sandbox.ok(&format!("train --dataset other --out gone {QUICK}"));
    fs::remove_dir_all(sandbox.path("gone")).unwrap();
    sandbox.fails(1, &format!("train --dataset other {QUICK} --set llm.retries=0 {}", server.options()));

    let rows = || {
        let workspace = cross::workspace(sandbox.path(".cross"));
        let cache = workspace.cache().unwrap();
        (cache.all_replies().unwrap().len(), cache.all_vector_keys().unwrap(), files(&sandbox.path(".cross/vectors")))
    };
    let before = rows();
    let erased = sandbox.json(&format!("data forget mail {ZED} --runs"));
    assert!(before.0 > 0 && rows() == before);
    assert!(erased["summaries"] == 0 && erased["runs"] == json!([]), "{erased}");
    assert_eq!((&erased["nodes"], &erased["partners"]), (&json!(2), &json!(["only@example.org"])));
}

fn ranked(sandbox: &Sandbox, run: &str, source: &str, home: &str) -> Vec<String> {
    let ranking = sandbox.json(&format!("predict {run} --source {source} --top 100 --home {home} --offline"));
    let id = |row: &Value| row["destination"].as_str().unwrap().to_owned();
    ranking.as_array().unwrap().iter().map(id).collect()
}

#[test]
fn a_copied_workspace_reads_and_erases_its_own() {
    let sandbox = imported();
    sandbox.ok(&format!("train --dataset mail --out .cross/runs/inside {PLAIN}"));
    sandbox.ok(&format!("train --dataset mail --out outside {PLAIN}"));
    copy(&sandbox, ".cross", "copy");
    let original = files(&sandbox.path(".cross"));
    sandbox.write("later.csv", "from,to,time,subject\np1@example.org,new@example.org,100,hello\n");
    sandbox.ok("data append mail later.csv --home copy");
    sandbox.ok(&format!("data forget mail {ZED} --home copy"));
    for run in ["copy/runs/inside", "outside"] {
        let found = ranked(&sandbox, run, "p1@example.org", "copy");
        assert!(found.contains(&"new@example.org".into()) && !found.contains(&ZED.into()), "{found:?}");
    }
    assert_says(&sandbox.ok(&format!("data forget mail {ZED} --runs --home copy")).stdout, "is a copy of");
    assert!(!sandbox.path("copy/runs/inside").exists() && sandbox.path("outside").exists());
    sandbox.ok("data remove mail --home copy");
    assert_says(&sandbox.fails(2, "predict outside --source p1@example.org --home copy"), "the run's dataset");
    assert!(files(&sandbox.path(".cross")) == original);
}

#[test]
fn a_project_that_was_moved_takes_its_runs_along() {
    let sandbox = imported();
    sandbox.ok("data import mail.csv --name mail --home project/.cross");
    sandbox.ok(&format!("train --dataset mail --out project/run --home project/.cross {PLAIN}"));
    sandbox.ok(&format!("train --dataset mail --out stays --home project/.cross {PLAIN}"));
    fs::rename(sandbox.path("project"), sandbox.path("moved")).unwrap();
    sandbox.ok(&format!("data forget mail {ZED} --runs --home moved/.cross"));
    assert!(!sandbox.path("moved/run").exists() && !sandbox.path("stays").exists());
}

#[test]
fn the_runs_of_a_release_read_the_copy_that_they_are_in() {
    let sandbox = unzipped("0.1.0-models");
    let scores: Value = serde_json::from_slice(&fs::read(sandbox.path("scores.json")).unwrap()).unwrap();
    let predict = scores.as_object().unwrap().values().next().unwrap()["predict"].as_str().unwrap();
    let run = predict.split(' ').nth(1).unwrap();
    // The run names its dataset by a path, and the original workspace is still there.
    let mut manifest: Value = serde_json::from_slice(&fs::read(sandbox.path(run).join("run.json")).unwrap()).unwrap();
    let name = manifest["dataset"].as_str().unwrap().to_owned();
    copy(&sandbox, ".cross/data", "original/data");
    manifest["reference"] = json!(sandbox.path(&format!("original/data/{name}.graph")));
    sandbox.write(&format!("{run}/run.json"), manifest.to_string());

    let workspace = cross::workspace(sandbox.path(".cross"));
    let run = cross::engine::Run::open(&workspace, &sandbox.path(run)).unwrap();
    let read = run.dataset(&workspace, None, &cross::text::Silent).unwrap().reference;
    assert_eq!(read, workspace.dataset(Some(&name)).unwrap().reference);
}

#[test]
fn a_grids_copy_of_the_cache_goes_wherever_it_was_put() {
    let sandbox = imported();
    sandbox.ok("summarize --dataset mail --llm extractive");
    sandbox.write("grid.toml", "datasets = ['mail']\nmodels = ['edgebank']\nseeds = [0]\n");
    sandbox.ok("bench grid.toml --prepare --out grid");
    sandbox.write("grid/.cache-draft-killed/cache.sqlite", "zebra");
    let copies = ["grid/cache.sqlite", "grid/.cache-draft-killed/cache.sqlite"];
    assert!(copies.iter().all(|copy| sandbox.path(copy).exists()));
    sandbox.ok(&format!("data forget mail {ZED}"));
    assert!(copies.iter().all(|copy| !sandbox.path(copy).exists()));
}
