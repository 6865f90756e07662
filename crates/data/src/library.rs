//! Finds datasets by name or path, and keeps those that are imported.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use cross_common::{ensure_argument, invalid_argument, nearest, not_found, quote};
use serde::Serialize;

use crate::{
    catalogue::{self, Collection},
    database,
    dataset::Dataset,
    departed,
    generated::BUILT_IN,
    import::{self, Import},
    layouts::{Layout, dtgb},
    snapshot,
    store::{self, Start, Stored, Turn, is_stored},
    table::source,
};

const MAX_NAME_BYTES: usize = 100;
/// A subfolder of the data folder, whose datasets have names too.
const PUBLISHED: &str = "published";

/// The extensions of the files that count as datasets in the data folder.
const EXTENSIONS: [&str; 10] =
    ["zip", "csv", "tsv", "jsonl", "ndjson", "parquet", "xlsx", "mbox", "gz", store::EXTENSION];

/// The datasets that a workspace can reach.
#[derive(Clone, Debug)]
pub struct Library {
    pub(crate) home: PathBuf,
    data_dir: Option<PathBuf>,
}

/// A line of [`Library::list`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Entry {
    /// The name that opens it.
    pub name: String,
    /// Where it is.
    pub origin: Origin,
    /// Its file or folder, if it has one.
    pub path: Option<PathBuf>,
    /// The number of its nodes, where that is known without reading the data.
    pub nodes: Option<usize>,
    /// The number of its events, likewise.
    pub events: Option<usize>,
}

