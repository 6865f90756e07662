//! What a user asks to have read.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use arrow_array::RecordBatch;
use cross_common::{Error, ensure_argument, invalid_argument, invalid_data};

use crate::{
    candidates::Candidates,
    database::{Address, SqlQuery, Upstream, is_url},
    dataset::Dataset,
    ids::End,
    known::Known,
    layouts::Layout,
    mapping::Mapping,
    read::{
        self, Request,
        queries::{self, Pair},
    },
    table::{FileOptions, Source, source},
    time,
};

/// Tables to read, and how to read them.
///
/// ```
/// use cross_data::{Import, batch, text_array};
///
/// let events = batch([
///     ("from", text_array(["ann", "bob"])),
///     ("to", text_array(["bob; cy", "ann"])),
///     ("date", text_array(["2024-01-31", "2024-02-01"])),
/// ]);
/// let mail = Import::batch(events).read()?;
/// assert_eq!(mail.graph.events().len(), 3);
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Import {
    /// Files and folders that hold tables of events, or one folder or zip in a benchmark's layout.
    pub files: Vec<PathBuf>,
    /// With this, the one file is a database: `sqlite:FILE`, or `postgres://…`.
    pub query: Option<SqlQuery>,
    /// One more table of events, in memory.
    pub batches: Vec<RecordBatch>,
    /// Tables of nodes. With two kinds of node, a table's end is needed unless its id column's name tells it.
    pub nodes: Vec<(PathBuf, Option<End>)>,
    /// More tables of nodes, in memory.
    pub node_batches: Vec<(Vec<RecordBatch>, Option<End>)>,
    /// What the columns mean, where the tables do not show it.
    pub mapping: Mapping,
    /// How the files are written, where they do not show it.
    pub options: FileOptions,
    /// The prompt that suits the data, where the columns do not tell.
    pub domain: Option<String>,
    /// Whether a bad row is left out and counted, or else stops the import.
    pub skip_bad_rows: bool,
    /// Whether an event that several files have counts for each of them, or else once.
    pub keep_repeats: bool,
    /// Whether equal events of several files count once even if their rows differ in an unused column, which is
    /// otherwise asked about.
    pub merge_repeats: bool,
}

impl Import {
    /// One file or folder, read unaided.
    pub fn file(path: impl Into<PathBuf>) -> Import {
        Import { files: vec![path.into()], ..Import::default() }
    }

    /// One table of events in memory, read unaided.
    pub fn batch(batch: RecordBatch) -> Import {
        Import { batches: vec![batch], ..Import::default() }
    }

    /// Reads the tables without storing anything.
    pub fn read(&self) -> Result<Dataset> {
        let database = self.database()?;
        let upstream = database.as_ref().map(|(address, query)| Upstream::new(address, query, self)).transpose()?;
        let mut dataset = Dataset { upstream: upstream.map(Into::into), ..self.read_onto(None)? };
        if database.is_some_and(|(address, _)| address.has_password) {
            dataset.notes.push("the password is not stored: a sync takes it from PGPASSWORD or ~/.pgpass".to_owned());
        }
        if dataset.graph.events().is_empty() {
            let reasons = dataset.notes.iter().map(|note| format!("\n{note}")).collect::<String>();
            return Err(invalid_data!("there are no events in {}{reasons}", self.request(None)?.shown()));
        }
        Ok(Dataset { domain: self.domain.clone().or(dataset.domain), ..dataset })
    }

    /// Reads rows that are to be added to `dataset`, as its own were read except where this import says otherwise.
    pub fn read_for(&self, dataset: &Dataset) -> Result<Dataset> {
        self.read_onto(Some(dataset))
    }

    /// Reads pairs to score, in the order of their rows, by the rules of [`Import::read_for`].
    ///
    /// Three columns without a header are the source, the destination and the time. A row with several destinations
    /// gives a pair for each.
    pub fn read_pairs(&self, dataset: &Dataset) -> Result<Vec<Pair>> {
        queries::pairs(&self.query(dataset)?, &dataset.graph)
    }

    /// As [`Import::read_pairs`], for a static graph. The table needs no times, and each pair gets the time 0.
    pub fn read_timeless_pairs(&self, dataset: &Dataset) -> Result<Vec<Pair>> {
        let mut request = self.query(dataset)?;
        request.mapping.timeless = true;
        queries::pairs(&request, &dataset.graph)
    }

    /// Reads the nodes to rank at one end, each once: one id a line, or a table's column named `id`, `destination` or the like.
    pub fn read_candidates(&self, dataset: &Dataset, end: End) -> Result<Candidates> {
        queries::candidates(&self.query(dataset)?, &dataset.graph, end)
    }

    /// Reads a list as [`Import::read_candidates`] does, which may be empty or have only unknown ids.
    pub fn read_ids(&self, dataset: &Dataset, end: End) -> Result<Vec<String>> {
        queries::listed(&self.query(dataset)?, &dataset.graph, end)
    }

