//! What the references that runs and the cache have stored mean in a workspace, which may have been moved or copied.

use std::{fs, path::Path};

use anyhow::Result;

use crate::{library::Library, store};

/// The dataset's name, if the reference is that of an imported dataset in some workspace.
fn imported_name<'a>(reference: &'a str, folder: &Path) -> Option<&'a str> {
    let path = Path::new(reference);
    let is_imported = path.extension()? == store::EXTENSION && path.parent()?.file_name() == folder.file_name();
    path.file_stem()?.to_str().filter(|_| is_imported)
}

impl Library {
    /// The name of this workspace's own dataset that a stored reference means, if any. Wherever the workspace was when the
    /// reference was stored, that is the dataset which it has under the same name, or has erased.
    pub fn own_name<'a>(&self, reference: &'a str) -> Result<Option<&'a str>> {
        let folder = self.imported_folder();
        let Some(name) = imported_name(reference, &folder) else { return Ok(None) };
        let is_own = folder.join(format!("{name}.{}", store::EXTENSION)).exists() || self.forgotten(name)?.erasures > 0;
        Ok(is_own.then_some(name))
    }

    /// What opens the dataset that a stored reference means here.
    pub fn locate(&self, reference: &str) -> Result<String> {
        let own = |name| self.imported_folder().join(format!("{name}.{}", store::EXTENSION)).display().to_string();
        Ok(self.own_name(reference)?.map_or_else(|| reference.to_owned(), own))
    }

    /// What the workspace's records know an open dataset by: an imported one's name in lower case, which outlasts a move
    /// of the workspace, and any other's reference.
    pub fn origin(&self, reference: &str) -> String {
        let folder = self.imported_folder();
        let is_here = Path::new(reference).parent() == fs::canonicalize(&folder).ok().as_deref();
        imported_name(reference, &folder).filter(|_| is_here).map_or_else(|| reference.to_owned(), str::to_lowercase)
    }

    /// The [origin](Library::origin) of the dataset that a stored reference means here.
    pub fn stored_origin(&self, reference: &str) -> Result<String> {
        Ok(self.own_name(reference)?.map_or_else(|| reference.to_owned(), str::to_lowercase))
    }
}
