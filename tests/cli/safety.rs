//! Nothing that a user has made is lost, and nothing wrong passes for a run or for its data.

use std::fs;

use serde_json::Value;

use crate::{
    sandbox::{Sandbox, assert_says},
    small,
};

const PREDICT: &str = "predict run --source 3 --top 3";

/// The small graph as a table, with each id after `prefix`.
fn table(prefix: &str) -> String {
    let row = |[source, text, destination, time]: [usize; 4]| {
        format!("{prefix}{source},{prefix}{destination},{time},topic {text}\n")
    };
    small::events().into_iter().map(row).fold("source,destination,time,text\n".to_owned(), |table, row| table + &row)
}

fn trained(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", table(""));
    sandbox.ok("data import mail.csv --name mail");
    sandbox.ok(&format!("train --dataset mail --out run --set train.epochs=1 {options}"));
    sandbox
}

#[test]
fn a_run_is_replaced_only_by_a_whole_one() {
    let sandbox = trained("");
    sandbox.write("run/notes.txt", "mine");
    sandbox.write("run/vectors/mine.txt", "mine");
    let before = sandbox.json(PREDICT);
    sandbox.fails(1, "train --dataset mail --out run --overwrite --offline --set encoder.model=typo/none");
    assert_eq!(sandbox.json(PREDICT), before);

    sandbox.ok("train --dataset mail --out run --overwrite --model counts");
    assert_eq!(sandbox.json("evaluate run")["model"], "counts");
    let vectors: Vec<_> =
        fs::read_dir(sandbox.path("run/vectors")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(vectors, ["mine.txt"]);
    assert!(sandbox.path("run/notes.txt").exists() && !sandbox.path("run/.next").exists());
}

#[test]
fn a_replacement_that_was_killed_as_it_moved_in_still_counts() {
    let sandbox = trained("--model counts");
    sandbox.ok("train --dataset mail --out other --model edgebank");
    fs::rename(sandbox.path("other"), sandbox.path("run/.next")).unwrap();
    fs::remove_file(sandbox.path("run/weights.safetensors")).unwrap();
    assert_eq!(sandbox.json("evaluate run")["model"], "edgebank");
    sandbox.fails(1, "train --dataset mail --out run --overwrite --offline --set encoder.model=typo/none");
    assert_eq!(sandbox.json("evaluate run")["model"], "edgebank");
    assert!(!sandbox.path("run/.next").exists());
}

#[test]
fn out_keeps_off_a_folder_that_is_not_ours() {
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", table(""));
    sandbox.write("grid.toml", "datasets = ['mail.csv']\nmodels = ['edgebank']");
    let theirs =
        ["a/run.json", "a/vectors/mine.txt", "b/.lock", "b/config.toml", "c/table.tex", "d/cells.json", "d/cells/x"];
    theirs.iter().for_each(|name| sandbox.write(name, "[]"));
    for folder in ["a", "b", "c", "d"] {
        assert_says(
            &sandbox.fails(2, &format!("train --dataset mail.csv --model edgebank --out {folder} --overwrite")),
            "not a run's",
        );
        assert_says(&sandbox.fails(2, &format!("bench grid.toml --out {folder}")), "not a grid's");
    }
    assert!(theirs.iter().all(|name| fs::read(sandbox.path(name)).unwrap() == b"[]"));
    sandbox.ok("bench grid.toml --out ours");
    sandbox.ok("bench grid.toml --out ours --seed 1");
}

#[test]
fn damage_to_any_stored_number_is_an_error() {
    let sandbox = trained("");
    let before = sandbox.json(PREDICT);
    let tables = fs::read_dir(sandbox.path("run/vectors")).unwrap().map(|entry| entry.unwrap().path());
    for path in tables.chain(["run/weights.safetensors", "run/learned.json"].map(|name| sandbox.path(name))) {
        let whole = fs::read(&path).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() * 3 / 4] ^= 1;
        fs::write(&path, flipped).unwrap();
        assert_says(&sandbox.fails(1, PREDICT), "is damaged");
        fs::write(&path, whole).unwrap();
    }
    assert_eq!(sandbox.json(PREDICT), before);

    // The workspace's own tables are made again from the cache.
    fs::remove_dir_all(sandbox.path("run/vectors")).unwrap();
    for path in fs::read_dir(sandbox.path(".cross/vectors")).unwrap().map(|entry| entry.unwrap().path()) {
        fs::write(&path, vec![0; fs::read(&path).unwrap().len()]).unwrap();
    }
    assert_eq!(sandbox.json(PREDICT), before);
}

