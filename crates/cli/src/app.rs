//! What every command is given: the workspace, the global options and the two output streams.

use std::{
    env,
    ffi::OsString,
    fmt::Display,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::Result;
use cross_common::{Progress, ensure_argument};
use cross_data::{Dataset, Format, RecordBatch};
use cross_engine::{Config, Resources, Workspace};
use cross_report::count;
use serde::Serialize;

use crate::progress::Terminal;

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
    pub progress: Arc<dyn Progress + Send>,
    pub json: bool,
    pub threads: Option<u16>,
    /// The `--device` option, as typed.
    pub device: String,
    /// The `--set` options, as typed.
    pub sets: Vec<String>,
    /// What `--dataset` means, if that is not stored yet.
    pub staged: Option<Dataset>,
    /// Collects the results in place of standard output.
    output: Option<Mutex<String>>,
}

impl App {
    /// If the command `writes_job` for other machines, a device that this one lacks is no error.
    pub fn new(resources: &'static Resources, args: GlobalArgs, writes_job: bool) -> Result<App> {
        if let Some(threads) = args.threads {
            limit_threads(threads)?;
        }
        App::reporting_to(resources, Arc::new(Terminal::new()), args, writes_job)
    }

    /// For a command inside another program, which gets the result from [`App::into_output`], as JSON.
    pub fn embedded(
        resources: &'static Resources,
        args: GlobalArgs,
        progress: Arc<dyn Progress + Send>,
    ) -> Result<App> {
        ensure_argument!(args.threads.is_none(), "set RAYON_NUM_THREADS before the program starts, not `threads`");
        Ok(App { json: true, output: Some(Mutex::default()), ..App::reporting_to(resources, progress, args, false)? })
    }

    /// Whether it runs inside another program, which has no exit code.
    pub fn is_embedded(&self) -> bool {
        self.output.is_some()
    }

    /// What an embedded command has printed.
    pub fn into_output(self) -> String {
        self.output.and_then(|output| output.into_inner().ok()).unwrap_or_default()
    }

    fn reporting_to(
        resources: &'static Resources,
        progress: Arc<dyn Progress + Send>,
        args: GlobalArgs,
        writes_job: bool,
    ) -> Result<App> {
        let mut workspace = Workspace::new(args.home, resources);
        workspace.data_dir = args.data_dir;
        workspace.offline = args.offline;
        let listener = progress.clone();
        workspace.on_note = Some(Arc::new(move |note| listener.note(note)));
        workspace.use_device(&args.device).or_else(|error| if writes_job { Ok(()) } else { Err(error) })?;
        // A mistyped key is reported at once, also by a command that reads no config.
        workspace.default_config().with(&[], &args.set)?;
        Ok(App {
            workspace,
            progress,
            json: args.json,
            threads: args.threads,
            device: args.device,
            sets: args.set,
            staged: None,
            output: None,
        })
    }

    /// The defaults, then `presets` (names or files), then a command's `flags` as `KEY=VALUE`, then `--set`.
    pub fn config(&self, presets: &[String], flags: &[String]) -> Result<Config> {
        self.workspace.config(presets, &[flags, &self.sets].concat())
    }

    /// Opens `--dataset`, or the default one, and says which that is.
    pub fn dataset(&self, name: Option<&str>) -> Result<Dataset> {
        Ok(self.announce(self.staged.clone().map_or_else(|| self.workspace.dataset(name), Ok)?))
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
        match &self.output {
            Some(output) => output.lock().unwrap_or_else(PoisonError::into_inner).push_str(&format!("{result}\n")),
            None => writeln!(io::stdout().lock(), "{result}")?,
        }
        Ok(())
    }

    pub fn print_json(&self, result: &impl Serialize) -> Result<()> {
        self.print(serde_json::to_string_pretty(result)?)
    }

    /// Prints a table as a JSON array with an object for each row.
    pub fn print_rows(&self, table: &RecordBatch) -> Result<()> {
        let mut json = Vec::new();
        Format::Json.write(table, &mut json)?;
        self.print(String::from_utf8(json)?.trim_end())
    }

    /// Prints a line that is not a result, on standard error.
    pub fn note(&self, message: impl AsRef<str>) {
        self.progress.note(message.as_ref());
    }
}

/// The file that starts this command, and its arguments. From a wheel it is a script, which follows Python's own name.
pub fn invocation() -> Result<(PathBuf, Vec<OsString>)> {
    let executable = env::current_exe()?;
    let name = executable.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut words = env::args_os().skip(1);
    let script = if name.starts_with("python") { words.find(|word| Path::new(word).is_file()) } else { None };
    Ok((script.map_or(executable, PathBuf::from), words.collect()))
}

fn limit_threads(threads: u16) -> Result<()> {
    // candle sizes its own pool from the environment alone, which safe code can set only for a new process.
    #[cfg(unix)]
    {
        use std::{os::unix::process::CommandExt, process::Command};

        let variables = ["RAYON_NUM_THREADS", "CANDLE_NUM_THREADS"].map(|name| (name, threads.to_string()));
        if variables.iter().any(|(name, value)| env::var(name).as_ref() != Ok(value)) {
            let (program, arguments) = invocation()?;
            return Err(Command::new(program).args(arguments).envs(variables).exec().into());
        }
    }
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?)
}
