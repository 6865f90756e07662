//! Finds datasets by name or path.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cross_common::{invalid_argument, nearest, quote};
use serde::Serialize;

use crate::{
    Dataset,
    catalogue::{self, Collection},
    generated::BUILT_IN,
    import,
    layouts::{Layout, dtgb},
    snapshot,
    store::{self, Stored},
};

/// The extensions of the files that count as datasets in the data folder.
const EXTENSIONS: [&str; 9] = ["zip", "csv", "tsv", "jsonl", "ndjson", "parquet", "xlsx", "gz", store::EXTENSION];

/// The datasets that a workspace can reach.
#[derive(Clone, Debug)]
pub struct Library {
    home: PathBuf,
    data_dir: Option<PathBuf>,
}

/// A line of [`Library::list`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Entry {
    pub name: String,
    pub origin: Origin,
    pub path: Option<PathBuf>,
    /// The counts, where they are known without reading the data.
    pub nodes: Option<usize>,
    pub events: Option<usize>,
}

/// Where a dataset is, in the order in which names are looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    DataDir,
    Workspace,
    Generated,
    /// Published, and not installed.
    Catalogue,
}

impl Library {
    /// `home` is the workspace, which holds imported data and snapshots. Nothing is ever written to `data_dir`.
    pub fn new(home: &Path, data_dir: Option<&Path>) -> Library {
        Library { home: home.to_owned(), data_dir: data_dir.map(Path::to_owned) }
    }

    /// Opens a path, or else a name in any letter case, looked up in the order of [`Origin`]. A table is read with the
    /// columns that an import finds unaided.
    pub fn open(&self, name_or_path: &str) -> Result<Dataset> {
        let path = Path::new(name_or_path);
        if path.is_file() || path.is_dir() && Layout::find(path)?.is_some() {
            return self.open_path(path);
        }
        let entry = self.find(name_or_path)?;
        if let Some(path) = &entry.path {
            return Ok(Dataset { name: entry.name, ..self.open_path(path)? });
        }
        match BUILT_IN.iter().find(|(name, _)| *name == entry.name) {
            Some((name, generate)) => {
                Ok(Dataset { name: entry.name, reference: format!("generated/{name}"), ..generate() })
            }
            None => {
                Err(anyhow::anyhow!(catalogue::find(&entry.name).context("not in the catalogue")?.how_to_install()))
            }
        }
    }

    /// Every dataset that a name reaches. One that is hidden by an earlier one of the same name is left out.
    pub fn list(&self) -> Result<Vec<Entry>> {
        let mut seen = std::collections::HashSet::new();
        Ok(self.entries()?.into_iter().filter(|entry| seen.insert(entry.name.to_lowercase())).collect())
    }

    pub(crate) fn find(&self, wanted: &str) -> Result<Entry> {
        let mut entries = self.entries()?;
        let names: Vec<String> = entries.iter().map(|entry| entry.name.clone()).collect();
        let folded = catalogue::find(wanted).map_or(wanted.to_owned(), |set| set.local_name()).to_lowercase();
        let name = match folded.split_once('/') {
            Some(("generated", name)) => {
                entries.retain(|entry| entry.origin == Origin::Generated);
                name
            }
            _ => &folded,
        };
        if let Some(entry) = entries.into_iter().find(|entry| entry.name.to_lowercase() == name) {
            return Ok(entry);
        }
        let path = Path::new(wanted);
        let in_collection =
            ["dtgb/", "dyglib/", "tgb/", "tgb-seq/", "teg-db/"].iter().find_map(|start| folded.strip_prefix(start));
        Err(if path.is_dir() {
            invalid_argument!(
                "the folder {wanted} has no {}, nor any other benchmark's table; for a table, name the file",
                dtgb::EDGES
            )
        } else if path.extension().is_some() || path.components().count() > 1 && in_collection.is_none() {
            invalid_argument!("there is no file or dataset {wanted:?}")
        } else {
            let nearest = nearest(in_collection.unwrap_or(name), names.iter().map(String::as_str)).unwrap_or_default();
            invalid_argument!(
                "there is no dataset {}; the nearest is {}, and `cross data list` shows all",
                quote(wanted),
                quote(nearest)
            )
        })
    }

