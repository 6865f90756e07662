//! A command inside another program, which gives options as keywords and takes results as values.

use std::sync::Arc;

use anyhow::{Context, Result};
use clap::{Arg, Args, CommandFactory, FromArgMatches, Parser};
use cross_common::{Progress, invalid_argument, nearest};
use cross_data::{Dataset, Import};
use cross_engine::{Config, Resources, Workspace};
use serde_json::{Map, Value};

use crate::{
    Cli,
    app::{App, GlobalArgs},
    commands::data_import::Reading,
    train_args::TrainArgs,
};

/// One use of the commands' options, which may include those of every command.
pub struct Call {
    /// The embedded configs, prompts and cache schema.
    pub resources: &'static Resources,
    /// Each option under its keyword, such as `time_zone`. A list repeats its option, and an object gives `KEY=VALUE`s.
    /// `false` or an empty list means the option's opposite, where there is one, such as `no_header`.
    pub options: Map<String, Value>,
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
    /// Runs a command, such as `data stats`, and returns its JSON. A `staged` dataset stands for the one that is named.
    pub fn run(&self, command: &str, staged: Option<Dataset>) -> Result<Value> {
        let Cli { command, global } = self.fill(command)?;
        let mut app = self.app(global)?;
        app.staged = staged;
        command.run(&app)?;
        serde_json::from_str(&app.into_output()).context("the command has no result in JSON")
    }

    /// Checks a command's options and changes nothing, for a caller that is about to store its dataset.
    pub fn check(&self, command: &str) -> Result<()> {
        let Cli { command, global } = self.fill(command)?;
        command.check(&self.app(global)?)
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

    /// The keywords that [`Call::import`] takes beside those of every command.
    pub fn reading_options() -> Vec<String> {
        Reading::augment_args(clap::Command::new("cross"))
            .get_arguments()
            .map(|option| keyword(option).into())
            .collect()
    }

    /// The config that the options of `train` choose.
    pub fn config(&self) -> Result<(Workspace, Config)> {
        let (training, app) = self.options::<TrainArgs>()?;
        Ok((app.workspace.clone(), training.config(&app)?))
    }

    fn app(&self, global: GlobalArgs) -> Result<App> {
        App::embedded(self.resources, global, self.progress.clone())
    }

    fn options<A: Args>(&self) -> Result<(A, App)> {
        let Options { own, global } = self.fill("")?;
        Ok((own, self.app(global)?))
    }

    /// Fills the options of a subcommand of `P`. clap checks them, and it takes values only as words.
    fn fill<P: CommandFactory + FromArgMatches>(&self, command: &str) -> Result<P> {
        let mut root = P::command().no_binary_name(true);
        root.build();
        let own = command.split_whitespace().try_fold(&root, |parent, name| parent.find_subcommand(name));
        let own = own.with_context(|| format!("there is no command {command}"))?;
        let known = Vec::from_iter(own.get_arguments().filter(|option| !matches!(keyword(option), "help" | "version")));
        let find = |name: &str| {
            known.iter().find(|option| {
                keyword(option) == name || option.get_all_aliases().is_some_and(|all| all.contains(&name))
            })
        };
        let mut words = Vec::from_iter(command.split_whitespace().map(str::to_owned));
        for (name, value) in &self.options {
            let option = find(name).ok_or_else(|| {
                let meant = nearest(name, known.iter().map(|option| keyword(option))).unwrap_or_default();
                invalid_argument!("there is no option `{name}` here; did you mean `{meant}`?")
            })?;
            let Some(long) = option.get_long() else { continue };
            match value {
                Value::Bool(true) => words.push(format!("--{long}")),
                _ if *value == false || value.as_array().is_some_and(Vec::is_empty) => {
                    words.extend(find(&format!("no_{name}")).map(|_| format!("--no-{long}")));
                }
                _ => words.extend(values(value).iter().map(|value| format!("--{long}={value}"))),
            }
        }
        words.push("--".into());
        words.extend(own.get_positionals().filter_map(|option| self.options.get(keyword(option))).flat_map(values));
        let filled = root.clone().try_get_matches_from(words).and_then(|matches| P::from_arg_matches(&matches));
        filled.map_err(|error| invalid_argument!("{}", with_keywords(&error.to_string(), &known)))
    }
}

fn keyword(option: &Arg) -> &str {
    option.get_id().as_str()
}

fn values(value: &Value) -> Vec<String> {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match value {
        Value::Null => Vec::new(),
        Value::Array(values) => values.iter().map(word).collect(),
        Value::Object(settings) => settings.iter().map(|(key, value)| format!("{key}={}", word(value))).collect(),
        value => vec![word(value)],
    }
}

/// One of clap's messages, without what it says about a shell.
fn with_keywords(message: &str, known: &[&Arg]) -> String {
    let is_about_shell = |line: &&str| line.starts_with("Usage:") || line.starts_with("For more information");
    let lines = message.trim_start_matches("error: ").lines().take_while(|line| !is_about_shell(line)).map(str::trim);
    let respell = |line: &str| {
        known.iter().fold(line.to_owned(), |line, option| {
            let (shown, named) = (option.to_string(), format!("`{}`", keyword(option)));
            if line == shown { named } else { line.replace(&format!("'{shown}'"), &named) }
        })
    };
    Vec::from_iter(lines.filter(|line| !line.is_empty()).map(respell)).join("\n")
}
