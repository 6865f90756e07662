//! What every command is given: the workspace, the global options and the two output streams.

use std::{
    fmt::Display,
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use anyhow::Result;
use cross::{Config, Workspace, common::Progress, data::Dataset, report::count};
use serde::Serialize;

use crate::progress::{Terminal, to_stderr};

#[derive(clap::Args)]
pub struct GlobalArgs {
    /// The workspace: the cache, imported data and runs
    #[arg(long, global = true, env = "CROSS_HOME", default_value = ".cross", value_name = "DIR")]
    home: PathBuf,
    /// A folder of datasets, searched before the workspace
    #[arg(long, global = true, env = "CROSS_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Download nothing, and call no server outside this machine
    #[arg(long, global = true)]
    offline: bool,
    /// How many threads compute [default: one a core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Where tensors live
    #[arg(long, global = true, default_value = "cpu", value_parser = ["cpu", "cuda", "metal"])]
    device: String,
    /// Change one config key, such as train.epochs=5; may be repeated
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Print the result as one JSON value
    #[arg(long, global = true)]
    json: bool,
}

pub struct App {
    pub workspace: Workspace,
    pub progress: Arc<Terminal>,
    pub json: bool,
    pub threads: Option<u16>,
    /// The `--device` option, as typed.
    pub device: String,
    /// The `--set` options, as typed.
    pub sets: Vec<String>,
}

impl App {
    /// If the command `writes_job` for other machines, a device that this one lacks is no error.
    pub fn new(args: GlobalArgs, writes_job: bool) -> Result<App> {
        if let Some(threads) = args.threads {
            limit_threads(threads)?;
        }
        let mut workspace = cross::workspace(args.home);
        workspace.data_dir = args.data_dir;
        workspace.offline = args.offline;
        workspace.on_note = Some(Arc::new(to_stderr));
        workspace.use_device(&args.device).or_else(|error| if writes_job { Ok(()) } else { Err(error) })?;
        // A mistyped key is reported at once, also by a command that reads no config.
        workspace.default_config().with(&[], &args.set)?;
        Ok(App {
            workspace,
            progress: Arc::new(Terminal::new()),
            json: args.json,
            threads: args.threads,
            device: args.device,
            sets: args.set,
        })
    }

    /// The defaults, then `presets` (names or files), then a command's `flags` as `KEY=VALUE`, then `--set`.
    pub fn config(&self, presets: &[String], flags: &[String]) -> Result<Config> {
        self.workspace.config(presets, &[flags, &self.sets].concat())
    }

    /// Opens `--dataset`, or the default one, and says which that is.
    pub fn dataset(&self, name: Option<&str>) -> Result<Dataset> {
        Ok(self.announce(self.workspace.dataset(name)?))
    }

    /// Says which dataset is being read.
    pub fn announce(&self, dataset: Dataset) -> Dataset {
        let (nodes, events) = (count(dataset.graph.nodes().len()), count(dataset.graph.events().len()));
        self.note(format!("Dataset: {} ({nodes} nodes, {events} events)", dataset.name));
        dataset.notes.iter().for_each(|note| self.note(note));
        dataset
    }

    /// Prints a result and a line feed. A user's text goes in a `Table`, or through `printable`.
    pub fn print(&self, result: impl Display) -> Result<()> {
        Ok(writeln!(io::stdout().lock(), "{result}")?)
    }

    pub fn print_json(&self, result: &impl Serialize) -> Result<()> {
        self.print(serde_json::to_string_pretty(result)?)
    }

    /// Prints a line that is not a result, on standard error.
    pub fn note(&self, message: impl AsRef<str>) {
        self.progress.note(message.as_ref());
    }
}

fn limit_threads(threads: u16) -> Result<()> {
    // candle sizes its own pool from the environment alone, which safe code can set only for a new process.
    #[cfg(unix)]
    {
        use std::{env, os::unix::process::CommandExt, process::Command};

        let variables = ["RAYON_NUM_THREADS", "CANDLE_NUM_THREADS"].map(|name| (name, threads.to_string()));
        if variables.iter().any(|(name, value)| env::var(name).as_ref() != Ok(value)) {
            return Err(Command::new(env::current_exe()?).args(env::args_os().skip(1)).envs(variables).exec().into());
        }
    }
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?)
}
