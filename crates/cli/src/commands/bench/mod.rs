//! `cross bench`

mod slurm;
mod tables;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cross_engine::Workspace;
use cross_train::{Grid, Outcomes, Shard, Study};

use crate::{app::App, summary_args};

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file, or a built-in grid such as published, cross-main, cross-ablation, cross-noise, tgb-seq, teg-db-links or tail-gnn
    grid: String,
    /// In place of the grid's datasets; may be repeated
    #[arg(long)]
    dataset: Vec<String>,
    /// In place of the grid's seeds; may be repeated
    #[arg(long, value_name = "N")]
    seed: Vec<u32>,
    /// The folder for the runs and tables [default: grids/NAME in the workspace]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Train nothing, and write the tables of the cells that are finished
    #[arg(long, group = "mode")]
    tables: bool,
    /// Train nothing, and make the summaries and text vectors that the cells need
    #[arg(long, group = "mode")]
    prepare: bool,
    /// Train one of N parts of the cells, on a private copy of the cache
    #[arg(long, group = "mode", value_name = "I/N")]
    shard: Option<Shard>,
    /// Prepare, and write a batch script for a Slurm job array of N shards; --device is then the job's
    #[arg(long, group = "mode", value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub(super) slurm: Option<u16>,
}

pub fn run(args: Args, app: &App) -> Result<()> {
    let mut grid = Grid::open(&app.workspace, &args.grid)?;
    let absent = grid.narrow(&app.workspace, &args.dataset, &args.seed, &app.sets)?;
    if !absent.is_empty() {
        app.note(format!("Left out, as the data is not installed (see `cross data list`): {}.", absent.join("; ")));
    }
    let name = Path::new(&args.grid).file_stem().unwrap_or_default();
    let folder = args.out.unwrap_or_else(|| app.workspace.home.join("grids").join(name));
    let snapshot = folder.join("cache.sqlite");
    let private = args.shard.map(|_| app.workspace.with_private_cache(&snapshot)).transpose()?;
    let study = Study::new(private.as_ref().unwrap_or(&app.workspace), &grid, folder)?;
    app.note(format!("Grid: {} cells in {}", study.cells.len(), study.folder.display()));

    let prepares = args.prepare || args.slurm.is_some();
    let outcomes = match args.shard {
        Some(shard) => study.run(shard, &app.progress)?,
        None if prepares => study.prepare(&app.progress)?,
        None if args.tables => study.gather(&app.progress)?,
        None => study.run(Shard::WHOLE, &app.progress)?,
    };
    if prepares {
        app.workspace.copy_cache_to(&study.folder)?;
    }
    if let Some(usage) = private.as_ref().and_then(Workspace::billed) {
        app.note(summary_args::bill(&usage));
    }
    let Outcomes { runs, pending, failures, .. } = &outcomes;
    app.note(format!("{} finished, {pending} to do, {} failed.", runs.len(), failures.len()));
    let has_tables = args.shard.is_none() && !prepares;
    if has_tables {
        study.list(&outcomes)?;
        tables::save(&grid, &study, &outcomes)?;
        app.note(format!("Wrote table.md, table.csv and table.tex in {}", study.folder.display()));
    }
    if let Some(shards) = args.slurm.filter(|_| failures.is_empty()) {
        slurm::write_script(&grid, &study, shards.into(), app)?;
    }
    if app.json {
        app.print_json(&outcomes)?;
    } else if has_tables {
        app.print(tables::rendered(&grid, &study, &outcomes, ToString::to_string))?;
    }
    ensure!(
        failures.is_empty(),
        "{} cells failed, and the same command tries them again. The first: {}",
        failures.len(),
        failures[0]
    );
    Ok(())
}