#[cfg(unix)]
#[test]
fn a_runs_files_follow_the_umask() {
    use std::os::unix::fs::PermissionsExt;

    let sandbox = trained("");
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode();
    let files = ["run", "run/vectors"].into_iter().flat_map(|folder| fs::read_dir(sandbox.path(folder)).unwrap());
    for path in files.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        assert_eq!(mode(&path), mode(&sandbox.path("mail.csv")), "{}", path.display());
    }
}

#[test]
fn a_run_tells_appended_data_from_edited_and_from_unrelated_data() {
    let sandbox = trained("--model counts");
    sandbox.write("more.csv", "source,destination,time,text\n1,2,70,later\n2,3,59,last\n5,1,7,late\n");
    sandbox.ok("data append mail more.csv");
    assert!(!sandbox.ok(PREDICT).stderr.contains("differs"));
    assert!(!sandbox.ok("report run").stderr.contains("leaves out"));
    assert_says(&fs::read_to_string(sandbox.path("report.html")).unwrap(), "Repeats over time");

    sandbox.write("edited.csv", table("").replacen("topic 1", "topic one", 1));
    sandbox.ok("data import edited.csv --name mail --replace");
    assert_says(&sandbox.ok(PREDICT).stderr, "differs");
    sandbox.write("other.csv", table("1"));
    sandbox.ok("data import other.csv --name mail --replace");
    assert_says(&sandbox.fails(2, "predict run --all"), "--dataset");
    sandbox.ok("predict run --all --dataset mail");

    sandbox.write("demo.csv", table(""));
    sandbox.ok("train --dataset demo.csv --model edgebank --out of-demo");
    fs::remove_file(sandbox.path("demo.csv")).unwrap();
    assert_says(&sandbox.fails(2, "predict of-demo --all"), "--dataset");
}

#[test]
fn a_schedule_that_reads_the_future_must_be_named_and_marks_every_answer() {
    let sandbox = trained("");
    assert_eq!(sandbox.json("summaries show")["llm"], "extractive");
    assert_eq!(sandbox.json(PREDICT)[0].get("reads_future"), None);
    sandbox.ok("summarize --dataset mail --llm extractive --schedule paper");
    assert_eq!(sandbox.json("train --set train.epochs=1")["reads_future"], false);
    assert_eq!(sandbox.json("train --set train.epochs=1 --schedule paper --out run --overwrite")["reads_future"], true);
    sandbox.write("pairs.csv", "source,destination,time\n3,4,50\n");
    assert_eq!(sandbox.json(PREDICT)[0]["reads_future"], true);
    assert_eq!(sandbox.json("predict run --pairs pairs.csv")[0]["reads_future"], true);
    assert_eq!(sandbox.json("explain run --source 3 --destination 4 --out why.html")["reads_future"], true);
    assert_says(&fs::read_to_string(sandbox.path("why.html")).unwrap(), "reads the future");
    assert_says(&sandbox.ok(PREDICT).stderr, "reads the future");
}

#[test]
fn evaluate_shows_the_baselines_and_says_when_a_sampler_fell_back() {
    let sandbox = trained("--model tgat --set model.text=none");
    let stored: Value = serde_json::from_slice(&fs::read(sandbox.path("run/metrics.json")).unwrap()).unwrap();
    assert_eq!(sandbox.json("evaluate run")["baselines"], stored["baselines"]);
    let against_all = sandbox.json("evaluate run --all-destinations");
    assert!(["counts", "edgebank"].iter().all(|name| against_all["baselines"][name]["mrr"].is_f64()));
    // The test period is one batch, and before its start no pair has met within it.
    let inductive = sandbox.json("evaluate run --protocol dyglib --sampler inductive");
    assert_eq!(inductive["negatives"], "1 inductive (too few exist, so 100% of them are random)");
    assert_eq!(sandbox.json("evaluate run --protocol dyglib")["negatives"], "1 random");
}
