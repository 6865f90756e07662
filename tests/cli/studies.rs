//! Grids, their shards, and reports.

use std::{collections::HashSet, fs, process::Command};

use cross::{engine::ResourceKind, train::Grid};

use crate::{
    sandbox::{Sandbox, assert_says, expect},
    server::{Server, completion},
    small,
};

const GRID: &str = r#"
datasets = ["mail"]
models = ["edgebank", "cross(tgat)"]
seeds = [0, 1]
set = ["train.epochs=2", "model.layers=1"]
sweep.model.noise = [0.0, 0.5]
"#;

fn mail() -> Sandbox {
    let sandbox = Sandbox::new();
    small::write(&sandbox, "mail");
    sandbox.write("grid.toml", GRID);
    sandbox
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

#[test]
fn a_table_holds_the_runs_that_train_gives_and_outlasts_a_failed_cell() {
    let sandbox = mail();
    let train = "train --dataset mail --backbone tgat --set train.epochs=2 --set model.layers=1 --set model.noise=0.5";
    let [a, b] =
        [0, 1].map(|seed| 100.0 * sandbox.json(&format!("{train} --seed {seed}"))["test"]["mrr"].as_f64().unwrap());
    assert_says(
        &sandbox.fails(1, "bench grid.toml --out g --dataset nowhere --dataset mail"),
        "6 finished, 0 to do, 6 failed",
    );
    let again = sandbox.ok("bench grid.toml --out g").stderr;
    assert!(!again.contains("Cell:"), "{again}");
    let (mean, deviation) = ((a + b) / 2.0, (a - b).abs() / 2f64.sqrt());
    assert_says(
        &read(&sandbox, "g/table.md"),
        &format!("| cross(tgat), model.noise=0.5 | {mean:.2} ± {deviation:.2} (cut short) |"),
    );
    assert_says(&read(&sandbox, "g/table.tex"), &format!(r"& {mean:.2} $\pm$ {deviation:.2} (cut short) \\"));
    assert_eq!(read(&sandbox, "g/table.csv").lines().count(), 4);
    assert_says(&sandbox.ok("bench grid.toml --out g --tables --seed 0 --seed 7").stdout, "(1 of 2 seeds)");
    // Other data under the same name makes every cell new.
    small::write_events(&sandbox, "mail", &small::events()[1..]);
    assert_eq!(sandbox.json("bench grid.toml --out g --tables")["pending"], 6);
}

#[test]
fn a_wrong_grid_is_refused() {
    let sandbox = mail();
    for (from, to, complaint) in [
        ("edgebank", "edgebnak", "did you mean `edgebank`"),
        ("model.layers", "model.layer", "did you mean `model.layers`"),
        ("model.layers", "model.walks", "no difference to any model"),
        ("seeds", "seed", "line 4"),
        ("[0.0, 0.5]", "0.5", "takes a list"),
        ("[0, 1]", "[0, 0]", "twice"),
        ("seeds = [0, 1]", "metrics = ['mmr']", "no metric `mmr`"),
    ] {
        sandbox.write("grid.toml", GRID.replace(from, to));
        assert_says(&sandbox.fails(2, "bench grid.toml"), complaint);
    }
}

#[test]
fn every_built_in_grid_resolves() {
    let workspace = cross::workspace("unused");
    for (name, _) in workspace.resources.built_in(ResourceKind::Grids) {
        assert!(Grid::open(&workspace, name).unwrap().cells(&workspace).expect(name).len() > 10);
    }
}

#[test]
fn each_ablation_of_the_paper_makes_a_difference_and_obeys_the_rule_of_time() {
    let sandbox = mail();
    let options = "--dataset mail --seed 0 --set train.epochs=1 --set train.batch=32 --set model.noise=0.2 \
        --set summaries.first=2 --out g";
    let (outcomes, mut losses) = (sandbox.json(&format!("bench cross-ablation {options}")), HashSet::new());
    for run in outcomes["runs"].as_array().unwrap().iter().map(|run| run["run"].as_str().unwrap()) {
        let results: serde_json::Value =
            serde_json::from_str(&read(&sandbox, &format!("g/{run}/metrics.json"))).unwrap();
        losses.insert(results["epochs"][0]["loss"].to_string());
        sandbox.ok(&format!("audit g/{run} --times 2"));
    }
    assert_eq!(losses.len(), 15);
}

#[cfg(unix)]
#[test]
fn a_batch_scripts_shards_give_the_same_table_and_leave_the_cache_alone() {
    let sandbox = mail();
    sandbox.ok("bench grid.toml --out local");
    expect(0, sandbox.command("bench grid.toml --slurm 2 --home shared --out").arg("it's a job"));
    let cache = || fs::metadata(sandbox.path("shared/cache.sqlite")).unwrap().modified().unwrap();
    let before = cache();
    for shard in ["2", "1"] {
        let variables = [("SLURM_ARRAY_TASK_ID", shard), ("SLURM_CPUS_PER_TASK", "1")];
        expect(0, Command::new("sh").arg(sandbox.path("it's a job/job.sh")).envs(variables));
        assert_says(&read(&sandbox, &format!("it's a job/logs/{shard}.log")), "3 finished");
    }
    assert_eq!(cache(), before);
    expect(0, sandbox.command("bench grid.toml --tables --home shared --out").arg("it's a job"));
    assert_eq!(read(&sandbox, "it's a job/table.csv"), read(&sandbox, "local/table.csv"));
}

#[test]
fn a_report_keeps_unlike_runs_apart_and_hostile_text_as_text() {
    const HOSTILE: &str = "</td><script>alert(1)</script><img src=x onerror=alert(1)>";
    let (sandbox, server) = (mail(), Server::new(|_, _| completion(HOSTILE)));
    let nodes = (1..=14).map(|id| format!("{id},{HOSTILE}\n"));
    sandbox.write("mail/entity_text.csv", format!("i,text\n{}", String::from_iter(nodes)));
    sandbox.ok(&format!("summarize --dataset mail {}", server.options()));
    sandbox.ok("bench grid.toml --out g");
    sandbox.ok("train --model edgebank --set protocol.negatives=5 --out easy");
    let sections = sandbox.json("report g easy easy --home elsewhere")["sections"].take();
    let titles: Vec<_> = sections[0]["charts"].as_array().unwrap().iter().map(|chart| &chart["title"]).collect();
    assert_eq!(titles, ["Learning curves, first seed", "Robustness to model.noise", "Repeats over time"]);
    assert_eq!((&sections[0]["rows"][1]["seeds"], &sections[1]["rows"][0]["seeds"]), (&2.into(), &1.into()));
    let page = read(&sandbox, "report.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("<img"));
    assert_says(&sandbox.fails(2, "report g"), "--overwrite");
    fs::remove_dir_all(sandbox.path("mail")).unwrap();
    assert_says(&sandbox.ok("report g --overwrite").stderr, "leaves out the data");
}
