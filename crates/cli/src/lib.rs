//! The commands, each a thin file that calls the library and shows the result.
//!
//! [`main`] runs one from a command line. A [`Call`] runs one from keywords and returns its result, for another program
//! such as the Python module. Both fill the same options, so those have one name, one default and one check.

#![deny(missing_docs)]

mod app;
mod call;
mod commands;
mod examples;
mod forecasts;
mod progress;
mod protocol_args;
mod results;
mod run_args;
mod spelling;
mod summary_args;
mod table_args;
mod train_args;

use std::{ffi::OsString, io};

use clap::{CommandFactory, FromArgMatches, Parser};
use cross_common::Error;
use cross_engine::Resources;

pub use self::call::Call;
use self::{
    app::{App, GlobalArgs},
    commands::Command,
};

/// Leak-free link prediction on temporal graphs with text: LLM summaries fused with a temporal GNN.
#[derive(Parser)]
#[command(name = "cross", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Options of every command")]
    global: GlobalArgs,
}

/// Runs a command line, whose first word is the program's name, and returns the exit code.
pub fn main(resources: &'static Resources, words: impl IntoIterator<Item = OsString>) -> u8 {
    let matches = examples::attach(Cli::command(), "").try_get_matches_from(words);
    let cli = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(error) => {
            // The parser repeats the word that it refuses, which may hold a password.
            match error.context().try_for_each(|(_, word)| cross_data::ensure_no_address(word.to_string().as_ref())) {
                Ok(()) => drop(error.print()),
                Err(_) => progress::to_stderr("error: an address does not belong there: see --help"),
            }
            return error.exit_code() as u8;
        }
    };
    match App::new(resources, cli.global, cli.command.writes_job()).and_then(|app| cli.command.run(&app)) {
        Ok(()) => 0,
        Err(error) if reader_left(&error) => 0,
        Err(error) => {
            progress::to_stderr(&format!("error: {error:#}"));
            exit_code(&error)
        }
    }
}

fn exit_code(error: &anyhow::Error) -> u8 {
    match Error::of(error) {
        _ if error.is::<commands::update::Dropped>() => 3,
        Some(Error::InvalidArgument(_) | Error::NotFound(_)) => 2,
        Some(Error::InvalidData(_)) | None => 1,
    }
}

/// `cross ... | head` closes the pipe once it has what it wants. That is no failure.
fn reader_left(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
