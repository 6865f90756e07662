//! Erases a node or a dataset from a workspace, with all that was made from it.
//!
//! Each cached row and each run is given a record of its origin when it is written, and an erasure goes by those records.
//! So it does not matter what the dataset holds by then, and repeating an interrupted erasure finishes it.

mod earlier;
mod mentions;
mod records;
mod rows;
mod runs;
mod sweep;

use std::path::{self, Path, PathBuf};

use anyhow::Result;
use cross_common::{Error, Progress, ensure_argument, invalid_argument, quote};
use cross_data::{Dataset, ImportedFile, possible_names};
use cross_graph::Graph;
use serde::Serialize;

pub use self::earlier::trace_earlier_rows;
use self::{
    records::{Records, is_imported},
    sweep::{hold_still, sweep},
};
use crate::workspace::Workspace;

/// How far an erasure goes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Erasure {
    /// Also delete the runs that saw the data, wherever the workspace put them.
    pub runs: bool,
    /// Also delete every cached reply that cannot be traced to any dataset, though it may have been paid for.
    pub untraced: bool,
    /// Forget an id even if nothing in the workspace has it, so that it stays out.
    pub in_advance: bool,
    /// Only say what would be erased.
    pub dry_run: bool,
}

/// What was erased, or would be in a dry run.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Erased {
    /// The dataset's name.
    pub dataset: String,
    /// Whether nothing was changed.
    pub dry_run: bool,
    /// The nodes taken out of the workspace's own copy of the data.
    pub nodes: usize,
    /// The ids of those among them that were known only from their events with the forgotten one.
    pub partners: Vec<String>,
    /// The events, likewise.
    pub events: usize,
    /// The distinct texts, likewise.
    pub texts: usize,
    /// The cache's summaries and other replies.
    pub summaries: usize,
    /// The cache's text vectors.
    pub vectors: usize,
    /// The snapshots, tables of vectors and copies of the cache, which are made again when needed.
    pub derived_files: usize,
    /// The workspace's runs that saw the data.
    pub runs: Vec<PathBuf>,
    /// Whether those runs are deleted.
    pub runs_deleted: bool,
    /// The rows of unknown origin that went too: extracts, vectors, and replies that show what is erased.
    pub untraced_erased: usize,
    /// The replies of language models that cannot be traced to any dataset, and were kept.
    pub untraced_kept: usize,
    /// What the erasure cannot reach, in sentences.
    pub out_of_reach: Vec<String>,
}

/// What is being erased: one node of a dataset, or all of it.
struct Subject<'a> {
    dataset: &'a Dataset,
    /// The dataset's origin, and then any others whose rows and runs count as its own.
    origins: Vec<String>,
    /// The node's name, which the dataset may no longer have.
    node: Option<&'a str>,
    /// What will be left.
    after: &'a Graph,
}

/// Erases one node from an imported dataset: its events and texts, and every summary and vector that was made from them,
/// also if the dataset no longer has it. Its id then stays out of the dataset until `Library::allow` lets it back in.
pub fn forget(
    workspace: &Workspace,
    dataset: &str,
    id: &str,
    erasure: Erasure,
    progress: &dyn Progress,
) -> Result<Erased> {
    let file = workspace.library().imported_file(dataset)?;
    let before = workspace.library().open(dataset)?;
    let name = &before.name;
    let file = file.ok_or_else(|| {
        invalid_argument!(
            "{name} was not imported into this workspace, so it is never changed. Erase what was made from it with \
             `cross data remove {dataset}`, or import it with `cross data import` and forget the node there"
        )
    })?;
    let records = Records::read(workspace, progress)?;
    let origins = [vec![name.to_lowercase()], records.files_like(&before)].concat();
    let (records, _locks) = hold_still(workspace, records, &origins, erasure)?;
    let forgotten = workspace.library().forgotten(name)?;
    let is_known = |node: &str| forgotten.has(node) || file.has_lost(node) || records.know(&origins, node);
    let node = name_of(&before, &file, id, is_known, erasure.in_advance)?;
    let after = before.graph.nodes().find(&node).map_or_else(|| before.clone(), |node| before.without_node(node));
    ensure_argument!(
        !after.graph.events().is_empty(),
        "every event of {name} is that node's: erase the dataset with `cross data remove {name}`"
    );
    let subject = Subject { dataset: &before, origins, node: Some(&node), after: &after.graph };
    let mut erased = sweep(workspace, &subject, &records, erasure)?;
    erased.count_difference(&before.graph, &after.graph);
    let is_partner = |name: &str| name != node && after.graph.nodes().find(name).is_none();
    let partners = (0..).zip(before.graph.nodes().parts().0.iter()).filter(|(_, name)| is_partner(name));
    erased.partners = partners.map(|(partner, _)| before.id(partner).to_owned()).collect();
    // The file is written anew in any case, as rows that were taken back or never finished may lie in it.
    if !erasure.dry_run {
        file.replace(after)?;
    }
    Ok(erased)
}

