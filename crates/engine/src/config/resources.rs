//! Configs and prompts: compiled in, or the user's own.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use cross_common::not_found;
use include_dir::Dir;

/// The folders that the root package embeds.
pub struct Resources {
    /// The folder `configs/`.
    pub configs: Dir<'static>,
    /// The folder `prompts/`.
    pub prompts: Dir<'static>,
    /// The folder `migrations/`, which is the cache's schema.
    pub migrations: Dir<'static>,
}

/// The file of a config or a prompt.
#[derive(Clone, Debug)]
pub struct Resource {
    /// Its name if it is built in, and else its path.
    pub name: String,
    /// Its contents.
    pub text: String,
}

/// A kind of resource, which has its own folder in the workspace and among the embedded files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    /// Config presets.
    Configs,
    /// Protocols.
    Protocols,
    /// Presets of language models and their servers.
    Llms,
    /// Grids of experiments.
    Grids,
    /// The prompts for summaries.
    Prompts,
    /// The prompts about two nodes.
    PairPrompts,
    /// The prompts that word a brief.
    BriefPrompts,
}

impl ResourceKind {
    fn folder(self) -> &'static str {
        match self {
            ResourceKind::Configs => "configs",
            ResourceKind::Protocols => "configs/protocols",
            ResourceKind::Llms => "configs/llms",
            ResourceKind::Grids => "configs/grids",
            ResourceKind::Prompts => "prompts",
            ResourceKind::PairPrompts => "prompts/pairs",
            ResourceKind::BriefPrompts => "prompts/briefs",
        }
    }

    fn is_prompts(self) -> bool {
        matches!(self, ResourceKind::Prompts | ResourceKind::PairPrompts | ResourceKind::BriefPrompts)
    }

    fn extension(self) -> &'static str {
        if self.is_prompts() { "jinja" } else { "toml" }
    }

    /// Where a workspace keeps its own file of this name.
    pub fn path(self, home: &Path, name: &str) -> PathBuf {
        home.join(self.folder()).join(format!("{name}.{}", self.extension()))
    }
}

impl Resources {
    /// The names and texts of the embedded files of one kind.
    pub fn built_in(&self, kind: ResourceKind) -> impl Iterator<Item = (&str, &str)> {
        let top = if kind.is_prompts() { &self.prompts } else { &self.configs };
        let folder = kind.folder().split_once('/').map_or(Some(top), |(_, inner)| top.get_dir(inner));
        let files = folder.into_iter().flat_map(Dir::files);
        files.filter_map(|file| Some((file.path().file_stem()?.to_str()?, file.contents_utf8()?)))
    }

    /// The file at the path `name`, else the workspace's file of that name, else the embedded one.
    pub(crate) fn find(&self, home: &Path, kind: ResourceKind, name: &str) -> Result<Resource> {
        if let Some(path) = [name.into(), kind.path(home, name)].into_iter().find(|path| path.is_file()) {
            let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
            let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
            return Ok(Resource { name: path.display().to_string(), text });
        }
        let found = self.built_in(kind).find(|(built_in, _)| built_in.eq_ignore_ascii_case(name));
        found.map(|(name, text)| Resource { name: name.to_owned(), text: text.to_owned() }).ok_or_else(|| {
            let names = || self.built_in(kind).map(|(name, _)| name);
            let (meant, all) =
                (cross_common::nearest(name, names()).unwrap_or_default(), Vec::from_iter(names()).join(", "));
            not_found!("`{name}` is no file; did you mean `{meant}`? The built-in {} are {all}", kind.folder())
        })
    }
}
