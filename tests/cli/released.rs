//! Workspaces that releases made must open whole. `tests/fixtures/workspaces/README.md` says how to add one.

use std::{fs, path::Path};

use serde_json::Value;

use crate::sandbox::Sandbox;

fn copy(from: &Path, sandbox: &Sandbox, to: &str) {
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let name = format!("{to}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            copy(&entry.path(), sandbox, &name)
        } else {
            sandbox.write(&name, fs::read(entry.path()).unwrap())
        }
    }
}

#[test]
fn each_releases_data_summaries_and_run_still_open() {
    let releases = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/workspaces")).unwrap();
    for release in releases.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let sandbox = Sandbox::new();
        copy(&release, &sandbox, ".cross");
        let stored = |name| serde_json::from_slice::<Value>(&fs::read(release.join(name)).unwrap()).unwrap();
        let (mut shown, then) = (sandbox.json("summaries show --offline"), stored("summaries.json"));
        // Later releases may show more about a summary.
        for summary in shown["summaries"].as_array_mut().unwrap() {
            summary.as_object_mut().unwrap().retain(|key, _| then["summaries"][0].get(key).is_some());
        }
        assert_eq!(shown, then);
        assert_eq!(sandbox.json("summarize --llm smollm2-135m --dry-run --offline")["missing"], 0);
        let (now, then) =
            (sandbox.json("predict .cross/runs/first --source ann --top 3 --offline"), stored("predictions.json"));
        for place in 0..3 {
            let [score, expected] = [&now, &then].map(|all| all[place]["score"].as_f64().unwrap());
            assert!(
                now[place]["destination"] == then[place]["destination"] && (score - expected).abs() < 1e-3,
                "{now}"
            );
        }
        if release.join("scores.json").exists() {
            assert_scores_are_kept(&sandbox, ".cross/scores.json");
        }
        sandbox.ok("report .cross/runs/first --offline");
        assert_eq!(sandbox.json("train --set train.epochs=1 --offline")["llm"], "smollm2-135m");
    }
}

/// A sandbox that holds one of the zipped workspaces.
pub fn unzipped(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let archive = fs::File::open(format!("{}/tests/fixtures/workspaces/{name}.zip", env!("CARGO_MANIFEST_DIR")));
    zip::ZipArchive::new(archive.unwrap()).unwrap().extract(sandbox.path("")).unwrap();
    sandbox
}

#[test]
fn a_released_run_of_every_model_and_task_keeps_its_scores() {
    assert_scores_are_kept(&unzipped("0.1.0-models"), "scores.json");
}

#[test]
fn released_runs_on_appended_data_with_node_times_keep_their_scores_and_their_words() {
    let sandbox = unzipped("0.2.0-runs");
    assert_scores_are_kept(&sandbox, "scores.json");
    sandbox.ok("summaries import summaries.jsonl --dataset notes --offline");
}

/// The file gives each run's `predict` command, and what its release printed.
fn assert_scores_are_kept(sandbox: &Sandbox, file: &str) {
    let runs: Value = serde_json::from_slice(&fs::read(sandbox.path(file)).unwrap()).unwrap();
    for (name, run) in runs.as_object().unwrap() {
        let found = sandbox.json(&format!("{} --offline", run["predict"].as_str().unwrap()));
        let (found, stored) = (found.as_array().unwrap(), run["predictions"].as_array().unwrap());
        assert_eq!(found.len(), stored.len(), "{name}");
        for (found, stored) in found.iter().zip(stored) {
            // 0.2.0 called every row of a draft without a source a cold start.
            let is_kept = |key: &str| key != "cold_start" || !stored["source"].is_null();
            for (key, value) in stored.as_object().unwrap().iter().filter(|(key, _)| is_kept(key)) {
                let close = value.as_f64().zip(found[key].as_f64()).is_some_and(|(a, b)| (a - b).abs() < 2e-5);
                assert!(close || found[key] == *value, "{name}: {found} was {stored}");
            }
        }
    }
}
