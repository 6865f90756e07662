//! Several hosts on one workspace, and jobs that are written on another machine than runs them.

use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use crate::sandbox::{Sandbox, assert_says};

fn with_grid() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("grid.toml", "datasets = ['toy-seq']\nmodels = ['edgebank']\nseeds = [0, 1]\n");
    sandbox
}

#[test]
fn a_second_host_is_kept_from_the_cache_until_the_first_has_gone() {
    let sandbox = with_grid();
    let summarize = "summarize --dataset demo --llm extractive --budget 10";
    sandbox.ok(summarize);
    let hosts = sandbox.path(".cross/cache.locks/hosts");
    assert_eq!(fs::read_dir(&hosts).unwrap().count(), 0);

    let sign = File::create(hosts.join("another-node@1")).unwrap();
    assert_says(&sandbox.fails(1, summarize), "the host another-node has it open");
    sign.set_modified(SystemTime::now() - Duration::from_secs(600)).unwrap();
    sign.lock().unwrap();
    sandbox.fails(1, summarize);
    sign.unlock().unwrap();
    sandbox.ok(summarize);
    assert_eq!(fs::read_dir(&hosts).unwrap().count(), 0);
}

#[test]
fn a_prepared_shard_starts_while_the_cache_is_open() {
    let sandbox = with_grid();
    let workspace = cross::workspace(sandbox.path(".cross"));
    workspace.cache().unwrap();
    assert_says(&sandbox.fails(1, "bench grid.toml --shard 1/2"), "--prepare");
    sandbox.ok("bench grid.toml --prepare");
    assert_says(&sandbox.ok("bench grid.toml --shard 1/2").stderr, "1 finished");
}

#[test]
fn a_gpu_job_is_written_without_a_gpu_and_has_no_idle_tasks() {
    let sandbox = with_grid();
    sandbox.ok("bench grid.toml --slurm 5000 --device cuda --out job");
    let script = fs::read_to_string(sandbox.path("job/job.sh")).unwrap();
    for part in ["#SBATCH --gpus=1\n", "--device cuda", "--array=1-2\n", "TASK_ID/2\""] {
        assert_says(&script, part);
    }
}
