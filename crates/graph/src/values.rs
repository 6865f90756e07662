//! Numbers and categories, and rows of them.
//!
//! A row is *packed* as one string, so that it is interned, compared and stored as texts are. An event's row has its
//! type first, and then a value for each column.

use std::fmt::{self, Write};

use serde::Serialize;

use crate::{TextInterner, Texts};

/// What an event or a node has in a column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value<'a> {
    /// Nothing is known.
    Missing,
    /// A finite number.
    Number(f64),
    /// A name that is not empty.
    Category(&'a str),
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Value::Missing => Ok(()),
            Value::Number(number) if number != 0.0 && !(1e-6..1e15).contains(&number.abs()) => {
                write!(out, "{number:e}")
            }
            Value::Number(number) => write!(out, "{number}"),
            Value::Category(name) => out.write_str(name),
        }
    }
}

/// A packed row's index among a graph's. The row without any value is 0.
pub type RowId = u32;

/// Stored files depend on these three marks.
const BETWEEN: char = '\u{1f}';
const NUMBER: char = '#';
const CATEGORY: char = '\'';

/// Packs a row. Missing values at its end leave no trace, so a row stays the same when its graph gains a column.
pub fn pack<'a>(values: impl IntoIterator<Item = Value<'a>>) -> String {
    let mut packed = String::new();
    for value in values {
        match value {
            // Adding zero makes the two zeros one.
            Value::Number(number) if number.is_finite() => _ = write!(packed, "{NUMBER}{:e}", number + 0.0),
            Value::Category(name) if !name.is_empty() => {
                packed.push(CATEGORY);
                packed.extend(name.chars().map(|letter| if letter == BETWEEN { ' ' } else { letter }));
            }
            _ => {}
        }
        packed.push(BETWEEN);
    }
    packed.truncate(packed.trim_end_matches(BETWEEN).len());
    packed
}

/// The values of a packed row, up to the last that is not missing.
pub fn unpack(packed: &str) -> impl Iterator<Item = Value<'_>> {
    packed.split_terminator(BETWEEN).map(value_of)
}

/// The name of the type in an event's packed row, which is empty if it has none.
pub fn type_in(packed: &str) -> &str {
    packed.split(BETWEEN).next().and_then(|cell| cell.strip_prefix(CATEGORY)).unwrap_or_default()
}

fn value_of(cell: &str) -> Value<'_> {
    let number = || cell.strip_prefix(NUMBER)?.parse().ok().map(Value::Number);
    cell.strip_prefix(CATEGORY).map(Value::Category).or_else(number).unwrap_or(Value::Missing)
}

#[derive(Clone, Copy, Debug)]
enum Cell {
    Missing,
    Number(f64),
    /// Where the name starts and ends in its packed row.
    Category(u32, u32),
}

/// Distinct packed rows, with an index that finds any of their values at once.
#[derive(Clone, Debug)]
pub(crate) struct Rows {
    packed: TextInterner,
    /// By row, where its cells start, and then where the last row's end.
    starts: Vec<usize>,
    cells: Vec<Cell>,
}

impl Default for Rows {
    fn default() -> Rows {
        Rows::from(TextInterner::default())
    }
}

impl From<TextInterner> for Rows {
    fn from(packed: TextInterner) -> Rows {
        let mut rows = Rows { packed, starts: vec![0], cells: Vec::new() };
        rows.index_new_rows();
        rows
    }
}

impl Rows {
    pub fn packed(&self) -> &Texts {
        self.packed.texts()
    }

    pub fn find(&self, packed: &str) -> Option<RowId> {
        self.packed.find(packed)
    }

    pub fn intern(&mut self, packed: &str) -> RowId {
        let row = self.packed.intern(packed);
        self.index_new_rows();
        row
    }

    #[inline]
    pub fn value(&self, row: RowId, position: usize) -> Value<'_> {
        match self.cells[self.starts[row as usize]..self.starts[row as usize + 1]].get(position) {
            None | Some(Cell::Missing) => Value::Missing,
            Some(&Cell::Number(number)) => Value::Number(number),
            Some(&Cell::Category(start, end)) => Value::Category(&self.packed().get(row)[start as usize..end as usize]),
        }
    }

    fn index_new_rows(&mut self) {
        let packed = self.packed.texts();
        for row in self.starts.len() - 1..packed.len() {
            let mut start = 0;
            for cell in packed.get(row as RowId).split_terminator(BETWEEN) {
                let end = start + cell.len() as u32;
                self.cells.push(match value_of(cell) {
                    Value::Missing => Cell::Missing,
                    Value::Number(number) => Cell::Number(number),
                    Value::Category(name) => Cell::Category(end - name.len() as u32, end),
                });
                start = end + 1;
            }
            self.starts.push(self.cells.len());
        }
    }
}
