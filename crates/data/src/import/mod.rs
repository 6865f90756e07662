//! From a user's own files to a dataset in the workspace.

mod canonical;
pub(crate) mod guess;
mod mapping;
mod merge;
mod plan;
mod reader;
mod recipients;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use cross_common::{Error, invalid_argument, quote};

use crate::{
    Dataset, End, Library, Origin,
    layouts::Layout,
    library,
    store::{self, Stored},
};

pub use mapping::{Kinds, Mapping};
pub use merge::{Added, check_addition, extend, next_text_time};

/// What an append did.
#[derive(Clone, Debug)]
pub struct Appended {
    /// The dataset as it is now.
    pub dataset: Dataset,
    /// What was new to it.
    pub added: Added,
}

const MAX_NAME_BYTES: usize = 100;

/// What to read, and how.
#[derive(Clone, Debug, Default)]
pub struct Import {
    /// Tables of events with the same columns, or one folder or zip in a benchmark's layout.
    pub files: Vec<PathBuf>,
    /// Tables of node texts. With two kinds of node, a table's end is needed unless its id column's name tells it.
    pub nodes: Vec<(PathBuf, Option<End>)>,
    pub mapping: Mapping,
    /// The sheet of `files` to read, where several hold a table.
    pub sheet: Option<String>,
    /// The prompt that suits the data, where the columns do not tell.
    pub domain: Option<String>,
    pub skip_bad_rows: bool,
}

impl Import {
    /// One file, read unaided.
    pub fn file(path: impl Into<PathBuf>) -> Import {
        Import { files: vec![path.into()], ..Import::default() }
    }

    /// Reads the files without storing anything.
    pub fn read(&self) -> Result<Dataset> {
        let mut mapping = self.mapping.clone();
        if self.nodes.iter().any(|(_, end)| end.is_some()) {
            mapping.kinds.get_or_insert(Kinds::Two);
        }
        let dataset = self.read_with(mapping, None)?;
        let files = self.files.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        let reasons = dataset.notes.iter().map(|note| format!("\n{note}")).collect::<String>();
        ensure!(!dataset.graph.events().is_empty(), "there are no events in {files}{reasons}");
        Ok(Dataset { domain: self.domain.clone().or(dataset.domain), ..dataset })
    }

    /// Reads rows that are to be added to `dataset`, as its own were read except where this import says otherwise.
    pub fn read_for(&self, dataset: &Dataset) -> Result<Dataset> {
        let remembered = dataset.mapping.clone().unwrap_or(Mapping { kinds: Some(Kinds::One), ..Mapping::default() });
        self.read_with(self.mapping.clone().or(remembered), Some(dataset))
    }

    fn read_with(&self, mapping: Mapping, onto: Option<&Dataset>) -> Result<Dataset> {
        let has_node_options =
            self.mapping.node_id.is_some() || self.mapping.node_label.is_some() || !self.mapping.node_text.is_empty();
        ensure!(
            !has_node_options || !self.nodes.is_empty(),
            invalid_argument!("--node-id, --node-text and --node-label need --nodes FILE")
        );
        ensure!(mapping.time.len() <= 2, invalid_argument!("--time takes one column, or a date and a time of day"));
        let sided = self.nodes.iter().any(|(_, end)| end.is_some());
        ensure!(!sided || mapping.kinds == Some(Kinds::Two), invalid_argument!("with one kind of node, use --nodes"));
        for path in &self.files {
            if let Some(layout) = Layout::find(path)? {
                let plain =
                    self.files.len() == 1 && self.nodes.is_empty() && self.sheet.is_none() && !self.skip_bad_rows;
                if plain && mapping == Mapping::default()
                    || plain && self.mapping == Mapping::default() && !layout.is_table()
                {
                    return layout.read();
                }
                ensure!(
                    layout.is_table(),
                    invalid_argument!(
                        "{} is in the {} layout, which is read alone and takes no options",
                        path.display(),
                        layout.name()
                    )
                );
            }
            ensure!(!path.is_dir(), invalid_argument!("{} is a folder: name the files in it", path.display()));
        }
        reader::read(self, mapping, onto.map(|dataset| dataset.graph.clock().clone()))
    }
}

