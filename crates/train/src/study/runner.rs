//! Running a grid's cells, each in a folder that its content names.

use std::{
    fs,
    path::{Path, PathBuf},
    str::FromStr,
    time::Instant,
};

use anyhow::{Result, anyhow};
use cross_common::{Draft, Progress, ensure_argument};
use cross_data::Dataset;
use cross_engine::{Destination, METRICS, Manifest, Workspace, files};

use super::{
    figures::{LISTING, Outcomes},
    grid::{Cell, Grid},
};
use crate::experiment::Experiment;

/// The subfolder of the runs.
const CELLS: &str = "cells";
/// An empty file by which a folder is known to be a study's.
const MARKER: &str = ".cross-grid";

/// A grid's cells, and the folder in which they are run.
pub struct Study<'a> {
    workspace: &'a Workspace,
    /// The cells, by dataset, row and seed.
    pub cells: Vec<Cell>,
    /// The folder that holds their runs.
    pub folder: PathBuf,
}

/// Part `I/N` of some cells or nodes, from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard(usize, usize);

impl Shard {
    /// All the cells.
    pub const WHOLE: Shard = Shard(1, 1);

    /// Whether the thing of this index is in it.
    pub fn holds(self, index: usize) -> bool {
        index % self.1 == self.0 - 1
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, &'static str> {
        let shard = text.split_once('/').and_then(|(own, all)| Some(Shard(own.parse().ok()?, all.parse().ok()?)));
        shard.filter(|&Shard(own, all)| (1..=all).contains(&own)).ok_or("a shard is I/N, with I from 1 to N")
    }
}

impl<'a> Study<'a> {
    /// Checks every cell's settings before any work, and takes the folder, which must be free or a study's.
    pub fn new(workspace: &'a Workspace, grid: &Grid, folder: PathBuf) -> Result<Study<'a>> {
        let cells = grid.cells(workspace)?;
        if !is_study(&folder) {
            let is_free =
                fs::read_dir(&folder).into_iter().flatten().flatten().all(|entry| Draft::is_draft(&entry.file_name()));
            // Another shard may have taken it since the first look.
            ensure_argument!(
                is_free || is_study(&folder),
                "{} holds files that are not a grid's: choose another `out`",
                folder.display()
            );
            files::write_text(&folder.join(MARKER), "")?;
        }
        Ok(Study { workspace, cells, folder })
    }

    /// Other data, settings or summaries give another folder, so a finished cell is never stale.
    fn folder_of(&self, experiment: &Experiment) -> Result<PathBuf> {
        // Paths are spelled differently from one working directory to the next.
        let mut manifest = Manifest { reference: String::new(), ..experiment.manifest()? };
        let recipes = manifest.recipe.iter_mut().chain(&mut manifest.questions);
        recipes.filter_map(|recipe| recipe.writer.prompt_mut()).for_each(|prompt| prompt.name.clear());
        let hash = blake3::hash(&serde_json::to_vec(&(manifest, &experiment.config))?).to_hex();
        Ok(PathBuf::from(CELLS).join(format!("{}-{}", experiment.config.model.name, &hash[..12])))
    }

    /// Gives `work` each of the shard's cells that is not finished, and gathers the results. A failure is noted and passed.
    fn visit(
        &self,
        Shard(own, shards): Shard,
        progress: &dyn Progress,
        work: impl Fn(&Cell, &Experiment, PathBuf) -> Result<()>,
    ) -> Result<Outcomes> {
        let (cells, mut outcomes) =
            (Vec::from_iter(self.cells.iter().skip(own - 1).step_by(shards)), Outcomes::default());
        for cells in cells.chunk_by(|a, b| a.dataset == b.dataset) {
            let dataset = self.workspace.dataset(Some(&cells[0].dataset));
            dataset.iter().flat_map(|dataset| &dataset.notes).for_each(|note| progress.note(note));
            for cell in cells {
                let finish = |dataset: &Dataset| {
                    let experiment = Experiment::new(self.workspace, dataset, cell.config.clone())?;
                    let run = self.folder_of(&experiment)?;
                    let metrics = self.folder.join(&run).join(METRICS);
                    if !metrics.exists() {
                        work(cell, &experiment, self.folder.join(&run))?;
                    }
                    metrics.exists().then(|| Ok((run, files::read_json(&metrics)?))).transpose()
                };
                match dataset.as_ref().map_err(|error| anyhow!("{error:#}")).and_then(finish) {
                    Ok(Some((run, results))) => {
                        let seconds = files::read_json(&time_of(&self.folder.join(&run))).ok();
                        outcomes.add(cell, run, &results, seconds)?
                    }
                    Ok(None) => outcomes.pending += 1,
                    Err(error) => {
                        outcomes.failures.push(format!("{}: {error:#}", describe(cell)));
                        progress.note(&format!("Failed: {}: {error:#}", describe(cell)));
                    }
                }
            }
        }
        Ok(outcomes)
    }

    /// Trains the shard's cells that are not finished, and resumes any that was interrupted.
    pub fn run(&self, shard: Shard, progress: &dyn Progress) -> Result<Outcomes> {
        self.visit(shard, progress, |cell, experiment, folder| {
            progress.note(&format!("Cell: {}", describe(cell)));
            let (started, is_resumed) = (Instant::now(), folder.exists());
            experiment.run(&Destination::Folder(folder.clone()), progress)?;
            let seconds = started.elapsed().as_secs_f64() * rayon::current_num_threads() as f64;
            if is_resumed { Ok(()) } else { files::write_json(&time_of(&folder), &seconds) }
        })
    }

    /// Fills the cache with the summaries and text vectors that the unfinished cells will read.
    pub fn prepare(&self, progress: &dyn Progress) -> Result<Outcomes> {
        self.visit(Shard::WHOLE, progress, |_, experiment, _| experiment.fill_cache(progress))
    }

    /// The results so far.
    pub fn gather(&self, progress: &dyn Progress) -> Result<Outcomes> {
        self.visit(Shard::WHOLE, progress, |_, _, _| Ok(()))
    }

    /// Writes the list of runs by which a report finds them.
    pub fn list(&self, outcomes: &Outcomes) -> Result<()> {
        files::write_json(&self.folder.join(LISTING), &outcomes.runs)
    }
}

/// The file that says how long the run in a study's `cells` took.
fn time_of(run: &Path) -> PathBuf {
    run.with_file_name("..").join("times").join(run.file_name().unwrap_or_default()).with_added_extension("json")
}

/// Whether the folder has our mark, or a finished cell.
fn is_study(folder: &Path) -> bool {
    let mut cells = fs::read_dir(folder.join(CELLS)).into_iter().flatten().flatten();
    folder.join(MARKER).exists() || cells.any(|cell| Manifest::read_finished(&cell.path()).is_ok())
}

fn describe(cell: &Cell) -> String {
    format!("{} on {}, seed {}", cell.row, cell.dataset, cell.config.train.seed)
}
