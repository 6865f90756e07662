//! Configs and prompts: compiled in, or the user's own.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use cross_text::{Migrator, wrong_call};
use include_dir::Dir;

/// The folders that the root package embeds.
pub struct Resources {
    pub configs: Dir<'static>,
    pub prompts: Dir<'static>,
    pub migrations: Migrator,
}

/// A config or a prompt, with the name that it was asked for by.
#[derive(Clone, Debug)]
pub struct Resource {
    pub name: String,
    pub text: String,
}

/// A kind of resource, which has its own folder in the workspace and among the embedded files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shelf {
    Configs,
    Protocols,
    Llms,
    Prompts,
    /// The prompts about two nodes.
    PairPrompts,
}

impl Shelf {
    fn folder(self) -> &'static str {
        match self {
            Shelf::Configs => "configs",
            Shelf::Protocols => "configs/protocols",
            Shelf::Llms => "configs/llms",
            Shelf::Prompts => "prompts",
            Shelf::PairPrompts => "prompts/pairs",
        }
    }

    fn is_prompts(self) -> bool {
        matches!(self, Shelf::Prompts | Shelf::PairPrompts)
    }

    fn extension(self) -> &'static str {
        if self.is_prompts() { "jinja" } else { "toml" }
    }
}

impl Resources {
    /// The names and texts of the embedded files on a shelf.
    pub fn built_in(&self, shelf: Shelf) -> impl Iterator<Item = (&str, &str)> {
        let top = if shelf.is_prompts() { &self.prompts } else { &self.configs };
        let folder = shelf.folder().split_once('/').map_or(Some(top), |(_, inner)| top.get_dir(inner));
        let files = folder.into_iter().flat_map(Dir::files);
        files.filter_map(|file| Some((file.path().file_stem()?.to_str()?, file.contents_utf8()?)))
    }

    /// The file at the path `name`, else the workspace's file of that name, else the embedded one.
    pub(crate) fn find(&self, home: &Path, shelf: Shelf, name: &str) -> Result<Resource> {
        let own = home.join(shelf.folder()).join(format!("{name}.{}", shelf.extension()));
        let text = match [Path::new(name), &own].into_iter().find(|path| path.is_file()) {
            Some(path) => fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?,
            None => match self.built_in(shelf).find(|(built_in, _)| built_in.eq_ignore_ascii_case(name)) {
                Some((_, text)) => text.to_owned(),
                None => {
                    let names = self.built_in(shelf).map(|(name, _)| name).collect::<Vec<_>>().join(", ");
                    return Err(wrong_call!("`{name}` is no file, and is not among the {}: {names}", shelf.folder()));
                }
            },
        };
        Ok(Resource { name: name.to_owned(), text: text.trim_start_matches('\u{feff}').replace("\r\n", "\n") })
    }
}
