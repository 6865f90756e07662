//! From the catalogue to the workspace.

mod download;

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use cross_common::invalid_argument;

use crate::{Dataset, Library, Origin, catalogue, layouts::Layout, store};

/// Told a file's name, the bytes of it that have arrived, and its size (0 if unknown).
pub type OnProgress<'a> = dyn FnMut(&str, u64, u64) + 'a;

impl Library {
    /// Downloads a published dataset, from `mirror` if that is given, and stores it once it has been read whole. One that
    /// is installed is only opened. A killed download resumes, and a failed one leaves nothing.
    pub fn fetch(&self, name: &str, mirror: Option<&str>, offline: bool, progress: &mut OnProgress) -> Result<Dataset> {
        let entry = self.find(name)?;
        let Some(published) = catalogue::find(&entry.name).filter(|_| entry.origin == Origin::Catalogue) else {
            let mut dataset = self.open(name)?;
            dataset.notes.push(format!("{} is here already, so nothing was downloaded.", entry.name));
            return Ok(dataset);
        };
        let Some((address, files)) = published.files() else { bail!(published.how_to_install()) };
        ensure!(!offline, invalid_argument!("{} is not installed, and --offline forbids downloading it", entry.name));
        let addresses: Vec<_> =
            files.iter().map(|file| format!("{}/{file}", mirror.unwrap_or(&address).trim_end_matches('/'))).collect();

        let _lock = self.lock(&entry.name)?;
        let folder = self.imported_folder().join(format!(".download-{}", entry.name));
        let mut install = || {
            fs::create_dir_all(&folder)?;
            for (address, file) in addresses.iter().zip(&files) {
                download::download(address, &folder.join(file), &mut |done, size| progress(file, done, size))?;
            }
            let dataset = Layout::find(&folder.join(&files[0]))?.context("what arrived holds no dataset")?.read()?;
            crate::library::save(&self.imported_folder().join(format!("{}.{}", entry.name, store::EXTENSION)), dataset)
        };
        let installed = install();
        fs::remove_dir_all(&folder).ok();
        installed.map_err(|error| {
            anyhow::anyhow!(
                "cannot fetch {0}: {error:#}\nTry again, or download\n  {1}\ninto one folder, and then run\n  \
                 cross data import {2} --name {0}",
                entry.name,
                addresses.join("\n  "),
                files[0]
            )
        })
    }
}
