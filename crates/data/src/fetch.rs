//! From the catalogue to the workspace.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use cross_common::invalid_argument;
use cross_http::Download;

use crate::{
    Dataset, Library, Origin,
    catalogue::{self, Collection},
    layouts::Layout,
};

/// Told a file's name, the bytes of it that have arrived, and its size (0 if unknown).
pub type OnProgress<'a> = dyn FnMut(&str, u64, u64) + 'a;

impl Library {
    /// Downloads a published dataset, from `mirror` if that is given, and stores it once it has been read whole. One that
    /// is installed is only opened. A download that breaks off resumes, and one that cannot be read is kept.
    pub fn fetch(&self, name: &str, mirror: Option<&str>, offline: bool, progress: &mut OnProgress) -> Result<Dataset> {
        let entry = self.find(name)?;
        let Some(published) = catalogue::find(&entry.name).filter(|_| entry.origin == Origin::Catalogue) else {
            let mut dataset = self.open(name)?;
            dataset.notes.push(format!("{} is here already, so nothing was downloaded.", entry.name));
            return Ok(dataset);
        };
        let Some((address, files)) = published.files() else { bail!(published.how_to_install()) };
        ensure!(!offline, invalid_argument!("{} is not installed, and `offline` forbids downloading it", entry.name));
        let addresses: Vec<_> =
            files.iter().map(|file| format!("{}/{file}", mirror.unwrap_or(&address).trim_end_matches('/'))).collect();

        let turn = self.lock(&entry.name)?;
        let folder = self.imported_folder().join(format!(".download-{}", entry.name));
        let named =
            if matches!(published.collection, Collection::Tkg | Collection::Amazon) { "FOLDER" } else { &files[0] };
        let by_hand = format!("cross data import {named} --name {}", entry.name);
        fs::create_dir_all(&folder).with_context(|| format!("cannot write in {}", folder.display()))?;
        for (address, file) in addresses.iter().zip(&files) {
            if let Err(error) = download(address, &folder.join(file), &mut |done, size| progress(file, done, size)) {
                // This removes the folder only if nothing has arrived.
                fs::remove_dir(&folder).ok();
                bail!(
                    "cannot fetch {}: {error:#}\nTry again, which keeps what has arrived. Or download\n  {}\n\
                     into one folder, and then run\n  {by_hand}",
                    entry.name,
                    addresses.join("\n  "),
                );
            }
        }
        let install = || {
            let layout =
                Layout::find(&folder.join(&files[0]))?.map_or_else(|| Layout::find(&folder), |own| Ok(Some(own)));
            let dataset = layout?.context("what arrived holds no dataset")?.read()?;
            crate::library::save(&self.new_path(&entry.name), dataset, &turn)
        };
        let dataset = install().map_err(|error| {
            anyhow::anyhow!(
                "cannot install {}: {error:#}\nWhat was downloaded from\n  {}\nis kept in {}. Delete that folder to \
                 download it anew, or mend the files there and run\n  {by_hand}",
                entry.name,
                addresses.join("\n  "),
                folder.display(),
            )
        })?;
        fs::remove_dir_all(&folder).ok();
        Ok(dataset)
    }
}

/// Downloads `address` to `path`, unless an earlier call has brought the whole file from that same address.
fn download(address: &str, path: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<()> {
    // The address is hashed, since a mirror's may hold a password.
    let origin = blake3::hash(address.as_bytes()).to_string();
    let record = path.with_added_extension("origin");
    if path.exists() && fs::read_to_string(&record).is_ok_and(|found| found == origin) {
        return Ok(());
    }
    Download::new(address)?.save(path, progress)?;
    Ok(fs::write(record, origin)?)
}
