//! The files of a folder or a zip, by their names alone.

use std::{
    fs::{self, File},
    io::{BufReader, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use zip::ZipArchive;

use crate::table::Table;

pub(super) struct Bundle {
    pub path: PathBuf,
    zipped: bool,
    /// In the order of the zip's members.
    members: Vec<PathBuf>,
}

fn open_zip(path: &Path) -> Result<ZipArchive<BufReader<File>>> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    ZipArchive::new(BufReader::new(file))
        .with_context(|| format!("{} is not a complete zip; copy it again", path.display()))
}

impl Bundle {
    pub fn folder(path: &Path) -> Result<Bundle> {
        let entries = fs::read_dir(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Bundle {
            path: path.to_owned(),
            zipped: false,
            members: entries.flatten().map(|entry| entry.path()).collect(),
        })
    }

    pub fn zip(path: &Path) -> Result<Bundle> {
        let members =
            open_zip(path)?.file_names().map(|name| name.unwrap_or_default().replace('\\', "/").into()).collect();
        Ok(Bundle { path: path.to_owned(), zipped: true, members })
    }

    /// Each file's index, and its name in lower case.
    pub fn names(&self) -> impl Iterator<Item = (usize, String)> {
        let members = self.members.iter().enumerate().filter(|(_, path)| !path.starts_with("__MACOSX"));
        members.filter_map(|(index, path)| Some((index, path.file_name()?.to_string_lossy().to_lowercase())))
    }

    /// `name` is in lower case.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.names().find(|(_, own)| own == name).map(|(index, _)| index)
    }

    /// The files on disk that hold those of these names.
    pub fn on_disk(&self, names: &[String]) -> Vec<PathBuf> {
        if self.zipped {
            return vec![self.path.clone()];
        }
        names.iter().filter_map(|name| Some(self.members[self.find(name)?].clone())).collect()
    }

    /// `read` gets the file as errors name it, and its bytes. `None` if it is absent.
    fn open<T>(&self, name: &str, read: impl FnOnce(&str, &mut dyn Read) -> Result<T>) -> Result<Option<T>> {
        let Some(index) = self.find(name) else { return Ok(None) };
        if self.zipped {
            let (mut archive, shown) = (open_zip(&self.path)?, format!("{name} in {}", self.path.display()));
            return read(&shown, &mut archive.by_index(index).with_context(|| format!("cannot read {shown}"))?)
                .map(Some);
        }
        let shown = self.members[index].display().to_string();
        read(&shown, &mut File::open(&self.members[index]).with_context(|| format!("cannot read {shown}"))?).map(Some)
    }

    pub fn table<T>(&self, name: &str, read: impl FnOnce(Table) -> Result<T>) -> Result<Option<T>> {
        self.open(name, |shown, bytes| read(Table::from_text(shown, bytes)?))
    }

    pub fn bytes<T>(&self, name: &str, read: impl FnOnce(&mut dyn Read) -> Result<T>) -> Result<Option<T>> {
        self.open(name, |shown, bytes| read(&mut BufReader::new(bytes)).with_context(|| shown.to_owned()))
    }
}
