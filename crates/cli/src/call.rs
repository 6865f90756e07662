//! The command inside another program, which gives options as words and takes results as values. The Python module is
//! such a program, so its keywords are the command's options, with the same checks.

use std::{iter, sync::Arc};

use anyhow::{Context, Result};
use clap::{Args, Parser};
use cross::{
    Config, Workspace,
    common::{Progress, invalid_argument},
    data::{Dataset, Import},
};
use serde_json::Value;

use crate::{
    Cli,
    app::{App, GlobalArgs},
    commands::data_import::Reading,
    train_args::TrainArgs,
};

/// One use of the command's options, which may include those of every command.
pub struct Call {
    /// The words after the program's name.
    pub words: Vec<String>,
    /// Receives what the command would show on standard error.
    pub progress: Arc<dyn Progress + Send>,
}

#[derive(Parser)]
struct Options<A: Args> {
    #[command(flatten)]
    own: A,
    #[command(flatten)]
    global: GlobalArgs,
}

#[derive(Args)]
struct NoOptions {}

impl Call {
    /// Runs a whole command, and returns what it prints under `--json`.
    pub fn run(&self) -> Result<Value> {
        self.run_on(None)
    }

    /// [`Call::run`], with a `staged` dataset in place of the one that `--dataset` would open.
    pub fn run_on(&self, staged: Option<Dataset>) -> Result<Value> {
        let Cli { command, global } = self.parse()?;
        let mut app = App::embedded(global, self.progress.clone())?;
        app.staged = staged;
        command.run(&app)?;
        serde_json::from_str(&app.into_output()).context("the command has no result in JSON")
    }

    /// Checks a whole command's options and changes nothing, for a caller that is about to store its dataset.
    pub fn check(&self) -> Result<()> {
        let Cli { command, global } = self.parse()?;
        command.check(&App::embedded(global, self.progress.clone())?)
    }

    /// The workspace that the options of every command describe.
    pub fn workspace(&self) -> Result<Workspace> {
        Ok(self.options::<NoOptions>()?.1.workspace)
    }

    /// An import without tables of events, from the options of `data import` on how to read.
    pub fn import(&self) -> Result<(Workspace, Import)> {
        let (reading, app) = self.options::<Reading>()?;
        Ok((app.workspace.clone(), reading.of(Vec::new(), &app)?))
    }

    /// The names of the options that [`Call::import`] takes beside those of every command.
    pub fn reading_options() -> Vec<String> {
        let command = Reading::augment_args(clap::Command::new("cross"));
        command.get_arguments().filter_map(|option| Some(option.get_long()?.to_owned())).collect()
    }

    /// The config that the options of `train` choose.
    pub fn config(&self) -> Result<(Workspace, Config)> {
        let (training, app) = self.options::<TrainArgs>()?;
        Ok((app.workspace.clone(), training.config(&app)?))
    }

    fn options<A: Args>(&self) -> Result<(A, App)> {
        let Options { own, global } = self.parse()?;
        Ok((own, App::embedded(global, self.progress.clone())?))
    }

    fn parse<P: Parser>(&self) -> Result<P> {
        P::try_parse_from(iter::once("cross").chain(self.words.iter().map(String::as_str))).map_err(|error| {
            let message = error.to_string();
            let is_about_shell = |line: &&str| line.starts_with("Usage:") || line.starts_with("For more information");
            let lines = message.lines().take_while(|line| !is_about_shell(line)).map(str::trim);
            let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
            invalid_argument!("{}", lines.join("\n").trim_start_matches("error: "))
        })
    }
}
