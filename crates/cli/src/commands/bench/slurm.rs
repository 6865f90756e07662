//! A batch script that runs a grid as a Slurm job array.

use std::{
    env, fs,
    path::{self, Path},
};

use anyhow::{Context, Result};
use cross::{common::write_file, train::Grid};

use crate::app::App;

fn quoted(path: &Path) -> Result<String> {
    let path = path::absolute(path)?;
    Ok(shlex::try_quote(path.to_str().context("a path in a batch script must be UTF-8")?)?.into_owned())
}

/// The grid is saved as it stands, options included, so that an edit of its file does not reach a queued job.
pub fn write_script(grid: &Grid, folder: &Path, shards: u16, app: &App) -> Result<()> {
    let (saved, script, workspace) = (folder.join("job.toml"), folder.join("job.sh"), &app.workspace);
    fs::create_dir_all(folder.join("logs")).with_context(|| format!("cannot write in {}", folder.display()))?;
    write_file(&saved, toml::to_string(grid)?.as_bytes())?;
    let mut command = format!(
        "{} bench {} --out {} --home {}",
        quoted(&env::current_exe()?)?,
        quoted(&saved)?,
        quoted(folder)?,
        quoted(&workspace.home)?
    );
    if let Some(data) = &workspace.data_dir {
        command += &format!(" --data-dir {}", quoted(data)?);
    }
    command += if workspace.offline { " --offline" } else { "" };
    let (device, gpu) = if workspace.device.is_cuda() { (" --device cuda", "#SBATCH --gpus=1\n") } else { ("", "") };
    let text = format!(
        r#"#!/bin/sh
#SBATCH --job-name=cross
#SBATCH --array=1-{shards}
#SBATCH --cpus-per-task={threads}
#SBATCH --output=/dev/null
{gpu}# Options such as --partition, --time and --mem can be added here, or given to sbatch.
exec >>{logs}/"$SLURM_ARRAY_TASK_ID.log" 2>&1
cd {here} || exit
exec {command}{device} --threads "$SLURM_CPUS_PER_TASK" --shard "$SLURM_ARRAY_TASK_ID/{shards}"
"#,
        threads = app.threads.unwrap_or(1),
        logs = quoted(&folder.join("logs"))?,
        here = quoted(&env::current_dir()?)?,
    );
    write_file(&script, text.as_bytes())?;
    app.note(format!(
        "Submit the job, and write the tables once it has ended:\n  sbatch {}\n  {command} --tables",
        quoted(&script)?
    ));
    Ok(())
}