/// Reads a table that was named as a dataset, where there are no options to answer questions with.
pub(crate) fn unaided(path: &Path) -> Result<Dataset> {
    let mut dataset = Import::file(path).read().map_err(|error| match Error::is_invalid_argument(&error) {
        true => invalid_argument!(
            "{error:#}\nImport it first, with those options: cross data import {} --name NAME",
            path.display()
        ),
        false => error,
    })?;
    let shown = dataset.mapping.iter().map(|mapping| format!("{}: {mapping}", path.display()));
    dataset.notes.splice(..0, shown);
    Ok(dataset)
}

impl Library {
    /// Stores a dataset in the workspace, where it no longer needs its files. Other data under that name is kept
    /// unless `replace`.
    pub fn import(&self, name: &str, import: &Import, replace: bool) -> Result<Dataset> {
        let allowed = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
        ensure!(
            name.starts_with(char::is_alphanumeric) && name.chars().all(allowed) && name.len() <= MAX_NAME_BYTES,
            invalid_argument!("{} cannot be a name: use up to {MAX_NAME_BYTES} letters, digits, - and _", quote(name))
        );
        self.stored_path(name)?;
        let dataset = import.read()?;
        let _lock = self.lock(name)?;
        let existing = self.stored_path(name)?;
        if let Some(path) = existing.as_ref().filter(|_| !replace) {
            let same = Stored::open(path)?.read()?.fingerprint() == dataset.fingerprint();
            ensure!(
                same,
                invalid_argument!(
                    "{name} already holds other data: add to it with `cross data append`, or pass --replace"
                )
            );
        }
        let path = existing.unwrap_or_else(|| self.imported_folder().join(format!("{name}.{}", store::EXTENSION)));
        save(&path, dataset)
    }

    /// Adds events and nodes to an imported dataset, all or nothing, reading them as its own files were read except
    /// where `import` says otherwise. An event that it has already is not added again, unless `keep_repeats`.
    pub fn append(&self, name: &str, import: &Import, keep_repeats: bool) -> Result<Appended> {
        let entry = self.find(name)?;
        let Some(path) = entry.path.filter(|_| entry.origin == Origin::Workspace) else {
            bail!(invalid_argument!(
                "{name} was not imported into this workspace, so it cannot be changed: import it under another name first"
            ));
        };
        let _lock = self.lock(&entry.name)?;
        let mut dataset = Dataset { name: entry.name, ..Stored::open(&path)?.read()? };
        let new = import.read_for(&dataset)?;
        let added = extend(&mut dataset, &new, keep_repeats)?;
        dataset.mapping = dataset.mapping.map(|mapping| new.mapping.unwrap_or(mapping));
        dataset.domain = import.domain.clone().or(dataset.domain);
        dataset.notes = new.notes;
        canonical::renumber(&mut dataset)?;
        Ok(Appended { dataset: save(&path, dataset)?, added })
    }

    /// The imported dataset of this name, if any. A name that the data folder would hide is refused.
    fn stored_path(&self, name: &str) -> Result<Option<PathBuf>> {
        let entry = self.entries()?.into_iter().find(|entry| entry.name.to_lowercase() == name.to_lowercase());
        match entry.and_then(|entry| Some((entry.origin, entry.path?))) {
            Some((Origin::DataDir, path)) => Err(invalid_argument!(
                "{name} already means {} in the data folder: choose another name",
                path.display()
            )),
            found => Ok(found.map(|(_, path)| path)),
        }
    }

    /// Makes writers take turns, so that two appends both count. The lock ends with the file or the process.
    pub(crate) fn lock(&self, name: &str) -> Result<File> {
        let path = self.imported_folder().join(format!(".{}.lock", name.to_lowercase()));
        let lock = || {
            fs::create_dir_all(self.imported_folder())?;
            File::create(&path).and_then(|file| file.lock().map(|()| file))
        };
        lock().with_context(|| format!("cannot write {}", path.display()))
    }
}

/// The notes are about this reading of the files, and are not stored.
pub(crate) fn save(path: &Path, dataset: Dataset) -> Result<Dataset> {
    store::write(path, &Dataset { notes: Vec::new(), ..dataset.clone() }, None)?;
    Ok(library::named(dataset, &fs::canonicalize(path)?))
}
