//! Changes an imported dataset: adds rows to it, takes the last ones back, or deletes some.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use cross_common::{ensure_argument, invalid_argument, not_found, quote};
use cross_graph::Clock;
use serde::Serialize;

use crate::{
    database::Upstream,
    dataset::Dataset,
    departed,
    ids::{End, find_node},
    import::Import,
    keys,
    known::Known,
    library::{Library, name_of},
    mapping::Mapping,
    merge::{self, Added},
    store::{self, Log, Start, Stored, Totals, Turn},
    strays,
    time::parse_time,
};

/// What an append did.
#[derive(Clone, Debug)]
pub struct Appended {
    /// The dataset's name.
    pub name: String,
    /// What was new to it.
    pub added: Added,
    /// What it holds now.
    pub totals: Totals,
    /// The number of its events of each type.
    pub types: BTreeMap<String, usize>,
    /// Its [revision](Dataset::revision) before and after. They differ if events were replaced.
    pub revisions: [u64; 2],
    /// What its times count.
    pub clock: Clock,
    /// How the new tables were read.
    pub mapping: Option<Mapping>,
    /// What the user should be told about them.
    pub notes: Vec<String>,
}

/// The events that meet all of these conditions. Times and ids are as a user writes them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// From this time on.
    pub since: Option<String>,
    /// Before this time. If it equals `since`, the two mean that very time.
    pub until: Option<String>,
    /// From this node.
    pub source: Option<String>,
    /// To this node.
    pub destination: Option<String>,
    /// With this key.
    pub key: Option<String>,
}

/// What was taken out of a dataset, or would be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Removed {
    /// The dataset's name.
    pub name: String,
    /// The events that went.
    pub events_removed: usize,
    /// The events that came back, since those that had replaced them went.
    pub events_restored: usize,
    /// The events that are left.
    pub events: usize,
    /// Whether nothing was changed.
    pub dry_run: bool,
}

impl Selection {
    /// The indices of the dataset's events that are selected, in order.
    pub fn find(&self, dataset: &Dataset) -> Result<Vec<usize>> {
        ensure_argument!(
            *self != Selection::default(),
            "say which events with `since`, `until`, `source`, `destination` or `key`"
        );
        let graph = &dataset.graph;
        let time = |option: &str, text: &Option<String>| {
            let Some(text) = text else { return Ok(None) };
            ensure_argument!(
                !dataset.outline().is_timeless(),
                "{} has no times, so {option} does not apply",
                dataset.name
            );
            parse_time(text, graph.clock()).map(Some).map_err(|error| invalid_argument!("{option}: {error:#}"))
        };
        let (since, until) = (time("`since`", &self.since)?, time("`until`", &self.until)?);
        ensure_argument!(until.is_none() || since <= until, "`since` is later than `until`");
        let until = until.map(|until| if since == Some(until) { until.next() } else { until });
        let period = since.map_or(0, |since| graph.count_before(since))
            ..until.map_or(graph.events().len(), |until| graph.count_before(until));
        let node = |id: &Option<String>, end| id.as_ref().map(|id| find_node(graph, id, end)).transpose();
        let (source, destination) = (node(&self.source, End::Source)?, node(&self.destination, End::Destination)?);
        let key = self.key.as_deref().map(|key| {
            ensure_argument!(
                !dataset.keys.is_empty(),
                "{} was imported without `key`, so no event has one",
                dataset.name
            );
            let find = |key: &str| dataset.keys.names.find(key).filter(|_| !key.is_empty());
            let found = find(key).or_else(|| find(&keys::clean(key.trim()).ok()?));
            found.ok_or_else(|| not_found!("no event of {} has the key {}", dataset.name, quote(key)))
        });
        let key = key.transpose()?;
        let matches = |&index: &usize| {
            let event = &graph.events()[index];
            [(source, event.source), (destination, event.destination), (key, dataset.keys.id(index))]
                .into_iter()
                .all(|(wanted, own)| wanted.is_none_or(|wanted| wanted == own))
        };
        Ok(period.filter(matches).collect())
    }
}

impl Library {
    /// Adds events and nodes to an imported dataset, all or nothing, reading them as its own files were read except
    /// where `import` says otherwise. An event that it has already is not added again, unless
    /// [`Import::keep_repeats`]. A row whose key it has replaces the events of that key.
    ///
    /// `name` may also be the dataset's [reference](Dataset::reference). Unless events are replaced, the cost follows
    /// the new rows, not the dataset. When this returns, the rows are on the disk, in a file that can be read.
    pub fn append(&self, name: &str, import: &Import) -> Result<Appended> {
        let (path, name) = self.changeable(name)?;
        let turn = self.lock(&name)?;
        self.append_in_turn(&path, name, &turn, import, |_| {})
    }

