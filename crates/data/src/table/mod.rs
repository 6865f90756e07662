//! The one reader of tables: delimited text, JSON, Parquet, workbooks, mailboxes, Arrow batches and databases.

mod arrow;
mod delimited;
mod fill_down;
mod formats;
mod header;
mod json;
mod mailbox;
mod names;
mod options;
mod parquet;
mod row;
mod sheet;
pub(crate) mod source;
mod text;

use std::{collections::VecDeque, io::Read};

use anyhow::{Result, anyhow};
use cross_common::{Error, invalid_argument, invalid_data, quote};

use self::row::{Rows, read_sample};
pub(crate) use self::{
    arrow::{BATCH_ROWS, Column, write_bytes},
    fill_down::FillDown,
    formats::ensure_not_duckdb,
    options::Hints,
    row::{LIST_SEPARATOR, Row, float_text, is_padding},
    source::Source,
};
pub use self::{
    options::{Decimal, FileOptions},
    row::{MAX_CELL_BYTES, MAX_COLUMNS, MAX_ROW_BYTES},
};
use crate::{columns, time};

/// How a last row starts that sums up the others.
const TOTALS: &str = "total totals grandtotal sum";

/// A table whose header has been read.
pub(crate) struct Table<'a> {
    /// The file, as errors name it.
    pub name: String,
    /// The names of the columns: `1`, `2` and so on where the file has no header.
    pub columns: Vec<String>,
    pub has_header: bool,
    /// The first line, if that is a comment.
    pub comment: Option<String>,
    /// The number of columns in the file itself. Those after them come from the names of its folders, or are empty.
    pub own_columns: usize,
    partitions: Vec<String>,
    /// Whether the first row could as well be a header.
    is_doubtful: bool,
    /// Whether rows may have more cells than there are columns.
    open_ended: bool,
    fill_down: Option<FillDown>,
    sample: VecDeque<Row>,
    rows: Box<dyn Rows + 'a>,
}

/// Adds where an error arose. One without a kind that is not the system's is the data's fault.
pub(crate) fn located(error: anyhow::Error, location: &str) -> anyhow::Error {
    match Error::of(&error).is_some() || error.is::<std::io::Error>() {
        true => error.context(location.to_owned()),
        false => invalid_data!("{location}: {error:#}"),
    }
}