/// Where a dataset is, in the order in which names are looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// In the data folder.
    DataDir,
    /// Imported or fetched into the workspace.
    Workspace,
    /// Built in.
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
        if let Some(within) = self.published_copy(path) {
            return self.open_path(&within);
        }
        // A dataset is often named after the folder that it was imported from, and then the name means the dataset.
        let entry = match self.find(name_or_path) {
            Err(_) if path.is_dir() && is_table_folder(path) => return self.open_path(path),
            found => found?,
        };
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

    /// The folder that `published/NAME` means, which another dataset of that name may hide.
    fn published_copy(&self, path: &Path) -> Option<PathBuf> {
        let is_meant = path.starts_with(PUBLISHED) && path.components().count() == 2;
        Some(self.data_dir.as_ref()?.join(path)).filter(|own| is_meant && own.is_dir())
    }

    /// Whether a name or a path means a dataset that is here. Nothing is read.
    pub fn is_installed(&self, name_or_path: &str) -> bool {
        let path = Path::new(name_or_path);
        let is_named = self.find(name_or_path).is_ok_and(|entry| entry.origin != Origin::Catalogue);
        is_named || path.exists() || self.published_copy(path).is_some()
    }

    /// Every dataset that a name reaches. One that is hidden by an earlier one of the same name is left out.
    pub fn list(&self) -> Result<Vec<Entry>> {
        let mut seen = HashSet::new();
        let entries = self.entries(None)?.into_iter().filter(|entry| seen.insert(entry.name.to_lowercase()));
        Ok(entries.map(counted).collect())
    }

    /// Stores a dataset in the workspace, where it no longer needs its files. Other data under that name is kept
    /// unless `replace`.
    pub fn import(&self, name: &str, import: &Import, replace: bool) -> Result<Dataset> {
        self.keep(self.stage(name, import)?, replace)
    }

    /// The first half of [`Library::import`], which stores nothing: the dataset with the name and the reference that it
    /// will have.
    pub fn stage(&self, name: &str, import: &Import) -> Result<Dataset> {
        let allowed = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
        ensure_argument!(
            name.starts_with(char::is_alphanumeric) && name.chars().all(allowed) && name.len() <= MAX_NAME_BYTES,
            "{} cannot be a name: use up to {MAX_NAME_BYTES} letters, digits, - and _",
            quote(name)
        );
        let path = self.stored_path(name)?.unwrap_or_else(|| self.new_path(name));
        let mut dataset = import.read()?;
        self.forgotten(name)?.leave_out_of_import(&mut dataset)?;
        let folder = self.imported_folder();
        let real = fs::create_dir_all(&folder).and_then(|()| fs::canonicalize(&folder));
        let real = real.with_context(|| format!("cannot write {}", folder.display()))?;
        Ok(named(dataset, &real.join(path.file_name().unwrap_or_default())))
    }

    /// The second half, which stores a [staged](Library::stage) dataset.
    pub fn keep(&self, mut dataset: Dataset, replace: bool) -> Result<Dataset> {
        let name = &dataset.name.clone();
        let turn = self.lock(name)?;
        // An id may have been forgotten since the first half.
        self.forgotten(name)?.leave_out_of_import(&mut dataset)?;
        let existing = self.stored_path(name)?;
        if let Some(path) = existing.as_ref().filter(|_| !replace) {
            ensure_argument!(
                Stored::open(path)?.read()?.fingerprint() == dataset.fingerprint(),
                "{name} already holds other data: add to it with `cross data append`, or pass `replace`"
            );
        }
        // A damaged file has to be replaceable too.
        if let Some(path) = existing.as_ref().filter(|_| replace)
            && let Ok(old) = Stored::open(path).and_then(|stored| stored.read())
        {
            departed::note(path, &old.graph, &dataset.graph)?;
        }
        save(&existing.unwrap_or_else(|| self.new_path(name)), dataset, &turn)
    }

    pub(crate) fn new_path(&self, name: &str) -> PathBuf {
        self.imported_folder().join(format!("{name}.{}", store::EXTENSION))
    }

    /// Stores a dataset under a name made from its contents, such as `table-1f3a9c02`, so that the same rows get the same
    /// name again. If that has since gained rows, or reads its appends from other columns, it stays, and the name
    /// gains a number.
    pub fn import_unnamed(&self, import: &Import) -> Result<Dataset> {
        let mut dataset = import.read()?;
        let stem = format!("table-{}", &dataset.fingerprint()[..8]);
        let mut name = stem.clone();
        let mut number = 1;
        loop {
            let turn = self.lock(&name)?;
            self.forgotten(&name)?.leave_out_of_import(&mut dataset)?;
            let is_same =
                |stored: Dataset| stored.fingerprint() == dataset.fingerprint() && stored.mapping == dataset.mapping;
            match self.stored_path(&name)? {
                None => return save(&self.new_path(&name), dataset, &turn),
                Some(path) if is_same(Stored::open(&path)?.read()?) => return save(&path, dataset, &turn),
                Some(_) => number += 1,
            }
            name = format!("{stem}-{number}");
        }
    }

    /// The file of the imported dataset that a name or a path means. Anything else is never written to.
    pub fn appendable(&self, name: &str) -> Result<PathBuf> {
        let real = |path: &Path| fs::canonicalize(path).ok();
        let is_imported = |path: &Path| {
            is_stored(path) && real(path).is_some_and(|file| file.parent() == real(&self.imported_folder()).as_deref())
        };
        let given = Path::new(name);
        if is_imported(given) {
            return Ok(given.to_owned());
        }
        let path = match self.find(name) {
            Ok(entry) if !given.is_file() => entry.path,
            Err(error) if !given.exists() => return Err(error),
            _ => Some(given.to_owned()),
        };
        match path {
            Some(path) if is_stored(&path) && path.starts_with(self.imported_folder()) || is_imported(&path) => {
                Ok(path)
            }
            _ => bail!(invalid_argument!(
                "{name} was not imported into this workspace, so it is never changed: \
                 make a dataset with `cross data import {} --name NAME`, and use that",
                path.map_or("FILE".to_owned(), |path| path.display().to_string())
            )),
        }
    }

    /// The imported dataset of this name, if any. A name that the data folder would hide is refused.
    fn stored_path(&self, name: &str) -> Result<Option<PathBuf>> {
        let entry = self.entries(Some(&name.to_lowercase()))?.into_iter().next();
        match entry.and_then(|entry| Some((entry.origin, entry.path?))) {
            Some((Origin::DataDir, path)) => Err(invalid_argument!(
                "{name} already means {} in the data folder: choose another name",
                path.display()
            )),
            found => Ok(found.map(|(_, path)| path)),
        }
    }

    /// Makes writers take turns, so that two appends both count.
    pub(crate) fn lock(&self, name: &str) -> Result<Turn> {
        Turn::take(&self.imported_folder(), name)
    }

    /// The dataset of a name, without its counts.
    pub(crate) fn find(&self, wanted: &str) -> Result<Entry> {
        database::ensure_no_address(Path::new(wanted))?;
        let folded = catalogue::find(wanted).map_or(wanted.to_owned(), |set| set.local_name()).to_lowercase();
        let built_in = folded.strip_prefix("generated/");
        let name = built_in.unwrap_or(&folded);
        let is_meant = |entry: &Entry| built_in.is_none() || entry.origin == Origin::Generated;
        if let Some(entry) = self.entries(Some(name))?.into_iter().find(is_meant) {
            return Ok(entry);
        }
        let names: Vec<String> = self.entries(None)?.into_iter().map(|entry| entry.name).collect();
        let path = Path::new(wanted);
        let in_collection = ["dtgb/", "dyglib/", "tgb/", "tgb-seq/", "teg-db/", "tkg/", "amazon/"]
            .iter()
            .find_map(|start| folded.strip_prefix(start));
        Err(if path.is_dir() {
            invalid_argument!(
                "the folder {wanted} has no {}, nor any other benchmark's table; for a table, name the file",
                dtgb::EDGES
            )
        } else if path.extension().is_some() || path.components().count() > 1 && in_collection.is_none() {
            not_found!("there is no file or dataset {wanted:?}")
        } else {
            let nearest = nearest(in_collection.unwrap_or(name), names.iter().map(String::as_str)).unwrap_or_default();
            not_found!(
                "there is no dataset {}; the nearest is {}, and `cross data list` shows all",
                quote(wanted),
                quote(nearest)
            )
        })
    }

    /// The datasets in the order of [`Origin`]: all, or those whose name in lower case is `wanted`. None is read.
    fn entries(&self, wanted: Option<&str>) -> Result<Vec<Entry>> {
        let is_wanted = |name: &str| wanted.is_none_or(|wanted| name.to_lowercase() == wanted);
        let datasets_in = |folder: &Path, origin| datasets_in(folder, origin, is_wanted);
        let mut entries = Vec::new();
        if let Some(folder) = &self.data_dir {
            let context = || format!("cannot read the data folder {} (`data_dir`, CROSS_DATA_DIR)", folder.display());
            entries.extend(datasets_in(folder, Origin::DataDir).with_context(context)?);
            // Where DTGB's own instructions unpack its downloads.
            entries.extend(datasets_in(&folder.join("DyLink_Datasets"), Origin::DataDir).unwrap_or_default());
            entries.extend(datasets_in(&folder.join(PUBLISHED), Origin::DataDir).unwrap_or_default());
        }
        let imported = self.imported_folder();
        if imported.exists() {
            let context = || format!("cannot read {}", imported.display());
            entries.extend(datasets_in(&imported, Origin::Workspace).with_context(context)?);
        }
        let entry =
            |name: &str, origin, nodes, events| Entry { name: name.to_owned(), origin, path: None, nodes, events };
        entries.extend(BUILT_IN.iter().map(|(name, _)| entry(name, Origin::Generated, None, None)));
        entries.extend(
            catalogue::PUBLISHED
                .iter()
                .map(|set| entry(&set.local_name(), Origin::Catalogue, set.counts.unzip().0, set.counts.unzip().1)),
        );
        entries.retain(|entry| is_wanted(&entry.name));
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
            None => {
                let files = if absolute.is_dir() { source::files_in(&absolute)? } else { vec![absolute.clone()] };
                snapshot::read_or_parse(&snapshots, &files, || import::unaided(path))?
            }
        };
        Ok(named(dataset, &absolute))
    }
}

