//! One thin file a command: its `Args`, and a `run` that calls the library and prints.

use anyhow::Result;

use crate::app::App;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, app: &App) -> Result<()> {
        match self {}
    }
}
