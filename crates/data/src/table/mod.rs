//! The one reader of tables: delimited text, JSON, Parquet and spreadsheets, gzipped or not.

mod delimited;
mod header;
mod json;
mod parquet;
mod sheet;

use std::{
    borrow::Cow,
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read, Seek},
    path::Path,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use cross_common::{Error, invalid_argument, quote};
use csv::StringRecord;

use crate::columns;

/// The most bytes in one cell.
pub const MAX_CELL_BYTES: usize = 16 << 20;
/// The most bytes in one row.
pub const MAX_ROW_BYTES: usize = 64 << 20;
/// The most cells in one row.
pub const MAX_COLUMNS: usize = 20_000;

/// Stands between the items of a JSON or Parquet list.
pub(crate) const LIST_SEPARATOR: char = '\u{1f}';

/// The header is looked for among this many rows.
const SAMPLE_ROWS: usize = 100;

#[derive(Clone, Default)]
pub(crate) struct Row {
    cells: StringRecord,
    /// The line on which the row starts, or its number in a format without lines.
    number: u64,
    /// Why the cells cannot be trusted, if the rows after them still can.
    fault: Option<String>,
}

impl Row {
    pub fn get(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or("")
    }

    pub fn cells_from(&self, column: usize) -> impl Iterator<Item = &str> {
        self.cells.iter().skip(column)
    }

    /// The filled cells of these columns as one text.
    pub fn joined(&self, columns: &[usize], between: &str) -> Cow<'_, str> {
        let cells = columns.iter().map(|&column| self.get(column)).filter(|cell| !cell.is_empty());
        let text =
            cells.map(Cow::from).reduce(|text, cell| format!("{text}{between}{cell}").into()).unwrap_or_default();
        if text.contains(LIST_SEPARATOR) { text.replace(LIST_SEPARATOR, ", ").into() } else { text }
    }

    fn start(&mut self, number: u64) {
        self.cells.clear();
        self.number = number;
        self.fault = None;
    }

    fn push(&mut self, cell: &str) {
        if cell.len() > MAX_CELL_BYTES {
            self.fault = Some(format!("a cell is longer than the limit of {} MiB", MAX_CELL_BYTES >> 20));
        } else if self.cells.len() == MAX_COLUMNS {
            self.fault.get_or_insert_with(|| format!("there are more than the limit of {MAX_COLUMNS} columns"));
        } else {
            self.cells.push_field(cell.trim_matches(|letter: char| letter.is_whitespace() || letter == '\0'));
        }
    }

    fn is_blank(&self) -> bool {
        self.fault.is_none() && self.cells.as_slice().is_empty()
    }
}

/// One file format.
trait Rows {
    /// Fills `row`; false at the end. An error means that nothing more can be read.
    fn read(&mut self, row: &mut Row) -> Result<bool>;

    /// What [`Row::number`] counts.
    fn unit(&self) -> &'static str {
        "row"
    }

    /// The column names, in a format that keeps them apart from the rows.
    fn names(&self) -> Option<Vec<String>> {
        None
    }
}

pub(crate) struct Table<'a> {
    /// The file, as errors name it.
    pub name: String,
    /// `1`, `2` and so on where the file has no header.
    pub columns: Vec<String>,
    pub has_header: bool,
    /// Whether rows may have more cells than there are columns.
    open_ended: bool,
    sample: VecDeque<Row>,
    rows: Box<dyn Rows + 'a>,
}