/// The name of the one node that `id` means, among those that the dataset has and those that `is_known` otherwise.
fn name_of(
    dataset: &Dataset,
    file: &ImportedFile,
    id: &str,
    is_known: impl Fn(&str) -> bool,
    in_advance: bool,
) -> Result<String> {
    let present = match dataset.only_node(id) {
        Err(error) if !matches!(Error::of(&error), Some(Error::NotFound(_))) => return Err(error),
        found => found.map(|node| dataset.graph.nodes().name(node).to_owned()),
    };
    let mut possible = possible_names(id);
    let has_prefix = ["user:", "item:"].iter().any(|prefix| id.trim().starts_with(prefix));
    let kinds = possible.split_off(1);
    let spellings = if dataset.two_kinds && !has_prefix { kinds } else { possible };
    let mut names = Vec::from_iter(present.iter().cloned());
    let is_other_kind = |name: &&String| present.as_ref().map_or(true, |own| spellings.len() > 1 && own != *name);
    names.extend(spellings.iter().filter(is_other_kind).filter(|name| is_known(name)).cloned());
    if names.is_empty() {
        names = file.remains_among(&spellings)?;
    }
    if names.is_empty() && in_advance {
        names = spellings;
    }
    match &names[..] {
        [name] => Ok(name.clone()),
        [first, second, ..] => {
            Err(invalid_argument!("{} could mean either kind of node: write {} or {}", quote(id), quote(first), quote(second)))
        }
        [] => present.map_err(|error| {
            cross_common::not_found!(
                "{error}. Nothing in the workspace was made from it either. To keep it out all the same, add `in_advance`"
            )
        }),
    }
}

/// Erases a dataset, and every summary and vector that no other dataset shares. Only an imported dataset's own file is
/// deleted: any other stays where it is.
pub fn remove_dataset(
    workspace: &Workspace,
    dataset: &str,
    erasure: Erasure,
    progress: &dyn Progress,
) -> Result<Erased> {
    let file = workspace.library().imported_file(dataset)?;
    let records = Records::read(workspace, progress)?;
    let nothing = Graph::default();
    let unread = |name: &str, reference: &str| Dataset {
        name: name.to_owned(),
        reference: reference.to_owned(),
        ..Dataset::new(nothing.clone())
    };
    // The records lead to what was made from a dataset that is damaged, or gone already.
    let (before, origin) = match (workspace.library().open(dataset), &file) {
        (Ok(before), None) => {
            let origin = workspace.library().origin(&before.reference);
            (before, origin)
        }
        (opened, Some(file)) => {
            let name = file.path().file_stem().unwrap_or_default().to_string_lossy();
            (opened.unwrap_or_else(|_| unread(&name, "")), name.to_lowercase())
        }
        (Err(error), None) => {
            let meant = [dataset.to_lowercase(), path::absolute(dataset)?.display().to_string()];
            let origin =
                meant.into_iter().find(|origin| records.datasets().any(|known| known == origin)).ok_or(error)?;
            (unread(dataset, &origin), origin)
        }
    };
    let has_moved_here = |other: &&str| {
        let (path, is_named) = (Path::new(other), |stem: &std::ffi::OsStr| stem.eq_ignore_ascii_case(&before.name));
        *other != origin && path.is_absolute() && !path.exists() && path.file_stem().is_some_and(is_named)
    };
    let origins = Vec::from_iter(
        [origin.as_str()].into_iter().chain(records.datasets().filter(has_moved_here)).map(str::to_owned),
    );
    let (records, _locks) = hold_still(workspace, records, &origins, erasure)?;
    let subject = Subject { dataset: &before, origins, node: None, after: &nothing };
    let mut erased = sweep(workspace, &subject, &records, erasure)?;
    let alike = records.files_like(&before).into_iter().filter(|other| !subject.origins.contains(other));
    let note =
        |file| format!("What was made from a file with the same events, which `cross data remove {file}` erases.");
    erased.out_of_reach.splice(..0, alike.map(note));
    match file {
        Some(file) => {
            erased.count_difference(&before.graph, &nothing);
            if !erasure.dry_run {
                file.remove()?;
            }
        }
        None if is_imported(&origin) => {}
        None => erased.out_of_reach.insert(0, format!("The data itself, which was not imported: {}", before.reference)),
    }
    Ok(erased)
}

impl Erased {
    fn count_difference(&mut self, before: &Graph, after: &Graph) {
        let texts = |graph: &Graph| graph.texts().iter().filter(|text| !text.is_empty()).count();
        self.nodes = before.nodes().len() - after.nodes().len();
        self.events = before.events().len() - after.events().len();
        self.texts = texts(before) - texts(after);
    }
}
