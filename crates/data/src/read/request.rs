//! What is to be read, and how.

use anyhow::Result;
use cross_graph::Columns;

use crate::{
    ids::{self, End},
    known::Known,
    mapping::Mapping,
    table::{FileOptions, Hints, Source, Table, source::Export},
    time::{self, TimeRules},
};

/// Tables with the user's options, and the dataset that they belong to if it exists already.
#[derive(Default)]
pub(crate) struct Request<'a> {
    pub events: Vec<Export<'a>>,
    pub nodes: Vec<(Export<'a>, Option<End>)>,
    /// What the user chose in this call, with the dataset's rules for reading cells.
    pub mapping: Mapping,
    pub options: FileOptions,
    pub skip_bad_rows: bool,
    pub keep_repeats: bool,
    pub merge_repeats: bool,
    pub onto: Option<&'a dyn Known>,
}

impl<'a> Request<'a> {
    /// How the dataset's own tables were read.
    pub fn remembered(&self) -> Option<&'a Mapping> {
        self.onto?.outline().mapping
    }

    /// The columns that the dataset has.
    pub fn columns(&self) -> Option<&'a Columns> {
        Some(self.onto?.outline().columns)
    }

    /// The tables of events, as errors name them.
    pub fn shown(&self) -> String {
        let sources = self.events.iter().flatten();
        let more = if sources.clone().count() > 5 { " and more" } else { "" };
        Vec::from_iter(sources.take(5).map(Source::to_string)).join(", ") + more
    }

    pub fn has_several_tables(&self) -> bool {
        self.events.iter().flatten().nth(1).is_some()
    }

    pub fn time_rules(&self) -> TimeRules {
        TimeRules {
            clock: self.onto.map(|known| known.outline().clock.clone()),
            unit: self.mapping.time_unit,
            order: self.mapping.date_order,
            zone: self.mapping.time_zone.as_ref().and_then(|name| time::home_zone(name).ok()),
            has_options: true,
        }
    }

    /// Opens a table of events. `is_id` knows more nodes than the dataset does.
    pub fn open(&self, source: &Source, is_id: &dyn Fn(&str) -> bool) -> Result<Table<'static>> {
        self.open_with(source, &self.options, Mapping::event_names, self.has_several_tables(), is_id)
    }

    /// Opens a table of nodes. A sheet that is named is the events', if they come from a workbook.
    pub fn open_nodes(&self, source: &Source, is_id: &dyn Fn(&str) -> bool) -> Result<Table<'static>> {
        let is_workbook =
            |source: &Source| [".xls", ".ods"].iter().any(|part| source.to_string().to_lowercase().contains(part));
        let sheet = self.options.sheet.clone().filter(|_| !self.events.iter().flatten().any(is_workbook));
        self.open_with(source, &FileOptions { sheet, ..self.options.clone() }, Mapping::node_names, false, is_id)
    }

    fn open_with(
        &self,
        source: &Source,
        options: &FileOptions,
        names: fn(&Mapping) -> Vec<String>,
        may_be_empty: bool,
        is_read: &dyn Fn(&str) -> bool,
    ) -> Result<Table<'static>> {
        let names = [names(&self.mapping), self.remembered().map(names).unwrap_or_default()].concat();
        let is_known = |id: &str| is_read(id) || self.onto.is_some_and(|known| known.has_id(id));
        let is_id = |cell: &str| is_known(cell) || ids::clean(cell).is_ok_and(|id| id != cell && is_known(&id));
        let is_shared = !self.events.is_empty() && !self.nodes.is_empty();
        let keep_repeats = self.keep_repeats;
        Table::open(source, &Hints { options, is_shared, may_be_empty, keep_repeats, names: &names, is_id: &is_id })
    }

    /// Whether a cell stands for a missing value.
    pub fn is_missing(&self, cell: &str) -> bool {
        ids::is_missing(cell) && !self.mapping.not_missing.iter().any(|id| id == cell)
    }
}