/// Stores a dataset. Its notes are about this reading of its files, and are not kept.
pub(crate) fn save(path: &Path, mut dataset: Dataset, turn: &Turn) -> Result<Dataset> {
    let notes = std::mem::take(&mut dataset.notes);
    // Other data must never be synced with the database of the data before it.
    fs::remove_file(database::path_beside(path)).ok();
    store::write(path, &dataset, Start::Import)?;
    dataset.upstream.take().map_or(Ok(()), |upstream| upstream.write(path))?;
    turn.vouch_for(path);
    Ok(named(Dataset { notes, revision: Stored::open(path)?.revision(), ..dataset }, &fs::canonicalize(path)?))
}

/// An entry with the counts of a stored or a built-in dataset.
fn counted(entry: Entry) -> Entry {
    let counts = match (&entry.path, BUILT_IN.iter().find(|(name, _)| *name == entry.name)) {
        (Some(path), _) => {
            is_stored(path).then(|| Stored::open(path).and_then(|stored| stored.counts()).ok()).flatten()
        }
        (None, Some((_, generate))) => Some(generate().graph).map(|graph| (graph.nodes().len(), graph.events().len())),
        (None, None) => return entry,
    };
    let (nodes, events) = counts.unzip();
    Entry { nodes, events, ..entry }
}

