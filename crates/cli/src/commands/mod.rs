//! One thin file a command: its `Args`, and a `run` that calls the library and prints.

mod audit;
mod backtest;
mod bench;
mod brief;
mod data;
mod data_change;
mod data_erase;
pub mod data_import;
mod data_stats;
mod embed;
mod evaluate;
mod explain;
mod lookup;
mod mcp;
mod models;
mod node;
mod predict;
mod prompts;
mod refit;
mod report;
mod run;
mod serve;
mod summaries;
mod summarize;
mod surprises;
pub mod update;
mod wl;

use anyhow::Result;
use clap::CommandFactory;

use crate::{app::App, summary_args};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Summarise, train and test, in one go
    Run(run::Args),
    /// Train a model, test it and save the run
    Train(run::Args),
    /// Test a saved run again
    Evaluate(evaluate::Args),
    /// Replay the test period with top-k lists that are made once a period, beside simple ones
    Backtest(backtest::Args),
    /// Train a run's model anew on all the data, for use
    Refit(refit::Args),
    /// The nightly job: sync, measure a run on the new events, and refit it when due; exits with 3 if quality has dropped
    Update(update::Args),
    /// List a node's likeliest next destinations, score given links, or forecast nodes
    Predict(predict::Args),
    /// Show why a link scores as it does, or why a node has its forecast
    Explain(explain::Args),
    /// Find the nodes that are about something, by meaning and by exact words
    Search(lookup::SearchArgs),
    /// Find the nodes most like one, in behaviour and text
    Similar(lookup::SimilarArgs),
    /// List the messages of a period that the run expected least
    Surprises(surprises::Args),
    /// Say what changed for a node in a period, each claim with its events
    Brief(brief::Args),
    /// Show a node's partners, latest summary and last events
    Node(node::Args),
    /// Write each node's vector at a time
    Embed(embed::Args),
    /// Answer over HTTP, with a web page to explore a run
    Serve(serve::Args),
    /// Offer the questions to an agent, as MCP tools on standard input and output
    Mcp(mcp::Args),
    /// Check by experiment that a run's scores do not depend on the future
    Audit(audit::Args),
    /// Run models × datasets × seeds × settings, and write the table
    Bench(bench::Args),
    /// Write one HTML page about some runs
    Report(report::Args),
    /// List the models
    Models,
    /// Have a language model summarise each node over time, into the cache
    Summarize(summarize::Args),
    /// List, describe, fetch, import, extend and erase datasets
    Data(Box<data::Args>),
    /// Read, export and import what was written
    Summaries(summaries::Args),
    /// Edit, try and compare the prompts for summaries
    Prompts(prompts::Args),
    /// Find out which timestamped nodes temporal message passing can tell apart
    Wl(wl::Args),
    /// Print a script that completes commands in your shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// Whether it writes a batch job, whose `--device` this machine need not have.
    pub fn writes_job(&self) -> bool {
        matches!(self, Command::Bench(args) if args.slurm.is_some())
    }

    /// Refuses what `train` and `summarize` would refuse whatever their dataset holds.
    pub fn check(&self, app: &App) -> Result<()> {
        match self {
            Command::Train(args) => args.train.config(app).and_then(|_| args.train.destination().check()),
            Command::Summarize(args) => args.config(app).map(drop),
            _ => Ok(()),
        }
    }

    /// Runs the command, and then says what servers billed, even if it failed.
    pub fn run(self, app: &App) -> Result<()> {
        let says_so_itself = matches!(self, Command::Summarize(_));
        let outcome = self.dispatch(app);
        if let Some(usage) = app.workspace.billed().filter(|_| !says_so_itself) {
            app.note(summary_args::bill(&usage));
        }
        outcome
    }

    fn dispatch(self, app: &App) -> Result<()> {
        match self {
            Command::Run(args) => run::run(args, app),
            Command::Train(args) => run::train(args, app),
            Command::Evaluate(args) => evaluate::run(args, app),
            Command::Backtest(args) => backtest::run(args, app),
            Command::Refit(args) => refit::run(args, app),
            Command::Update(args) => update::run(args, app),
            Command::Predict(args) => predict::run(args, app),
            Command::Explain(args) => explain::run(args, app),
            Command::Search(args) => lookup::search(args, app),
            Command::Similar(args) => lookup::similar(args, app),
            Command::Surprises(args) => surprises::run(args, app),
            Command::Brief(args) => brief::run(args, app),
            Command::Node(args) => node::run(args, app),
            Command::Mcp(args) => mcp::run(args, app),
            Command::Embed(args) => embed::run(args, app),
            Command::Serve(args) => serve::run(args, app),
            Command::Audit(args) => audit::run(args, app),
            Command::Bench(args) => bench::run(args, app),
            Command::Report(args) => report::run(args, app),
            Command::Prompts(args) => prompts::run(args, app),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut crate::Cli::command(), "cross", &mut script);
                app.print(String::from_utf8(script)?)
            }
            Command::Models => models::run(app),
            Command::Summarize(args) => summarize::run(args, app),
            Command::Data(args) => data::run(*args, app),
            Command::Summaries(args) => summaries::run(args, app),
            Command::Wl(args) => wl::run(args, app),
        }
    }
}