    pub(crate) fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        if let Some(folder) = &self.data_dir {
            let context = || format!("cannot read the data folder {} (--data-dir, CROSS_DATA_DIR)", folder.display());
            entries.extend(datasets_in(folder, Origin::DataDir).with_context(context)?);
            // Where DTGB's own instructions unpack its downloads.
            entries.extend(datasets_in(&folder.join("DyLink_Datasets"), Origin::DataDir).unwrap_or_default());
        }
        let imported = self.imported_folder();
        if imported.exists() {
            let context = || format!("cannot read {}", imported.display());
            entries.extend(datasets_in(&imported, Origin::Workspace).with_context(context)?);
        }
        let entry =
            |name: &str, origin, nodes, events| Entry { name: name.to_owned(), origin, path: None, nodes, events };
        entries.extend(BUILT_IN.iter().map(|(name, generate)| {
            let graph = generate().graph;
            entry(name, Origin::Generated, Some(graph.nodes().len()), Some(graph.events().len()))
        }));
        entries.extend(
            catalogue::PUBLISHED
                .iter()
                .map(|set| entry(&set.local_name(), Origin::Catalogue, set.counts.unzip().0, set.counts.unzip().1)),
        );
        Ok(entries)
    }

    pub(crate) fn imported_folder(&self) -> PathBuf {
        self.home.join("data")
    }

    fn open_path(&self, path: &Path) -> Result<Dataset> {
        let layout = Layout::find(path)?;
        let path = layout.as_ref().map_or(path, |layout| &layout.path);
        let absolute = fs::canonicalize(path).with_context(|| format!("cannot read {}", path.display()))?;
        let snapshots = self.home.join("snapshots");
        let dataset = match Layout::find(&absolute)? {
            Some(layout) => snapshot::read_or_parse(&snapshots, &layout.files(), || layout.read())?,
            None if is_stored(&absolute) => Stored::open(&absolute)?.read()?,
            None => snapshot::read_or_parse(&snapshots, std::slice::from_ref(&absolute), || import::unaided(path))?,
        };
        Ok(named(dataset, &absolute))
    }
}

/// Gives a dataset the name of its file, and what the catalogue knows about that name.
pub(crate) fn named(mut dataset: Dataset, absolute: &Path) -> Dataset {
    dataset.name = name_of(absolute);
    dataset.reference = absolute.display().to_string();
    dataset.domain = dataset.domain.or_else(|| catalogue::domain(&dataset.name));
    // The other collections' names are common words, which a user's own table may well have.
    let is_meant = |set: &&catalogue::Published| set.collection == Collection::Dtgb || dataset.mapping.is_none();
    if let Some(published) = catalogue::find(&dataset.name).filter(is_meant) {
        dataset.notes.extend(published.difference(&dataset.graph));
        if dataset.mapping.is_none() {
            dataset.graph = dataset.graph.with_clock(published.clock());
        }
    }
    dataset
}

fn is_stored(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == store::EXTENSION)
}

fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if path.is_dir() {
        return name.into_owned();
    }
    Path::new(name.strip_suffix(".gz").unwrap_or(&name)).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn datasets_in(folder: &Path, origin: Origin) -> std::io::Result<Vec<Entry>> {
    let is_dataset = |path: &PathBuf| match path.is_dir() {
        true => Layout::find(path).is_ok_and(|layout| layout.is_some()),
        false => path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known))),
    };
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(is_dataset).collect();
    paths.sort();
    let entry = |path: PathBuf| {
        let header = is_stored(&path).then(|| Stored::open(&path).ok()).flatten().map(|stored| stored.header);
        let (nodes, events) = header.map(|header| (header.nodes, header.events)).unzip();
        Entry { name: name_of(&path), origin, path: Some(path), nodes, events }
    };
    Ok(paths.into_iter().map(entry).filter(|entry| !entry.name.starts_with('.')).collect())
}
