//! Finds all that a workspace has made from the erased data, and then deletes it.

use std::{collections::BTreeSet, fs, path::PathBuf};

use anyhow::{Context, Result};
use cross_common::Draft;
use cross_data::{Dataset, Origin, readable_id};
use cross_text::{Cache, Vectors, mark};

use super::{
    Erased, Erasure, Subject,
    mentions::Mentions,
    records::{Records, is_imported},
    rows::Rows,
    runs::{StoredRun, folders},
};
use crate::{
    dataset_use::exclude_work,
    run::{RunLock, RunRecord},
    workspace::{CACHE, EXTRACTS, QUICK_FITS, Workspace},
};

/// How many of a dataset's nodes a snapshot of it is known by.
const PROBES: usize = 32;

/// Erases all that was made from the subject, unless this is a dry run. The dataset's own file stays as it is.
pub(super) fn sweep(workspace: &Workspace, subject: &Subject, records: &Records, erasure: Erasure) -> Result<Erased> {
    let rows = Rows::plan(subject, records, erasure.untraced)?;
    let saw = |run: &&StoredRun| subject.node.is_none_or(|name| run.may_hold(name, subject.dataset));
    let (shared, runs): (Vec<_>, Vec<_>) =
        records.runs_of(&subject.origins).filter(saw).partition(|run| run.is_originals);
    let files = [derived_files(workspace, subject), cache_copies(workspace)?].concat();
    let mut erased = Erased {
        dataset: subject.dataset.name.clone(),
        dry_run: erasure.dry_run,
        summaries: rows.replies,
        vectors: rows.vectors,
        derived_files: files.len(),
        runs: runs.iter().map(|run| run.folder.clone()).collect(),
        runs_deleted: erasure.runs,
        untraced_erased: rows.untraced_erased,
        untraced_kept: rows.untraced_kept,
        out_of_reach: out_of_reach(workspace, subject, records, &shared, rows.untraced_kept)?,
        ..Erased::default()
    };
    if erasure.dry_run {
        return Ok(erased);
    }

    // A run that is being written stops the erasure here, before anything is lost.
    let deleted = runs.iter().filter(|_| erasure.runs);
    let locks = deleted.map(|run| RunLock::existing(&run.folder)).collect::<Result<Vec<_>>>()?;
    if is_imported(&subject.origins[0]) {
        workspace.library().note_erasure(&subject.origins[0], subject.node)?;
    }
    rows.apply(workspace, subject)?;
    for file in files {
        fs::remove_file(&file).with_context(|| format!("cannot delete {}", file.display()))?;
    }
    ["vectors", "snapshots", QUICK_FITS, EXTRACTS]
        .iter()
        .for_each(|name| Draft::clear_abandoned(&workspace.home.join(name)));
    // An unfinished replacement lies inside its run, and is listed after it.
    for lock in locks.into_iter().rev() {
        let folder = lock.folder().to_owned();
        lock.delete()?;
        let left = folder.exists().then(|| format!("The files in {} that were not the run's.", folder.display()));
        erased.out_of_reach.extend(left);
    }
    Ok(erased)
}

/// Stops all work on the datasets of these origins, and reads the records again, as work may have added to them.
pub(super) fn hold_still<'a>(
    workspace: &'a Workspace,
    records: Records<'a>,
    origins: &[String],
    erasure: Erasure,
) -> Result<(Records<'a>, Vec<fs::File>)> {
    if erasure.dry_run {
        return Ok((records, Vec::new()));
    }
    drop(records);
    let locks = origins.iter().map(|origin| exclude_work(&workspace.home, origin)).collect::<Result<_>>()?;
    Ok((Records::as_they_are(workspace)?, locks))
}

