//! The type and the values of each event, as its packed row.

use anyhow::Result;
use cross_common::{ensure_argument, quote};
use cross_graph::{Column, EventStrings, MAX_TYPES, NO_TEXT, RowId, TextInterner, Value, pack};

use super::{
    event_columns::EventColumns,
    request::Request,
    values::{self, Cell, ValueReader},
};
use crate::table::{Row, Table};

/// The most rows of a table whose cells are remembered as they are written. Most tables repeat a few.
const MAX_REMEMBERED: usize = 1 << 16;

/// The packed rows of the events so far.
pub(super) struct EventRows {
    pub values: ValueReader,
    rows: EventStrings,
    types: TextInterner,
    /// The table's column of types, with its name.
    type_column: Option<(usize, String)>,
    /// The cells of earlier rows of this table, joined, and the row that each came to.
    written: TextInterner,
    remembered: Vec<RowId>,
    joined: String,
}

impl EventRows {
    pub fn new(request: &Request) -> EventRows {
        EventRows {
            values: ValueReader::new(request.columns().map_or(&[], |columns| &columns.events)),
            rows: EventStrings::default(),
            types: TextInterner::default(),
            type_column: None,
            written: TextInterner::default(),
            remembered: Vec::new(),
            joined: String::new(),
        }
    }

    /// Starts on a table.
    pub fn start(&mut self, table: &Table, columns: &EventColumns, request: &Request) -> Result<()> {
        self.type_column = columns.event_type.map(|column| (column, table.name_of(column)));
        (self.written, self.remembered) = (TextInterner::default(), vec![NO_TEXT]);
        self.values.start(table, &columns.features, request)
    }

    /// The number of a row's packed form.
    #[inline]
    pub fn read(&mut self, row: &Row, request: &Request) -> Result<RowId> {
        self.joined.clear();
        for column in self.type_column.iter().map(|&(column, _)| column).chain(self.values.chosen()) {
            self.joined.extend([row.get(column), "\0"]);
        }
        match self.written.find(&self.joined) {
            Some(known) => Ok(self.remembered[known as usize]),
            None => self.read_anew(row, request),
        }
    }

    fn read_anew(&mut self, row: &Row, request: &Request) -> Result<RowId> {
        let cells = self.values.read(row, request)?;
        let type_name = values::category(self.type_column.as_ref().map_or("", |&(at, _)| row.get(at)), request)?;
        let id = self.intern(&type_name, &cells)?;
        if self.remembered.len() < MAX_REMEMBERED {
            self.written.intern(&self.joined);
            self.remembered.push(id);
        }
        Ok(id)
    }

    /// The number of the row with this type, which may be empty, and these cells.
    pub fn intern(&mut self, type_name: &str, cells: &[Cell]) -> Result<RowId> {
        ensure_argument!(
            self.types.intern(type_name) as usize <= MAX_TYPES,
            "the column {} has more than the limit of {MAX_TYPES} types. A type says what kind of event it is, such as \
             a view or a purchase: choose another column with `type`, and keep this one with `feature` or `text`",
            quote(self.type_column.as_ref().map_or("type", |(_, name)| name))
        );
        Ok(self.rows.names.intern(&pack([Value::Category(type_name)].into_iter().chain(cells.iter().map(Cell::value)))))
    }

    /// Gives a row to the event that comes after all others.
    #[inline]
    pub fn set(&mut self, event: usize, row: RowId) {
        if row != NO_TEXT {
            self.rows.of.resize(event, NO_TEXT);
            self.rows.of.push(row);
        }
    }

    /// The rows, and the columns that they have.
    pub fn finish(self, notes: &mut Vec<String>) -> (EventStrings, Vec<Column>) {
        (self.rows, self.values.finish(notes))
    }
}