/// Whether a folder is one table in parts, as Spark or pandas writes it.
fn is_table_folder(folder: &Path) -> bool {
    source::files_in(folder).is_ok_and(|files| source::is_one_table(folder, &files))
}

/// Gives a dataset the name of its file, and what the catalogue knows about that name.
fn named(mut dataset: Dataset, absolute: &Path) -> Dataset {
    dataset.name = name_of(absolute);
    dataset.reference = absolute.display().to_string();
    dataset.domain = dataset.domain.or_else(|| catalogue::domain(&dataset.name));
    // The other collections' names are common words, which a user's own table may well have.
    let is_meant = |set: &&catalogue::Published| match set.collection {
        Collection::Dtgb => true,
        Collection::Tkg if dataset.split.is_some() => true,
        Collection::Amazon if absolute.is_dir() && dataset.two_kinds => true,
        _ => dataset.mapping.is_none(),
    };
    if let Some(published) = catalogue::find(&dataset.name).filter(is_meant) {
        dataset.notes.extend(published.difference(&dataset.graph));
        if let Some(clock) = published.clock().filter(|_| dataset.mapping.is_none()) {
            dataset.graph = dataset.graph.with_clock(clock);
        }
    }
    dataset.notes.extend(dataset.stray_notes());
    // A staged dataset is named a second time when it is kept.
    let mut seen = HashSet::new();
    dataset.notes.retain(|note| seen.insert(note.clone()));
    dataset
}

pub(crate) fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if path.is_dir() {
        return name.into_owned();
    }
    Path::new(name.strip_suffix(".gz").unwrap_or(&name)).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn datasets_in(folder: &Path, origin: Origin, is_wanted: impl Fn(&str) -> bool) -> std::io::Result<Vec<Entry>> {
    let is_dataset = |path: &PathBuf| match path.is_dir() {
        true => Layout::find(path).is_ok_and(|layout| layout.is_some()),
        false => path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found.eq_ignore_ascii_case(known))),
    };
    let is_named = |path: &PathBuf| Some(name_of(path)).is_some_and(|name| !name.starts_with('.') && is_wanted(&name));
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(is_named).filter(is_dataset).collect();
    paths.sort();
    Ok(paths
        .into_iter()
        .map(|path| Entry { name: name_of(&path), origin, path: Some(path), nodes: None, events: None })
        .collect())
}
