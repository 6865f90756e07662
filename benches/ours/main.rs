//! Our side of the benchmarks: a worker that `benches/run` starts, in the protocol of `benches/suite/workers.py`.

mod drafts;
mod embed;
mod engine;
mod evidence;
mod export;
mod link;
mod load;
mod statics;
mod stock_llama;
mod summarize;

use std::io;

use anyhow::{Result, bail};
use serde_json::{Value, from_value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<()> {
    let Some(Ok(task)) = std::env::args().nth(1).map(|text| serde_json::from_str::<Value>(&text)) else {
        eprintln!("The benchmarks are run by benches/run.");
        return Ok(());
    };
    let workspace = cross::workspace(task["home"].as_str().unwrap_or_default());
    match task["task"].as_str().unwrap_or_default() {
        "drafts" => drafts::run(&workspace, from_value(task)?),
        "embed" => embed::run(&workspace, from_value(task)?),
        "engine" => engine::run(&workspace, from_value(task)?),
        "evidence" => evidence::run(&workspace, from_value(task)?),
        "export" => export::run(&workspace, from_value(task)?),
        "link" => link::run(&workspace, from_value(task)?),
        "load" => load::run(&workspace, from_value(task)?),
        "statics" => statics::run(&workspace, from_value(task)?),
        "stock-llama" => stock_llama::run(from_value(task)?),
        "summarize" => summarize::run(&workspace, from_value(task)?),
        other => bail!("there is no task named {other}"),
    }
}

/// What one round did.
struct Round {
    work: usize,
    /// The operations of its matrix products; 0 if they were not counted.
    flops: u64,
}

impl Round {
    /// Runs `work`, which returns the units that it did, and counts the products of the fused kernels.
    fn counted(work: impl FnOnce() -> Result<usize>) -> Result<Round> {
        let so_far = || cross::nn::matmul_flops() + rayon::broadcast(|_| cross::nn::matmul_flops()).iter().sum::<u64>();
        let before = so_far();
        Ok(Round { work: work()?, flops: so_far() - before })
    }
}

/// Prints the greeting, then does one round for each line of input.
fn serve(greeting: Value, mut round: impl FnMut() -> Result<Round>) -> Result<()> {
    println!("{greeting}");
    for line in io::stdin().lines() {
        line?;
        let Round { work, flops } = round()?;
        println!("{}", json!({"work": work, "flops": flops}));
    }
    Ok(())
}
