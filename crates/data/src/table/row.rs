//! One row of a table, and the trait of the formats that give rows.

use std::{borrow::Cow, ops::Range};

use anyhow::Result;

use crate::ids::EXACT_FLOATS;

/// The most bytes in one cell.
pub const MAX_CELL_BYTES: usize = 16 << 20;
/// The most bytes in one row.
pub const MAX_ROW_BYTES: usize = 64 << 20;
/// The most cells in one row.
pub const MAX_COLUMNS: usize = 20_000;

/// Stands between the items of a JSON or Arrow list.
pub(crate) const LIST_SEPARATOR: char = '\u{1f}';

/// A table's shape is judged from this many rows.
pub(super) const SAMPLE_ROWS: usize = 100;

/// Cells as text, without the spaces around them.
#[derive(Clone, Default)]
pub(crate) struct Row {
    text: String,
    cells: Vec<Range<usize>>,
    /// The line on which the row starts, or its number in a format without lines.
    pub number: u64,
    /// Why the cells cannot be trusted, if the rows after them still can.
    pub(super) fault: Option<String>,
}

/// Spaces, and what else cannot be seen around a value.
pub(crate) fn is_padding(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\0' | '\u{feff}' | '\u{200b}')
}

/// A float as a cell. One that is too large to be exact gets an exponent, and so cannot pass for an id.
pub(crate) fn float_text(number: f64) -> String {
    match number.abs() {
        size if !size.is_finite() => String::new(),
        size if size >= EXACT_FLOATS as f64 => format!("{number:e}").replace('e', "e+"),
        _ => number.to_string(),
    }
}

impl Row {
    /// A cell, which is empty past the row's end.
    #[inline]
    pub fn get(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &self.text[cell.clone()])
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn cells_from(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.cells.iter().skip(column).map(|cell| &self.text[cell.clone()])
    }

    /// The cells that are not empty.
    pub fn filled(&self) -> impl Iterator<Item = &str> + Clone {
        self.cells_from(0).filter(|cell| !cell.is_empty())
    }

    /// The filled cells of these columns as one text.
    pub fn joined(&self, columns: &[usize], between: &str) -> Cow<'_, str> {
        let cells = columns.iter().map(|&column| self.get(column)).filter(|cell| !cell.is_empty());
        let text = cells.map(Cow::from).reduce(|text, cell| [&text, between, cell.as_ref()].concat().into());
        let text = text.unwrap_or_default();
        if text.contains(LIST_SEPARATOR) { text.replace(LIST_SEPARATOR, ", ").into() } else { text }
    }

    pub(super) fn start(&mut self, number: u64) {
        self.text.clear();
        self.cells.clear();
        self.number = number;
        self.fault = None;
    }

    pub(super) fn push(&mut self, cell: &str) {
        let start = self.text.len();
        match cell.contains('\r') {
            true => self.text += &cell.replace("\r\n", "\n"),
            false => self.text += cell,
        }
        self.mark(start..self.text.len());
    }

    /// Fills a started row with the parts of `line` between the bytes `separator`, which is ASCII.
    #[inline]
    pub(super) fn split(&mut self, line: &str, separator: u8) {
        self.text += line;
        let mut start = 0;
        for end in memchr::memchr_iter(separator, line.as_bytes()) {
            self.mark(start..end);
            start = end + 1;
        }
        self.mark(start..line.len());
    }

    /// Makes a part of the text the next cell.
    #[inline]
    fn mark(&mut self, cell: Range<usize>) {
        let is_bare = match self.text.as_bytes()[cell.clone()] {
            [first, .., last] => first.is_ascii_graphic() && last.is_ascii_graphic(),
            _ => false,
        };
        if is_bare && cell.len() <= MAX_CELL_BYTES && self.cells.len() < MAX_COLUMNS {
            self.cells.push(cell);
        } else {
            self.mark_with_care(cell);
        }
    }

    fn mark_with_care(&mut self, cell: Range<usize>) {
        if cell.len() > MAX_CELL_BYTES {
            self.fault = Some(format!("a cell is longer than the limit of {} MiB", MAX_CELL_BYTES >> 20));
        } else if self.cells.len() == MAX_COLUMNS {
            self.fault.get_or_insert_with(|| format!("there are more than the limit of {MAX_COLUMNS} columns"));
        } else {
            let rest = self.text[cell.clone()].trim_start_matches(is_padding);
            let start = cell.end - rest.len();
            self.cells.push(start..start + rest.trim_end_matches(is_padding).len());
        }
    }

    /// Replaces a cell.
    pub(super) fn set(&mut self, column: usize, cell: &str) {
        self.resize(self.len().max(column + 1));
        self.cells[column] = self.text.len()..self.text.len() + cell.len();
        self.text += cell;
    }

    /// Sets the number of cells, by dropping some or adding empty ones.
    pub(super) fn resize(&mut self, cells: usize) {
        self.cells.resize(cells, 0..0);
    }

    #[inline]
    pub(super) fn is_blank(&self) -> bool {
        self.fault.is_none() && self.cells.iter().all(Range::is_empty)
    }
}

/// One file format.
pub(super) trait Rows {
    /// Fills `row`; false at the end. An error means that nothing more can be read.
    fn read(&mut self, row: &mut Row) -> Result<bool>;

    /// What [`Row::number`] counts.
    fn unit(&self) -> &'static str {
        "row"
    }

    /// What stands between the cells, in delimited text.
    fn separator(&self) -> Option<&str> {
        None
    }

    /// Where a row is, if the table is in several files.
    fn place(&self, _number: u64) -> Option<String> {
        None
    }

    /// The column names, in a format that keeps them apart from the rows.
    fn names(&self) -> Option<Vec<String>> {
        None
    }

    /// Whether a cell's position alone says which column it is in, so that a row cannot be too short or too long.
    fn is_grid(&self) -> bool {
        false
    }

    /// Whether a column is there only if some row has a value for it.
    fn has_optional_keys(&self) -> bool {
        false
    }

    /// What the user should know about the rows read so far.
    fn note(&self) -> Option<String> {
        None
    }
}

/// Reads the first rows that are not blank. On an error, `sample` keeps those before it.
pub(super) fn read_sample(rows: &mut dyn Rows, sample: &mut Vec<Row>) -> Result<()> {
    let mut row = Row::default();
    while sample.len() < SAMPLE_ROWS && rows.read(&mut row)? {
        if !row.is_blank() {
            sample.push(row.clone());
        }
    }
    Ok(())
}