    /// The database and its query, if it reads one.
    fn database(&self) -> Result<Option<(Address, &SqlQuery)>> {
        let Some(query) = &self.query else {
            let mut names = self.files.iter().chain(self.nodes.iter().map(|(path, _)| path));
            ensure_argument!(
                !names.any(|name| is_url(&name.to_string_lossy())),
                "an address is read only as the database of `cross data import`, with a `query` that selects the events"
            );
            return Ok(None);
        };
        let [address] = &self.files[..] else { return Err(invalid_argument!("a `query` takes one database")) };
        ensure_argument!(
            FileOptions { decimal: None, ..self.options.clone() } == FileOptions::default() || !self.nodes.is_empty(),
            "the options on how a file is written do not apply to a database"
        );
        Ok(Some((Address::parse(&address.to_string_lossy(), query.offline)?, query)))
    }

    /// The request for a table that is asked about and not kept. Options that are about keeping are refused.
    fn query<'a>(&'a self, dataset: &'a Dataset) -> Result<Request<'a>> {
        let Mapping { label, kinds, event_type, features, as_category, .. } = &self.mapping;
        let has_nodes = !self.nodes.is_empty() || !self.node_batches.is_empty();
        let idle = [
            (self.skip_bad_rows, "`skip_bad_rows`"),
            (self.keep_repeats, "`keep_repeats`"),
            (self.merge_repeats, "`merge_repeats`"),
            (self.mapping.key.is_some(), "`key`"),
            (self.mapping.period.is_some(), "`period`"),
            (self.domain.is_some(), "`domain`"),
            (!self.mapping.destination_text.is_empty(), "`destination_text`"),
            (label.is_some(), "`label`"),
            (kinds.is_some(), "`kinds`"),
            (event_type.is_some(), "`type`"),
            (features.is_some(), "`feature`"),
            (!as_category.is_empty(), "`as_category`"),
            (self.options.decimal.is_some(), "`decimal`"),
            (has_nodes || !self.mapping.node_names().is_empty(), "a table of nodes"),
        ];
        match idle.iter().find(|(is_given, _)| *is_given) {
            Some((_, option)) => Err(invalid_argument!("{option} does not apply to rows that are only scored")),
            None => self.request(Some(dataset)),
        }
    }

    fn request<'a>(&'a self, onto: Option<&'a dyn Known>) -> Result<Request<'a>> {
        if let Some(zone) = &self.mapping.time_zone {
            ensure_argument!(!self.mapping.timeless, "`time_zone` does not apply to events without times");
            time::home_zone(zone)?;
        }
        let mut events = match self.database()? {
            Some((address, query)) => vec![vec![Source::Database(address, query.all_rows())]],
            None => source::exports(&self.files)?,
        };
        ensure_argument!(
            onto.is_none() || self.query.as_ref().is_none_or(|query| query.cursor.is_none()),
            "`cursor` is for `cross data import` and `cross data sync`"
        );
        events.extend((!self.batches.is_empty()).then(|| vec![Source::Batches(&self.batches)]));
        let mut nodes = Vec::new();
        for (path, end) in &self.nodes {
            nodes.extend(source::exports(std::slice::from_ref(path))?.into_iter().map(|export| (export, *end)));
        }
        nodes.extend(self.node_batches.iter().map(|(batches, end)| (vec![Source::Batches(batches)], *end)));
        let remembered = onto.and_then(|known| known.outline().mapping);
        Ok(Request {
            events,
            nodes,
            mapping: remembered.map_or_else(|| self.mapping.clone(), |earlier| self.mapping.with_rules_of(earlier)),
            options: self.options.clone(),
            skip_bad_rows: self.skip_bad_rows,
            keep_repeats: self.keep_repeats,
            merge_repeats: self.merge_repeats,
            onto,
        })
    }

    pub(crate) fn read_onto(&self, onto: Option<&dyn Known>) -> Result<Dataset> {
        let is_alone =
            self.files.len() == 1 && self.batches.is_empty() && self.nodes.is_empty() && self.node_batches.is_empty();
        let is_plain = is_alone
            && self.mapping == Mapping::default()
            && self.options == FileOptions::default()
            && !self.skip_bad_rows;
        let is_of_files = self.database()?.is_none();
        for path in self.files.iter().filter(|_| is_of_files) {
            let Some(layout) = Layout::find(path)? else { continue };
            if is_plain && (onto.is_none() || !layout.is_table()) {
                return layout.read();
            }
            ensure_argument!(
                layout.is_table(),
                "{} is in the {} layout, which is read alone and takes no options",
                path.display(),
                layout.name()
            );
        }
        let request = self.request(onto)?;
        ensure!(
            !request.events.is_empty() || !request.nodes.is_empty(),
            invalid_argument!("there is no table to read")
        );
        read::read(&request)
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