/// The files that hold any of the subject and are made again when needed.
fn derived_files(workspace: &Workspace, subject: &Subject) -> Vec<PathBuf> {
    let is_own = |dataset| subject.origins.iter().any(|origin| mark(origin) == dataset);
    let tables = Vectors::tables_in(&workspace.home.join("vectors"));
    let mut files = Vec::from_iter(tables.filter(|table| Vectors::dataset_of(table).is_none_or(is_own)));
    let names = subject.dataset.graph.nodes().parts().0;
    let probes = || names.iter().step_by(names.len().div_ceil(PROBES).max(1)).collect();
    let nodes = subject.node.map_or_else(probes, |node| vec![node]);
    files.extend(workspace.library().snapshots_of(&nodes));
    let remembered = |origin: &String| [QUICK_FITS, EXTRACTS].map(|folder| workspace.derived_file(folder, origin));
    files.extend(subject.origins.iter().flat_map(remembered).filter(|file| file.is_file()));
    files
}

/// The grids' copies of the cache, finished or not. Each has every dataset's rows.
fn cache_copies(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let Ok(home) = fs::canonicalize(&workspace.home) else { return Ok(Vec::new()) };
    let mut found = BTreeSet::from_iter(folders(&home.join("grids")));
    let records = RunRecord::all_in(workspace)?;
    for place in records.iter().filter(|record| record.is_of_cache()).flat_map(|record| record.places(&home)) {
        if !place.is_originals && place.folder != home {
            let entries = fs::read_dir(&place.folder).into_iter().flatten().flatten();
            let drafts = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(Cache::DRAFT_PREFIX));
            found.extend(drafts.map(|entry| entry.path()).chain([place.folder]));
        }
    }
    Ok(found.into_iter().map(|folder| folder.join(CACHE)).filter(|path| path.is_file()).collect())
}

fn out_of_reach(
    workspace: &Workspace,
    subject: &Subject,
    records: &Records,
    shared_runs: &[&StoredRun],
    untraced: usize,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    let mut list = |what: &str, items: Vec<String>| {
        notes.extend((!items.is_empty()).then(|| format!("{what}: {}.", items.join(", "))));
    };
    let shown = |run: &StoredRun| run.folder.display().to_string();
    list("Runs of the workspace that this one is a copy of", shared_runs.iter().map(|run| shown(run)).collect());
    list("Damaged runs of unknown data", records.runs.iter().filter(|run| run.dataset.is_none()).map(shown).collect());
    if let Some(name) = subject.node {
        let mentions = Mentions::of(subject);
        list("Other datasets that have the node too", others_with(workspace, subject, records, name, &mentions)?);
        let files = subject.origins[1..].iter().filter(|origin| fs::exists(origin).unwrap_or(false));
        list("Files with the same events, which a run that was trained on them still reads", files.cloned().collect());
        let found = subject.after.texts().iter().filter(|text| mentions.names(text)).count();
        let found = if found > 0 { format!(" Texts that name it: at least {found}.") } else { String::new() };
        notes.push(format!("Mentions and quotations in the texts of others, and so in their summaries.{found}"));
    }
    if untraced > 0 {
        notes.push(format!(
            "{untraced} cached replies that an earlier release stored and that lead to no dataset. None names or quotes \
             what is erased. `untraced` deletes them too."
        ));
    }
    notes.push(
        "Copies elsewhere: the files that were imported, exports, backups, copies of runs, runs and grids that 0.2.0 or \
         earlier put outside the workspace, and whatever was sent to a server."
            .to_owned(),
    );
    Ok(notes)
}

/// A number is some other node's id in most datasets, so it counts only with the same text.
fn others_with(
    workspace: &Workspace,
    subject: &Subject,
    records: &Records,
    name: &str,
    mentions: &Mentions,
) -> Result<Vec<String>> {
    let library = workspace.library();
    let has_node = |dataset: Dataset| {
        let is_same = |node| mentions.names(dataset.id(node)) || mentions.names(dataset.text(node));
        dataset.graph.nodes().find(name).is_some_and(is_same)
    };
    let imported =
        library.list()?.into_iter().filter(|entry| entry.origin == Origin::Workspace).map(|entry| entry.name);
    let files = records.datasets().filter(|origin| !is_imported(origin)).map(str::to_owned);
    let has_it = |other: &String| {
        let origin = if is_imported(other) { other.to_lowercase() } else { other.clone() };
        !subject.origins.contains(&origin)
            && (readable_id(name).is_some() && records.know(&[origin], name)
                || is_imported(other) && library.open(other).is_ok_and(has_node))
    };
    Ok(imported.chain(files).filter(has_it).collect())
}
