//! The `cross` command: arguments in, an exit code out.

mod app;
mod commands;
mod examples;
mod progress;
mod protocol_args;
mod results;
mod run_args;
mod summary_args;
mod table_args;
mod train_args;

use std::{io, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser};
use cross::common::Error;

use crate::{
    app::{App, GlobalArgs},
    commands::Command,
};

// Training allocates and frees large tensors at every step, and the system allocator returns each to the kernel.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Leak-free link prediction on temporal graphs with text: LLM summaries fused with a temporal GNN.
#[derive(Parser)]
#[command(name = "cross", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Options of every command")]
    global: GlobalArgs,
}

fn main() -> ExitCode {
    let matches = examples::attach(Cli::command(), "").get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match App::new(cli.global, cli.command.writes_job()).and_then(|app| cli.command.run(&app)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if reader_left(&error) => ExitCode::SUCCESS,
        Err(error) => {
            progress::to_stderr(&format!("error: {error:#}"));
            ExitCode::from(exit_code(&error))
        }
    }
}

fn exit_code(error: &anyhow::Error) -> u8 {
    match Error::of(error) {
        Some(Error::InvalidArgument(_) | Error::NotFound(_)) => 2,
        Some(Error::InvalidData(_)) | None => 1,
    }
}

/// `cross ... | head` closes the pipe once it has what it wants. That is no failure.
fn reader_left(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
