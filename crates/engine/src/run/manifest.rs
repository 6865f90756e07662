//! What a run was made from.

use std::{ops::Range, path::Path};

use anyhow::{Context, Result, ensure};
use cross_common::ensure_argument;
use cross_data::{Dataset, Split, format_time};
use cross_text::Recipe;
use serde::{Deserialize, Serialize};

use super::folder::{MANIFEST, METRICS, WEIGHTS, damaged, run_files, verify_checksums};
use crate::files;

/// Rises whenever an older release could not read a run, or would score it differently. Runs have checksums from 2 on, and list
/// their feature groups from 3 on.
const FORMAT: u32 = 3;

/// A run's `run.json`: its data, its split and its summaries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the folder's format.
    pub format: u32,
    /// The dataset's name.
    pub dataset: String,
    /// What opens the dataset again.
    pub reference: String,
    /// The dataset's fingerprint at the time.
    pub fingerprint: String,
    /// The periods that the run was trained and validated on.
    #[serde(rename = "periods")]
    pub split: Split,
    /// How its summaries are made; `None` for a model that reads none.
    pub recipe: Option<Recipe>,
    /// For a language model that is asked about pairs: how.
    pub questions: Option<Recipe>,
    /// For a run that was fitted on all its data: how. Its validation period is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refit: Option<Refit>,
}

/// What a refit takes over from the validation of the run that it repeats.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refit {
    /// The epochs of each stage of training.
    pub stage_epochs: Vec<usize>,
}

impl Manifest {
    /// The manifest of a new run.
    pub fn new(dataset: &Dataset, split: Split, recipe: Option<Recipe>, questions: Option<Recipe>) -> Manifest {
        Manifest {
            format: FORMAT,
            dataset: dataset.name.clone(),
            reference: dataset.reference.clone(),
            fingerprint: dataset.fingerprint(),
            split,
            recipe,
            questions,
            refit: None,
        }
    }

    /// Whether the folder holds a run, even one that is unfinished or damaged.
    pub fn is_in(folder: &Path) -> bool {
        [MANIFEST, WEIGHTS].iter().any(|name| run_files(folder).join(name).is_file())
    }

    /// Reads the manifest of the run in `folder`, which must be finished and whole.
    pub fn read_finished(folder: &Path) -> Result<Manifest> {
        let files = run_files(folder);
        let manifest = Manifest::read(&files)?;
        ensure!(
            files.join(METRICS).exists(),
            "{} is unfinished: the command that began it resumes it",
            folder.display()
        );
        verify_checksums(&files, manifest.format).with_context(|| damaged(folder))?;
        Ok(manifest)
    }

    pub(crate) fn read(folder: &Path) -> Result<Manifest> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        cross_data::ensure_no_address(folder)?;
        let path = folder.join(MANIFEST);
        ensure!(
            path.is_file(),
            "{} is not a run: it has no {MANIFEST}. `cross train` prints the folder of each run",
            folder.display()
        );
        let Versioned { format } = files::read_json(&path).with_context(|| damaged(folder))?;
        ensure!(
            format <= FORMAT,
            "a newer release of cross made {} (run format {format}): upgrade to open it",
            folder.display()
        );
        files::read_json(&path).with_context(|| damaged(folder))
    }

    /// The indices of the events that came after all that the run was trained or validated on. It is an error if there
    /// are none.
    pub fn unseen_events(&self, dataset: &Dataset) -> Result<Range<usize>> {
        let events = self.split.test(&dataset.graph);
        ensure_argument!(
            !events.is_empty() || self.refit.is_none(),
            "this run is a refit, and saw every event of {} up to {}, so none can test it. Test the run that it was made \
             from, or append later events",
            dataset.name,
            format_time(self.split.training_end, dataset.graph.clock())
        );
        ensure!(!events.is_empty(), "{} has no event after the run's validation period", dataset.name);
        Ok(events)
    }

    /// Whether the summaries' schedule read the future, so that every score is too good.
    pub fn reads_future(&self) -> bool {
        self.recipe.as_ref().is_some_and(|recipe| recipe.schedule.reads_future())
    }
}
