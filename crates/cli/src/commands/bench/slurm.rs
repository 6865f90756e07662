//! A batch script that runs a grid as a Slurm job array.

use std::{
    env, fs,
    path::{self, Path},
};

use anyhow::{Context, Result};
use cross_common::write_file;
use cross_train::{Grid, Study};

use crate::app::{App, invocation};

/// The highest task id under Slurm's default `MaxArraySize`.
const USUAL_MAX_TASKS: usize = 1000;

fn quoted(path: &Path) -> Result<String> {
    let path = path::absolute(path)?;
    Ok(shlex::try_quote(path.to_str().context("a path in a batch script must be UTF-8")?)?.into_owned())
}

/// Writes `job.sh`. The grid is saved as it stands, options included, so that an edit of its file does not reach a
/// queued job.
pub fn write_script(grid: &Grid, study: &Study, wanted: usize, app: &App) -> Result<()> {
    let folder = &study.folder;
    let workspace = &app.workspace;
    let saved = folder.join("job.toml");
    let script = folder.join("job.sh");
    let shards = wanted.min(study.cells.len().max(1));
    if shards < wanted {
        app.note(format!("The array has {shards} tasks, one for each cell."));
    }
    if shards > USUAL_MAX_TASKS {
        app.note(format!(
            "Slurm refuses an array of over {USUAL_MAX_TASKS} tasks unless its MaxArraySize has been raised."
        ));
    }
    fs::create_dir_all(folder.join("logs")).with_context(|| format!("cannot write in {}", folder.display()))?;
    write_file(&saved, toml::to_string(grid)?.as_bytes())?;
    let program = quoted(&invocation()?.0)?;
    let mut command =
        format!("bench {} --out {} --home {}", quoted(&saved)?, quoted(folder)?, quoted(&workspace.home)?);
    if let Some(data) = &workspace.data_dir {
        command += &format!(" --data-dir {}", quoted(data)?);
    }
    command += if workspace.offline { " --offline" } else { "" };
    let device = &app.device;
    let gpu = if device == "cuda" { "#SBATCH --gpus=1\n" } else { "" };
    if device != "cpu" && workspace.device.is_cpu() {
        app.note(format!(
            "This process has no {device} device, so it prepared on the CPU. If this build lacks the feature `{device}`, \
             set CROSS_PROGRAM to one that has it when you submit the job."
        ));
    }
    let text = format!(
        r#"#!/bin/sh
#SBATCH --job-name=cross
#SBATCH --array=1-{shards}
#SBATCH --cpus-per-task={threads}
#SBATCH --output=/dev/null
{gpu}# Options such as --partition, --time and --mem can be added here, or given to sbatch.
exec >>{logs}/"$SLURM_ARRAY_TASK_ID.log" 2>&1
cd {here} || exit
[ -n "$CROSS_PROGRAM" ] || CROSS_PROGRAM={program}
exec "$CROSS_PROGRAM" {command} --device {device} --threads "$SLURM_CPUS_PER_TASK" --shard "$SLURM_ARRAY_TASK_ID/{shards}"
"#,
        threads = app.threads.unwrap_or(1),
        logs = quoted(&folder.join("logs"))?,
        here = quoted(&env::current_dir()?)?,
    );
    write_file(&script, text.as_bytes())?;
    app.note(format!(
        "Submit the job, and write the tables once it has ended:\n  sbatch {}\n  {program} {command} --tables",
        quoted(&script)?
    ));
    Ok(())
}
