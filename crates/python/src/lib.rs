//! The native half of the Python module. `package/cross_ttag` is the other, and holds all that users call.
//!
//! Options come in as JSON, and tables cross as Arrow. Every call runs as a [`job`], without
//! the GIL.

mod benchmark;
mod engine;
mod job;
mod rows;

use std::{ffi::OsString, sync::Arc};

use cross::common::Progress;
use cross_cli::Call;
use pyo3::prelude::*;

use crate::{job::Reporter, rows::Staged};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn call(options: &str, progress: Arc<dyn Progress + Send>) -> anyhow::Result<Call> {
    Ok(Call { resources: &cross::RESOURCES, options: serde_json::from_str(options)?, progress })
}

/// Runs the `cross` command on this process's own streams, and returns its exit code.
#[pyfunction]
fn main(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| cross_cli::main(&cross::RESOURCES, words))
}

/// Runs a command, `on` staged rows if there are any, and returns its JSON.
#[pyfunction]
fn run(command: &str, options: &str, on: Option<&Staged>, reporter: Reporter) -> PyResult<String> {
    job::run(&reporter, |progress| Ok(call(options, progress)?.run(command, on.map(Staged::dataset))?.to_string()))
}

/// Checks a command's options, and does not run it.
#[pyfunction]
fn check(command: &str, options: &str, reporter: Reporter) -> PyResult<()> {
    job::run(&reporter, |progress| call(options, progress)?.check(command))
}

/// The keywords that say how a table is read.
#[pyfunction]
fn reading_options() -> Vec<String> {
    Call::reading_options()
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(check, module)?)?;
    module.add_function(wrap_pyfunction!(reading_options, module)?)?;
    module.add_function(wrap_pyfunction!(rows::store, module)?)?;
    module.add_function(wrap_pyfunction!(rows::append, module)?)?;
    module.add_class::<Staged>()?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<benchmark::Benchmark>()
}
