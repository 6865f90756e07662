//! One thin file a command: its `Args`, and a `run` that calls the library and prints.

mod data;
mod data_import;
mod summaries;
mod summarize;

use anyhow::Result;

use crate::app::App;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have a language model summarise each node over time, into the cache
    Summarize(summarize::Args),
    /// List, describe, import and extend datasets
    Data(data::Args),
    /// Read what was written
    Summaries(summaries::Args),
}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {
            Command::Summarize(args) => summarize::run(args, app),
            Command::Data(args) => data::run(args, app),
            Command::Summaries(args) => summaries::run(args, app),
        }
    }
}
