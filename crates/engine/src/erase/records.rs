//! All that a workspace has recorded about where its rows and runs came from.

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result};
use cross_common::Progress;
use cross_data::Dataset;
use cross_text::{Cache, CachedSet, Recipe, RowOrigin, mark};

use super::{earlier::trace_earlier_rows, runs::StoredRun};
use crate::{run::Lineage, workspace::Workspace};

/// A row of the cache's summary sets, with the origin of its dataset.
pub(super) struct StoredSet {
    pub dataset: String,
    pub row: CachedSet,
    pub recipe: Recipe,
}

/// The records of a workspace.
pub(super) struct Records<'a> {
    /// `None` if the workspace has no cache yet.
    pub cache: Option<&'a Cache>,
    pub origins: Vec<RowOrigin>,
    pub sets: Vec<StoredSet>,
    pub runs: Vec<StoredRun>,
    /// The origin of each dataset that any of those is of.
    datasets: BTreeSet<String>,
}

/// Whether the dataset of this origin was imported, and is no file, folder or generated graph.
pub(super) fn is_imported(origin: &str) -> bool {
    Path::new(origin).components().count() == 1
}

impl<'a> Records<'a> {
    /// Reads them, once the rows of earlier releases have been traced.
    pub fn read(workspace: &'a Workspace, progress: &dyn Progress) -> Result<Records<'a>> {
        trace_earlier_rows(workspace, progress)?;
        Records::as_they_are(workspace)
    }

    pub fn as_they_are(workspace: &'a Workspace) -> Result<Records<'a>> {
        let cache = workspace.existing_cache()?;
        let stored = |row: CachedSet| {
            let recipe = serde_json::from_str(&row.recipe);
            let recipe = recipe.with_context(|| format!("cannot read the summaries of {}", row.dataset))?;
            Ok(StoredSet { dataset: workspace.library().stored_origin(&row.reference)?, row, recipe })
        };
        let sets =
            cache.map_or(Ok(Vec::new()), Cache::all_sets)?.into_iter().map(stored).collect::<Result<Vec<_>>>()?;
        let runs = StoredRun::all_of(workspace)?;
        let mut datasets = BTreeSet::from_iter(cache.map_or(Ok(Vec::new()), Cache::all_datasets)?);
        datasets.extend(sets.iter().map(|set| set.dataset.clone()));
        datasets.extend(runs.iter().filter_map(|run| run.dataset.clone()));
        Ok(Records { cache, origins: cache.map_or(Ok(Vec::new()), Cache::all_origins)?, sets, runs, datasets })
    }

    /// The origin of each dataset that anything was made from.
    pub fn datasets(&self) -> impl Iterator<Item = &str> {
        self.datasets.iter().map(String::as_str)
    }

    pub fn sets_of(&self, datasets: &[String]) -> impl Iterator<Item = &StoredSet> {
        self.sets.iter().filter(|set| datasets.contains(&set.dataset))
    }

    pub fn runs_of(&self, datasets: &[String]) -> impl Iterator<Item = &StoredRun> {
        self.runs.iter().filter(|run| run.dataset.as_ref().is_some_and(|own| datasets.contains(own)))
    }

    /// The distinct recipes of these datasets' sets and runs, without the controls, which only rearrange the replies.
    pub fn recipes_of(&self, datasets: &[String]) -> Vec<Recipe> {
        let of_runs = self.runs_of(datasets).filter_map(|run| run.manifest.as_ref()?.recipe.as_ref());
        let mut recipes = Vec::new();
        for mut recipe in self.sets_of(datasets).map(|set| &set.recipe).chain(of_runs).cloned() {
            recipe.control = None;
            if !recipes.contains(&recipe) {
                recipes.push(recipe);
            }
        }
        recipes
    }

    /// Whether a reply or a run of these datasets is known to hold the node of this name.
    pub fn know(&self, datasets: &[String], name: &str) -> bool {
        let (node, marks) = (mark(name), Vec::from_iter(datasets.iter().map(|origin| mark(origin))));
        let id = cross_data::readable_id(name).map(mark);
        let shows = |origin: &RowOrigin| match origin.is_vector {
            true => origin.marks.first() == id.as_ref(),
            false => origin.marks.contains(&node),
        };
        self.origins.iter().any(|origin| marks.contains(&origin.dataset) && shows(origin))
            || self.sets_of(datasets).any(|set| set.row.names(name))
            || self.runs_of(datasets).any(|run| run.lists(name))
    }

    /// The origins of the files that hold the same events as `dataset` and were used without an import. Nothing can be
    /// forgotten in those, so what was made from them counts as the dataset's.
    pub fn files_like(&self, dataset: &Dataset) -> Vec<String> {
        let is_alike = |origin: &String| {
            let origin = std::slice::from_ref(origin);
            self.sets_of(origin).any(|set| set.row.is_of(&dataset.graph))
                || self.runs_of(origin).any(|run| run.lineage(dataset).is_some_and(|found| found != Lineage::Unrelated))
        };
        self.datasets().filter(|origin| !is_imported(origin)).map(str::to_owned).filter(is_alike).collect()
    }
}
