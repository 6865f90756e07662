//! The options of the commands that train.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cross_data::format_time;
use cross_engine::{Choice, Config, Destination, ModelChoice, Summaries};
use cross_eval::Task;
use cross_graph::{Clock, Event, Time};
use cross_train::Experiment;

use crate::{
    app::App,
    forecasts::ForecastArgs,
    protocol_args::ProtocolArgs,
    summary_args::{self, SummaryArgs},
};

#[derive(clap::Args)]
pub struct TrainArgs {
    /// A name or a path [default: the one last summarised, else demo]
    #[arg(long)]
    pub dataset: Option<String>,
    /// Train CROSS over this backbone, without the evidence; `cross models` lists them
    #[arg(long, conflicts_with = "model")]
    backbone: Option<String>,
    /// Train this model alone
    #[arg(long)]
    model: Option<String>,
    /// A config preset, such as `paper`, or a file; may be repeated
    #[arg(long)]
    config: Vec<String>,
    /// What to predict: links, the label of an event's node, its own label, its text, or what each node will do [default: link]
    #[arg(long, value_parser = ["link", "node", "edge", "edge-text", "forecast"])]
    task: Option<String>,
    #[command(flatten)]
    forecast: ForecastArgs,
    #[command(flatten)]
    protocol: ProtocolArgs,
    /// Let a query carry the event's own text and its chosen destinations, for `predict --text` and `--with`
    #[arg(long)]
    query_text: bool,
    /// The same seed gives the same result
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    seed: Option<i64>,
    /// The run's folder [default: a new one in the workspace]
    #[arg(long, value_name = "RUN")]
    out: Option<PathBuf>,
    /// Replace the run that --out holds
    #[arg(long, requires = "out")]
    overwrite: bool,
    #[command(flatten)]
    summaries: SummaryArgs,
}

impl TrainArgs {
    pub fn config(&self, app: &App) -> Result<Config> {
        let model = self.backbone.clone().map(ModelChoice::Backbone).or(self.model.clone().map(ModelChoice::Plain));
        let seed = self.seed.map(|seed| format!("train.seed={seed}"));
        let task = self.task.as_ref().map(|task| format!("task={task}"));
        app.workspace.choose(&Choice {
            model: model.unwrap_or_default(),
            presets: self.config.clone(),
            protocol: self.protocol.protocol.clone(),
            sets: self
                .summaries
                .flags()
                .into_iter()
                .chain(seed)
                .chain(task)
                .chain(self.forecast.flags())
                .chain(self.query_text.then(|| "protocol.query_text=true".to_owned()))
                .chain(self.protocol.flags())
                .chain(app.sets.iter().cloned())
                .collect(),
        })
    }

    pub fn destination(&self) -> Destination {
        destination(self.out.clone(), self.overwrite)
    }
}

/// What `--out` and `--overwrite` mean for a run.
pub fn destination(out: Option<PathBuf>, overwrite: bool) -> Destination {
    out.map(if overwrite { Destination::Overwrite } else { Destination::Folder }).unwrap_or_default()
}

/// A week, or for steps of unknown length, the power of ten that cuts these events into 5 to 50 periods.
fn suggested_period(events: &[Event], clock: &Clock) -> String {
    if *clock != Clock::Steps {
        return "7d".to_owned();
    }
    let span = events.first().zip(events.last()).map(|(first, last)| last.time.billionths() - first.time.billionths());
    let steps = span.and_then(|span| Time::from_billionths(10_i128.pow((span / 5).checked_ilog10()?)));
    steps.map_or("1".to_owned(), |steps| steps.to_string())
}

/// Names the steps from a tested run to one that is fit for use.
pub fn name_next_step(experiment: &Experiment, run: &Path, app: &App) {
    let (config, graph) = (&experiment.config, &experiment.dataset.graph);
    let run = run.to_string_lossy();
    let run = shlex::try_quote(&run).unwrap_or_default();
    if config.task == Task::Forecast {
        return app.note(format!(
            "Next: `cross predict {run} --all` forecasts for every node, from a second fit on all the data, and \
             `cross explain {run} --source ID` says why."
        ));
    }
    if config.protocol.reads_future() {
        return;
    }
    if config.model.family().is_some() {
        let answers =
            if config.task == Task::Link { "lists each node's likeliest links" } else { "classifies each node" };
        return app.note(format!("Next: `cross predict {run} --all` {answers}."));
    }
    let Some(split) = config.protocol.split(experiment.dataset).ok().filter(|_| !config.model.is_prompted()) else {
        return app.note(format!("Next: `cross predict {run} --pairs FILE` asks it about your own pairs."));
    };
    let every = suggested_period(&graph.events()[split.test(graph)], graph.clock());
    let backtest = format!("`cross backtest {run} --every {every}` tries its lists as they would be used, and ");
    app.note(format!(
        "The model learned from the first {:.0}% of the events, up to {}.\nNext: {}`cross refit {run} --out NEW` fits it on all the data.",
        100.0 * split.training(graph).len() as f64 / graph.events().len() as f64,
        format_time(split.training_end, graph.clock()),
        if config.task == Task::Link { &backtest } else { "" },
    ));
}

/// Says which summaries and model a run will use, before the long work starts.
pub fn announce(experiment: &Experiment, app: &App) {
    app.note(format!("Summaries: {}", experiment.recipe.as_ref().map_or("none".to_owned(), summary_args::describe)));
    if experiment.recipe.as_ref().is_some_and(|recipe| !recipe.schedule.reads_future())
        && experiment.config.summaries.llm.is_none()
        && let Ok(Some(latest)) = Summaries::of(&app.workspace, experiment.dataset).latest()
        && latest.schedule.reads_future()
    {
        app.note("The latest summaries read the future, so they are passed over. To use them, name their `schedule`.");
    }
    let asked = experiment.questions.as_ref().map(|recipe| format!(", asking {}", recipe.label())).unwrap_or_default();
    app.note(format!("Model: {}{asked}", experiment.config.label()));
}
