//! Kills, full disks, rivals and damaged files each end in a correct resume or a clear error.

use std::{
    fs,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use cross::graph::Random;
use serde_json::Value;

use crate::{
    sandbox::{Sandbox, assert_says, expect},
    small,
};

const STEPS: [&str; 3] = [
    "data import events.csv --name notes --replace",
    "summarize --dataset notes --llm extractive --budget 40",
    "train --dataset notes --set train.epochs=3 --set train.events_per_epoch=200 --set protocol.negatives=5 --threads 1",
];

fn notes() -> Sandbox {
    let sandbox = Sandbox::new();
    let rows = small::events()
        .into_iter()
        .map(|[source, text, destination, time]| format!("{source},{destination},{time},topic {text}\n"));
    sandbox.write("events.csv", format!("source,destination,time,text\n{}", String::from_iter(rows)));
    sandbox
}

fn all_steps(sandbox: &Sandbox, home: &str) -> Value {
    STEPS.map(|step| sandbox.json(&format!("{step} --home {home}")))[2]["test"].take()
}

#[test]
fn a_kill_at_any_moment_changes_no_result() {
    let (sandbox, mut random, mut killed) = (notes(), Random::new(0), Value::Null);
    let expected = all_steps(&sandbox, "warm-up");
    for step in STEPS {
        let started = Instant::now();
        sandbox.ok(&format!("{step} --home timed"));
        let whole: Duration = started.elapsed();
        // The waits get shorter, so that some kills land however fast the machine has become meanwhile.
        let kill = |round: &i32| sandbox.kill_after(step, whole.mul_f64(random.unit() * 0.7_f64.powi(*round)));
        assert_eq!((0..40).filter(kill).take(4).count(), 4, "too few kills landed in `{step}`");
        killed = sandbox.json(step);
    }
    assert_eq!(killed["test"], expected);
}

/// `cross` under the options of `ulimit`.
#[cfg(unix)]
pub fn limited(sandbox: &Sandbox, limit: &str, line: &str) -> Command {
    let (mut shell, script) = (Command::new("sh"), format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" {line}"));
    shell.current_dir(sandbox.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_cross")]);
    shell.env_remove("CROSS_HOME").env_remove("CROSS_DATA_DIR");
    shell
}

/// A limit on the size of files makes a write fail partway, as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_is_an_error_that_loses_nothing() {
    let sandbox = notes();
    let expected = all_steps(&sandbox, ".cross");
    for (step, blocks) in STEPS.into_iter().zip([[0, 4], [0, 40], [1, 150]]) {
        for (blocks, home) in blocks.into_iter().zip([".cross", "new"]) {
            let mut command = limited(&sandbox, &format!("-f {blocks}"), &format!("{step} --home {home}"));
            assert_says(&expect(1, &mut command).stderr, "error: cannot");
        }
        assert_eq!(sandbox.json("data stats notes")["events"], 300);
        sandbox.ok(&format!("{step} --home new"));
    }
    assert_eq!([".cross", "new"].map(|home| all_steps(&sandbox, home)), [expected.clone(), expected]);
}

#[test]
fn two_processes_share_a_new_workspace() {
    let sandbox = notes();
    let both = |step| {
        thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| sandbox.json(step))).map(|one| one.join().unwrap()))
    };
    let [.., [first, second]] = STEPS.map(both);
    assert!(first["run"] != second["run"] && first["test"] == second["test"]);
}

#[test]
fn a_truncated_cache_is_named_and_left_as_it_is() {
    let sandbox = notes();
    all_steps(&sandbox, ".cross");
    let whole = fs::read(sandbox.path(".cross/cache.sqlite")).unwrap();
    for length in [50, whole.len() / 2] {
        sandbox.write(".cross/cache.sqlite", &whole[..length]);
        let error = sandbox.fails(1, STEPS[2]);
        ["cache.sqlite", "move it away"].into_iter().for_each(|part| assert_says(&error, part));
        assert!(fs::read(sandbox.path(".cross/cache.sqlite")).unwrap() == whole[..length]);
    }
}

#[test]
fn no_damage_to_a_run_or_to_a_file_that_we_parse_causes_a_panic() {
    let (sandbox, mut random) = (notes(), Random::new(1));
    small::write_plain(&sandbox, "mail");
    sandbox.ok("train --dataset mail --model counts --out run");
    STEPS[..2].iter().for_each(|step| drop(sandbox.ok(step)));
    sandbox.ok("summaries export --out export.jsonl");
    sandbox.write("chains.json", r#"{"node_id": 3, "timestamp": "7.0", "prediction": "Summary: x"}"#);
    sandbox.write("grid.toml", "datasets = ['mail']\nmodels = ['tgat']\nseeds = [1]\nsweep.model.layers = [1, 2]");
    let of_run = ["run/run.json", "run/config.toml", "run/learned.json", "run/weights.safetensors"];
    let others = [
        ("run/metrics.json", "report run --overwrite"),
        ("export.jsonl", "summaries import export.jsonl --dataset notes --home other --data-dir .cross/data"),
        ("chains.json", "summaries import chains.json --dataset notes"),
        ("grid.toml", "bench grid.toml --tables"),
    ];
    for (file, command) in of_run.map(|file| (file, "predict run --source 3")).into_iter().chain(others) {
        let whole = fs::read(sandbox.path(file)).unwrap();
        for round in 0..12 {
            let (mut damaged, place) = (whole.clone(), random.below(whole.len()));
            damaged[place] = *random.pick(b"09-e\"[{,\xff\n");
            sandbox.write(file, &damaged[..if round < 2 { place } else { whole.len() }]);
            let output = sandbox.command(command).output().unwrap();
            assert!(matches!(output.status.code(), Some(0..=2)), "{file}: {}", String::from_utf8_lossy(&output.stderr));
        }
        sandbox.write(file, whole);
    }
}

/// At once, these 200,000 pairs would take several GB.
#[cfg(target_os = "linux")]
#[test]
fn many_candidates_are_ranked_in_little_memory() {
    let sandbox = Sandbox::new();
    sandbox.ok("data generate wide --events 20000 --nodes 8000");
    let sets = "--set model.neighbours=4 --set model.layers=1 --set train.events_per_epoch=64 --set train.epochs=1";
    sandbox.ok(&format!("train --dataset wide --model dygformer {sets} --set protocol.validation_queries=1 --set protocol.test_queries=1 --out run"));
    let output = expect(
        0,
        &mut limited(
            &sandbox,
            "-d 400000",
            "evaluate run --max-queries 200 --set protocol.negatives=1000 --threads 2 --json",
        ),
    );
    assert_eq!(output.json()["test"]["queries"], 200);
}