impl<'a> Table<'a> {
    pub fn open(source: &Source, hints: &Hints) -> Result<Table<'a>> {
        let name = source.to_string();
        let (rows, partitions) = match source {
            Source::File(path) => (formats::open(path, hints), source::partitions(path)),
            Source::Mail(mailboxes) => (mailbox::open(mailboxes, hints), Vec::new()),
            Source::Batches(batches) => (arrow::open_batches(batches), Vec::new()),
            Source::Database(address, sql) => {
                let open = |(heading, batches): (Vec<[String; 2]>, _)| {
                    arrow::open_named(heading.into_iter().map(|[name, _]| name).collect(), batches)
                };
                (address.read(sql).map(open), Vec::new())
            }
        };
        let mut table = Table::new(&name, rows, hints)?;
        // Without a header, the columns are told by their number, which a folder's name must not change.
        for (column, value) in partitions.into_iter().filter(|_| table.has_header) {
            if !table.columns.iter().any(|own| columns::key(own) == columns::key(&column)) {
                table.columns.push(column);
                table.partitions.push(value);
            }
        }
        Ok(table)
    }

    /// Delimited text that is not a file of its own.
    pub fn from_text(name: &str, bytes: impl Read + 'a) -> Result<Table<'a>> {
        Table::new(name, delimited::open(text::decoded(bytes, None), &Hints::NONE), &Hints::NONE)
    }

    fn new(name: &str, rows: Result<Box<dyn Rows + 'a>>, hints: &Hints) -> Result<Table<'a>> {
        let mut rows = rows.map_err(|error| located(error, &format!("cannot read {name}")))?;
        let mut sample = Vec::new();
        read_sample(rows.as_mut(), &mut sample).map_err(|error| located(error, name))?;
        let comment =
            sample.first().filter(|row| header::is_comment(row)).map(|row| Vec::from_iter(row.filled()).join(" "));
        let mut names = rows.names();
        let mut is_doubtful = false;
        let mut width = 0;
        if names.is_none() && !(sample.is_empty() && hints.may_be_empty) {
            let start = header::find(&sample, hints);
            let top = sample.get(start.header.unwrap_or(start.data)).ok_or_else(|| invalid_data!("{name} is empty"))?;
            if let Some(fault) = top.fault.as_ref().filter(|_| start.header.is_some() || top.len() == 0) {
                return Err(invalid_data!("{name}, {} {}: {fault}", rows.unit(), top.number));
            }
            let has_marker = matches!(top.get(0), "#" | "%") && top.len() > start.width;
            names = start.header.map(|_| top.cells_from(has_marker.into()).map(str::to_owned).collect());
            sample.drain(..start.data);
            is_doubtful = start.is_doubtful;
            // A separator at the end of every line makes no column.
            width =
                (1..=start.width).rfind(|width| sample.iter().any(|row| !row.get(width - 1).is_empty())).unwrap_or(0);
        }
        let has_header = names.is_some();
        let columns = names.unwrap_or_else(|| (1..=width).map(|number| number.to_string()).collect());
        Ok(Table {
            name: name.to_owned(),
            has_header,
            comment,
            own_columns: columns.len(),
            partitions: Vec::new(),
            is_doubtful,
            // JODIE's files name one column for all of their features.
            open_ended: columns.last().is_some_and(|name| name == "comma_separated_list_of_features"),
            columns,
            fill_down: None,
            sample: sample.into(),
            rows,
        })
    }

    pub fn is_open_ended(&self) -> bool {
        self.open_ended
    }

    pub fn with_open_end(self) -> Table<'a> {
        Table { open_ended: true, ..self }
    }

    /// The table with a first row that could as well be a header taken for data.
    pub fn with_doubtful_row_as_data(self) -> Table<'a> {
        Table { is_doubtful: false, ..self }
    }

    pub fn with_fill_down(self, fill_down: Option<FillDown>) -> Table<'a> {
        Table { fill_down, ..self }
    }

    /// The table with an empty column for each of these names that it lacks.
    pub fn with_empty_columns(mut self, names: impl Iterator<Item = String>) -> Table<'a> {
        for name in names {
            if self.named(&name).is_empty() {
                self.columns.push(name);
                self.partitions.push(String::new());
            }
        }
        self
    }

    /// Whether it has neither a header nor rows.
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty() && self.sample.is_empty()
    }

    /// Whether a column is there only if some row has a value for it, as in JSON.
    pub fn has_optional_keys(&self) -> bool {
        self.rows.has_optional_keys()
    }

    /// What [`Row::number`] counts, such as `line`.
    pub fn unit(&self) -> &'static str {
        self.rows.unit()
    }

    /// What stands between the cells, in delimited text.
    pub fn separator(&self) -> Option<&str> {
        self.rows.separator()
    }

    /// A guess at the lines of its `source`, from the file's size and the first rows; 0 for a format without lines.
    pub fn likely_lines(&self, source: &Source) -> usize {
        // These bound the room that is made in vain where the first rows mislead.
        const FEWEST_BYTES: usize = 24;
        const MOST_LINES: u64 = 1 << 22;
        let (Source::File(path), "line") = (source, self.unit()) else { return 0 };
        let sampled: usize = self.sample.iter().flat_map(|row| row.cells_from(0)).map(|cell| cell.len() + 1).sum();
        let each = (sampled / self.sample.len().max(1)).max(FEWEST_BYTES) as u64;
        path.metadata().map_or(0, |file| (file.len() / each * 9 / 8).min(MOST_LINES) as usize)
    }

    /// The filled cells of a column in the first rows.
    pub fn examples(&self, column: usize) -> impl Iterator<Item = &str> {
        let partition = column.checked_sub(self.own_columns).and_then(|index| self.partitions.get(index));
        let cells = self.sample.iter().map(move |row| partition.map_or(row.get(column), String::as_str));
        cells.filter(|cell| !cell.is_empty())
    }

    /// The columns whose names are in one of the lists of [`columns`].
    pub fn among(&self, list: &str) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| columns::is_among(&self.columns[column], list)).collect()
    }

    /// The columns other than `used` that have a name or a value.
    pub fn others(&self, used: &[usize]) -> Vec<usize> {
        let is_there = |&column: &usize| !self.columns[column].is_empty() || self.examples(column).next().is_some();
        (0..self.columns.len()).filter(|column| !used.contains(column)).filter(is_there).collect()
    }

    /// A sentence that lists the columns, each with its first value.
    pub fn describe(&self) -> String {
        let shown = self.columns.iter().enumerate().take(30).map(|(column, name)| {
            let example = self.examples(column).next().map(|cell| format!(" (such as {})", quote(cell)));
            format!("\n  {}{}", quote(name).trim_matches('"'), example.unwrap_or_default())
        });
        let lead = match (self.has_header, self.is_doubtful) {
            (true, _) => "Its columns are:",
            (false, false) => "It has no header, so its columns go by number:",
            (false, true) => "Its columns go by number, or with `header` by the names in its first row:",
        };
        format!("{lead}{}", shown.collect::<String>())
    }

    /// Visits every row of data, and stops at the first bad one.
    pub fn for_each(self, visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        self.for_each_or(visit, |error| Err(error())).map(drop)
    }

    /// Like [`Table::for_each`], but `on_bad_row` meets a bad row, and can have its error with the file and the line.
    /// Returns notes on what was left out.
    pub fn for_each_or(
        mut self,
        mut visit: impl FnMut(&Row) -> Result<()>,
        mut on_bad_row: impl FnMut(Box<dyn FnOnce() -> anyhow::Error + '_>) -> Result<()>,
    ) -> Result<Vec<String>> {
        self.ensure_header_is_settled()?;
        let named =
            self.columns[..self.own_columns].iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let is_grid = self.rows.is_grid();
        let is_typed = self.rows.names().is_some();
        let mut fill_down = self.fill_down.take();
        let mut take = |table: &Table, row: &mut Row| {
            let checked = table.complete(row, named, is_grid);
            if let Some(fill_down) = &mut fill_down {
                if checked.is_ok() { fill_down.complete(row) } else { fill_down.interrupt() }
            }
            match checked.and_then(|()| visit(row)) {
                Ok(()) => Ok(()),
                Err(error) if Error::is_invalid_argument(&error) => Err(located(error, &table.place(row.number))),
                Err(error) => on_bad_row(Box::new(|| located(error, &table.place(row.number)))),
            }
        };
        let mut row = Row::default();
        // A row that looks like totals waits here, since it is that only if no other follows it.
        let mut totals: Option<Row> = None;
        let mut total_is_id = false;
        while self.next(&mut row)? {
            if row.is_blank() || !is_typed && self.is_filler(&row, named, is_grid) {
                continue;
            }
            if let Some(mut waiting) = totals.take() {
                total_is_id = true;
                take(&self, &mut waiting)?;
            }
            match !is_typed && !total_is_id && is_totals(&row) {
                true => totals = Some(row.clone()),
                false => take(&self, &mut row)?,
            }
        }
        let of_totals = totals.map(|row| format!("{} {} holds totals, and is left out", self.unit(), row.number));
        Ok(of_totals.into_iter().chain(self.rows.note()).map(|note| format!("{}: {note}", self.name)).collect())
    }

    /// A row's file and its number there.
    fn place(&self, number: u64) -> String {
        self.rows.place(number).unwrap_or_else(|| format!("{}, {} {number}", self.name, self.unit()))
    }

    fn ensure_header_is_settled(&self) -> Result<()> {
        let Some(row) = self.sample.front().filter(|_| self.is_doubtful) else { return Ok(()) };
        Err(invalid_argument!(
            "{}: {} {} ({}) could be a header or data: say which with `header` or `no_header`",
            self.name,
            self.unit(),
            row.number,
            quote(&Vec::from_iter(row.filled()).join(", "))
        ))
    }

    #[inline]
    fn next(&mut self, row: &mut Row) -> Result<bool> {
        match self.sample.pop_front() {
            Some(sampled) => *row = sampled,
            None => return self.rows.read(row).map_err(|error| located(error, &self.name)),
        }
        Ok(true)
    }

    /// Whether a row is a comment, a note beside a sheet's table, or the header again where files were joined.
    #[inline]
    fn is_filler(&self, row: &Row, named: usize, is_grid: bool) -> bool {
        let first = row.get(0);
        let is_header = || named > 1 && row.cells_from(0).eq(&self.columns[..self.own_columns]);
        self.has_header && first == self.columns[0] && is_header()
            || row.len() == 1 && first.starts_with("```")
            || header::is_comment(row) && (row.len() != named || first.len() == 1 && self.comment.is_some())
            || is_grid && row.cells_from(0).take(named).all(str::is_empty)
    }

    /// Checks a row's width, and adds the cells of the partitions.
    #[inline]
    fn complete(&self, row: &mut Row, named: usize, is_grid: bool) -> Result<()> {
        let cells = row.len();
        if let Some(fault) = row.fault.take() {
            return Err(anyhow!(fault));
        } else if cells < named && !is_grid {
            return Err(anyhow!("the row has only {cells} of the table's {named} cells"));
        } else if cells > self.own_columns
            && !is_grid
            && !self.open_ended
            && row.cells_from(self.own_columns).any(|cell| !cell.is_empty())
        {
            return Err(anyhow!(
                "the row has {cells} cells and the table {named}; put quotes around a cell that holds the separator"
            ));
        }
        if !self.partitions.is_empty() {
            row.resize(self.own_columns);
            self.partitions.iter().for_each(|value| row.push(value));
        }
        Ok(())
    }
}

/// Whether a row has a word such as `Total`, and after it nothing but amounts.
#[inline]
fn is_totals(row: &Row) -> bool {
    let mut cells = row.filled();
    let is_word = |cell: &str| {
        let start = cell.as_bytes().get(..3).unwrap_or_default();
        [b"tot", b"gra", b"sum"].iter().any(|word| start.eq_ignore_ascii_case(*word)) && columns::is_among(cell, TOTALS)
    };
    let is_amount = |cell: &str| !cell.contains(char::is_alphabetic) && !time::is_calendar_time(cell);
    row.len() > 1 && cells.next().is_some_and(is_word) && cells.all(is_amount)
}
