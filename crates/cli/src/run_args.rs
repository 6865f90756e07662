//! The options of the commands that read a saved run.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument};
use cross_data::{Dataset, format_time};
use cross_engine::{Engine, Run, ServerPermit, time_option};
use cross_train::RunOrData;

use crate::app::App;

/// With `OR_DATA`, the command is a question, which a file or a dataset answers too.
#[derive(clap::Args)]
pub struct RunArgs<const OR_DATA: bool = false> {
    #[arg(help = if OR_DATA { RUN_OR_DATA } else { "The folder that `cross train` printed" })]
    run: PathBuf,
    /// The history to read [default: the run's own dataset]
    #[arg(long)]
    dataset: Option<String>,
    /// The address of a server that made the run's summaries or text vectors, to have it make those of new events; may be repeated
    #[arg(long, value_name = "URL")]
    base_url: Vec<String>,
}

impl RunArgs {
    /// Opens the run for a command that has no setting to change.
    pub fn open(&self, app: &App) -> Result<(Run, Dataset)> {
        refuse_sets(app)?;
        self.open_with_sets(app).inspect(|(run, _)| warn_of_leak(run, app))
    }

    pub fn open_with_sets(&self, app: &App) -> Result<(Run, Dataset)> {
        let run = self.permitted(app)?;
        let dataset = run.dataset(&app.workspace, self.dataset(), &app.progress)?;
        Ok((run, dataset))
    }

    /// As [`RunArgs::open`], for a command that opens the dataset itself.
    pub fn open_alone(&self, app: &App) -> Result<Run> {
        refuse_sets(app)?;
        self.permitted(app).inspect(|run| warn_of_leak(run, app))
    }

    pub fn dataset(&self) -> Option<&str> {
        self.dataset.as_deref()
    }

    fn permitted(&self, app: &App) -> Result<Run> {
        let mut run = Run::open(&app.workspace, &self.run)?;
        run.permit = ServerPermit::for_run(&run, &self.base_url)?;
        Ok(run)
    }
}

impl RunArgs<true> {
    pub fn open_any(&self, app: &App) -> Result<RunOrData> {
        refuse_sets(app)?;
        let mut opened = RunOrData::open(&app.workspace, &self.run, self.dataset.as_deref(), &app.progress)?;
        match &mut opened.run {
            Some(run) => {
                run.permit = ServerPermit::for_run(run, &self.base_url)?;
                warn_of_leak(run, app);
            }
            None => {
                ensure_argument!(self.base_url.is_empty(), "a quick fit calls no server, so `base_url` does not apply")
            }
        }
        Ok(opened)
    }
}

/// The help of the argument that [`RunArgs::open_any`] reads.
pub const RUN_OR_DATA: &str = "The folder that `cross train` printed, or a file or dataset to make a quick fit on";

pub fn refuse_sets(app: &App) -> Result<()> {
    ensure_argument!(
        app.sets.is_empty(),
        "`set` does not apply here: a saved run keeps its settings, and a quick fit has its own"
    );
    Ok(())
}

pub fn warn_of_leak(run: &Run, app: &App) {
    if run.manifest.reads_future() {
        app.note("The run's summaries are on a schedule that reads the future, so its scores are not leak-free.");
    }
}

/// The engine that answers about the time `at`, or else about just after the last event.
pub fn engine_at(opened: &RunOrData, at: Option<&str>, app: &App) -> Result<Engine> {
    let time = time_option(&opened.dataset, "at", at)?;
    Ok(opened.engine(&app.workspace, time, &app.progress)?.reporting_to(app.progress.clone()))
}

/// Says which time an engine asks about, and returns it as the user would write it; `None` for a static run.
pub fn announce_time(engine: &Engine, app: &App) -> Option<String> {
    let time = engine.time()?;
    let shown = format_time(time, engine.dataset().graph.clock());
    app.note(format!("Time: {shown}"));
    if engine.fitted_until().is_some_and(|end| time <= end) {
        app.note("The model was fitted on events from that time on, so its scores there are no forecast.");
    }
    Some(shown)
}

#[derive(clap::Args)]
pub struct OutArgs {
    /// The file to write
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Replace a file that is there
    #[arg(long)]
    overwrite: bool,
}

impl OutArgs {
    /// Called before the long work, so that a refusal costs nothing.
    pub fn check(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        let mut paths = paths.into_iter().peekable();
        ensure_argument!(paths.peek().is_some() || !self.overwrite, "`overwrite` needs `out`");
        match paths.find(|path| path.as_ref().exists() && !self.overwrite) {
            Some(path) => {
                Err(invalid_argument!("{} exists: choose another `out`, or add `overwrite`", path.as_ref().display()))
            }
            None => Ok(()),
        }
    }

    /// In lower case.
    pub fn extension(&self) -> Option<String> {
        Some(self.out.as_ref()?.extension()?.to_string_lossy().to_lowercase())
    }
}