impl<'a> Table<'a> {
    /// The format is told by the file's first bytes, not by its name.
    pub fn open(path: &Path, sheet: Option<&str>) -> Result<Table<'a>> {
        let name = path.display().to_string();
        Table::new(&name, open_rows(path, sheet).with_context(|| format!("cannot read {name}"))?)
    }

    /// Delimited text that is not a file of its own.
    pub fn from_text(name: &str, bytes: impl Read + 'a) -> Result<Table<'a>> {
        Table::new(name, delimited::open(decoded(bytes), false).with_context(|| format!("cannot read {name}"))?)
    }

    /// A text file in which each line is one cell, with no header.
    pub fn lines(path: &Path) -> Result<Table<'a>> {
        let name = path.display().to_string();
        let rows = delimited::open(decoded(File::open(path)?), true).with_context(|| format!("cannot read {name}"))?;
        Ok(Table {
            name,
            columns: vec!["1".to_owned()],
            has_header: false,
            open_ended: false,
            sample: VecDeque::new(),
            rows,
        })
    }

    fn new(name: &str, mut rows: Box<dyn Rows + 'a>) -> Result<Table<'a>> {
        let mut sample = Vec::new();
        read_sample(rows.as_mut(), &mut sample).with_context(|| name.to_owned())?;
        let (names, first_data) = match rows.names() {
            Some(names) => (Some(names), 0),
            None => header::find(&sample),
        };
        ensure!(names.is_some() || !sample.is_empty(), "{name} is empty");
        let has_header = names.is_some();
        // A separator at the end of every line makes no column.
        let is_used = |width: &usize| sample[first_data..].iter().any(|row| !row.get(width - 1).is_empty());
        let width = || (1..=header::usual_width(&sample[first_data..])).rfind(is_used).unwrap_or(0);
        let numbers = || (1..=width()).map(|number| number.to_string()).collect();
        let columns = names.unwrap_or_else(numbers);
        // JODIE's files name one column for all of their features.
        let open_ended = columns.last().is_some_and(|name| name == "comma_separated_list_of_features");
        Ok(Table {
            name: name.to_owned(),
            columns,
            has_header,
            open_ended,
            sample: sample.split_off(first_data).into(),
            rows,
        })
    }

    pub fn is_open_ended(&self) -> bool {
        self.open_ended
    }

    pub fn with_open_end(self) -> Table<'a> {
        Table { open_ended: true, ..self }
    }

    /// The filled cells of a column in the first rows.
    pub fn examples(&self, column: usize) -> impl Iterator<Item = &str> {
        self.sample.iter().map(move |row| row.get(column)).filter(|cell| !cell.is_empty())
    }

    /// The columns whose names are in one of the lists of [`columns`].
    pub fn among(&self, list: &str) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| columns::is_among(&self.columns[column], list)).collect()
    }

    /// The column of this name, in any spelling, or at this position from 1.
    pub fn column(&self, name: &str) -> Result<usize> {
        let matching = |same: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.columns.len()).filter(|&column| same(&self.columns[column])).collect()
        };
        let (mut found, key) = (matching(&|column| column == name), columns::key(name));
        if found.is_empty() && !key.is_empty() {
            found = matching(&|column| columns::key(column) == key);
        }
        let position = name.parse::<usize>().ok().filter(|position| (1..=self.columns.len()).contains(position));
        match (found.as_slice(), position) {
            (&[column], _) => Ok(column),
            ([], Some(position)) => Ok(position - 1),
            ([], None) => Err(invalid_argument!("{} has no column {}. {}", self.name, quote(name), self.describe())),
            _ => Err(invalid_argument!("{} has several columns named {}: rename one", self.name, quote(name))),
        }
    }

    /// A sentence that lists the columns, each with its first value.
    pub fn describe(&self) -> String {
        let shown = self.columns.iter().enumerate().take(30).map(|(column, name)| {
            let example = self.examples(column).next().map(|cell| format!(" (such as {})", quote(cell)));
            format!("\n  {}{}", quote(name).trim_matches('"'), example.unwrap_or_default())
        });
        let lead = if self.has_header { "Its columns are:" } else { "It has no header, so its columns go by number:" };
        format!("{lead}{}", shown.collect::<String>())
    }

    /// Visits every row that is not blank, and stops at the first bad one.
    pub fn for_each(self, visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        self.for_each_or(visit, Err)
    }

    /// Like [`Table::for_each`], but a bad row's error, with its file and line, goes to `on_bad_row`.
    pub fn for_each_or(
        mut self,
        mut visit: impl FnMut(&Row) -> Result<()>,
        mut on_bad_row: impl FnMut(anyhow::Error) -> Result<()>,
    ) -> Result<()> {
        let named = self.columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let mut row = Row::default();
        loop {
            match self.sample.pop_front() {
                Some(sampled) => row = sampled,
                None if self.rows.read(&mut row).with_context(|| self.name.clone())? => {}
                None => return Ok(()),
            }
            if row.is_blank() {
                continue;
            }
            let (cells, width) = (row.cells.len(), self.columns.len());
            let spills = cells > width && !self.open_ended && row.cells.iter().skip(width).any(|cell| !cell.is_empty());
            let outcome = match row.fault.take() {
                Some(fault) => Err(anyhow!(fault)),
                None if cells < named => Err(anyhow!("the row has only {cells} of the table's {named} cells")),
                None if spills => Err(anyhow!(
                    "the row has {cells} cells and the table {named}; put quotes around a cell that holds the separator"
                )),
                None => visit(&row),
            };
            if let Err(error) = outcome {
                let error = error.context(format!("{}, {} {}", self.name, self.rows.unit(), row.number));
                if Error::is_invalid_argument(&error) {
                    return Err(error);
                }
                on_bad_row(error)?;
            }
        }
    }
}

/// Reads the first rows that are not blank. On an error, `sample` keeps those before it.
fn read_sample(rows: &mut dyn Rows, sample: &mut Vec<Row>) -> Result<()> {
    let mut row = Row::default();
    while sample.len() < SAMPLE_ROWS && rows.read(&mut row)? {
        if !row.is_blank() {
            sample.push(row.clone());
        }
    }
    Ok(())
}

/// UTF-8, or UTF-16 where a byte-order mark says so. Bad UTF-8 passes, so that its line can be named.
fn decoded<'a>(bytes: impl Read + 'a) -> impl BufRead + 'a {
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    BufReader::with_capacity(1 << 16, text)
}

/// The first `count` bytes, and a reader that still starts with them.
fn peek<'a>(mut bytes: impl Read + 'a, count: u64) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut start = Vec::new();
    bytes.by_ref().take(count).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}

fn open_rows(path: &Path, sheet: Option<&str>) -> Result<Box<dyn Rows>> {
    let (mut start, mut bytes) = peek(File::open(path)?, 512)?;
    let gzipped = start.starts_with(b"\x1f\x8b");
    if gzipped {
        (start, bytes) = peek(flate2::read::MultiGzDecoder::new(bytes), 512)?;
    }
    let seekable = |mut bytes: Box<dyn Read>| -> io::Result<File> {
        if !gzipped && path.is_file() {
            return File::open(path);
        }
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut bytes, &mut copy)?;
        copy.rewind()?;
        Ok(copy)
    };
    if start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xd0\xcf\x11\xe0") {
        return sheet::open(seekable(bytes)?, sheet);
    }
    if sheet.is_some() {
        bail!(invalid_argument!("--sheet applies only to a spreadsheet"));
    }
    if start.starts_with(b"PAR1") {
        return parquet::open(seekable(bytes)?);
    }
    let marks = decoded(start.as_slice()).bytes().map_while(Result::ok).filter(|byte| !byte.is_ascii_whitespace());
    match marks.take(2).collect::<Vec<u8>>().as_slice() {
        b"{\"" | b"[{" => json::open(seekable(bytes)?),
        _ => delimited::open(decoded(bytes), false),
    }
}