    /// [`Library::append`], by a caller that has the turn, and that may `sift` the rows once they are read.
    pub(crate) fn append_in_turn(
        &self,
        path: &Path,
        name: String,
        turn: &Turn,
        import: &Import,
        sift: impl FnOnce(&mut Dataset),
    ) -> Result<Appended> {
        let mut log = Stored::open_log(path)?;
        if !turn.vouches_for(path) {
            log.verify()?;
        }
        log.name.clone_from(&name);
        let mut new = import.read_onto(Some(&log))?;
        let events_forgotten = self.forgotten(&name)?.leave_out(&mut new);
        sift(&mut new);
        let addition = merge::addition(&log, &new, import.keep_repeats)?;
        let (added, revision) = (Added { events_forgotten, ..addition.added }, log.revision());
        let mut notes = new.notes.clone();
        if log.is_changed_by(&addition, import.domain.as_deref()) {
            // Compacting first keeps this append apart from the rest, so that it can be undone.
            if log.needs_compaction() {
                let compacted = log.compact(path).err();
                notes.extend(compacted.map(|error| format!("the file could not be compacted: {error:#}")));
                log = Stored::open_log(path)?;
            }
            log.append(path, addition, import.domain.clone())?;
        }
        turn.vouch_for(path);
        let outline = log.outline();
        notes.extend(log.fringe().iter().flat_map(|fringe| strays::notes(fringe, outline.two_kinds, Some(&name))));
        let mapping = new.mapping.filter(|mapping| mapping.source.is_some()).or(outline.mapping.cloned());
        let revisions = [revision, log.revision()];
        Ok(Appended {
            name,
            added,
            totals: log.totals(),
            types: log.types().clone(),
            revisions,
            clock: outline.clock.clone(),
            mapping,
            notes,
        })
    }

    /// Takes back the last append that changed an imported dataset: its events and nodes go, and what it replaced comes
    /// back. Repeated, it goes back as far as the last time that the file was written whole.
    pub fn undo(&self, name: &str, dry_run: bool) -> Result<Removed> {
        let (path, name) = self.changeable(name)?;
        let turn = (!dry_run).then(|| self.lock(&name)).transpose()?;
        let (earlier, append): (Log, _) = Stored::open(&path)?.before_last_append(&name)?;
        earlier.verify()?;
        let events = earlier.totals().events;
        if let Some(turn) = turn {
            // An append that has been damaged can still be taken back.
            if let Ok(latest) = Stored::open(&path)?.read() {
                departed::note(&path, &latest.graph, &earlier.read()?.graph)?;
            }
            Upstream::rewind(&path)?;
            earlier.restore(&path)?;
            turn.vouch_for(&path);
        }
        Ok(Removed { name, events_removed: append.added, events_restored: append.replaced, events, dry_run })
    }

    /// Deletes events of an imported dataset for good, with the nodes and texts that only they had.
    pub fn delete(&self, name: &str, selection: &Selection, dry_run: bool) -> Result<Removed> {
        let (path, name) = self.changeable(name)?;
        let turn = (!dry_run).then(|| self.lock(&name)).transpose()?;
        let dataset = Dataset { name: name.clone(), ..Stored::open(&path)?.read()? };
        let selected = selection.find(&dataset)?;
        let events = dataset.graph.events().len() - selected.len();
        ensure_argument!(events > 0, "that is every event of {name}: to erase it, use `cross data remove {name}`");
        if let Some(turn) = turn.filter(|_| !selected.is_empty()) {
            let rest = dataset.subset(|event| selected.binary_search(&event).is_err(), |_| None);
            departed::note(&path, &dataset.graph, &rest.graph)?;
            Upstream::note_deletion(&path, &dataset, &selected, &rest)?;
            store::write(&path, &rest, Start::Deletion)?;
            turn.vouch_for(&path);
        }
        Ok(Removed { name, events_removed: selected.len(), events_restored: 0, events, dry_run })
    }

    /// The file and the name of an imported dataset.
    pub(crate) fn changeable(&self, name: &str) -> Result<(PathBuf, String)> {
        let path = self.appendable(name)?;
        let name = name_of(&path);
        Ok((path, name))
    }
}

impl Dataset {
    /// Whether events have left the dataset's stored file since it had this [revision](Dataset::revision), or the file
    /// itself has gone. It costs a few small reads.
    pub fn is_revised_since(&self, revision: u64) -> bool {
        let path = Path::new(&self.reference);
        store::is_stored(path) && Stored::open(path).map_or(!path.exists(), |stored| stored.revision() != revision)
    }
}
