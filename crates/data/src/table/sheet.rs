//! One sheet of an xlsx, xlsb, xls or ods workbook.

use std::{
    fs::File,
    io::{Cursor, Read},
};

use anyhow::{Context, Result, bail};
use calamine::{Cell, Data, DataRef, Reader, Sheets, XlsxError};
use cross_common::{invalid_argument, quote};
use cross_graph::{TextId, Texts};

use super::{
    header,
    options::Hints,
    row::{MAX_COLUMNS, Row, Rows, SAMPLE_ROWS, float_text, is_padding, read_sample},
};

/// Rows are filled up with empty cells to the width of the first ones, unless a stray cell makes that more than this.
const MAX_PADDED_WIDTH: usize = 256;

/// The filled cells alone, so that a stray one far from the table costs nothing.
#[derive(Default)]
struct Sheet {
    /// The row, the column and the text of each cell, in that order.
    cells: Vec<(u32, u32, TextId)>,
    texts: Texts,
    first_column: u32,
    width: usize,
    next: usize,
}

impl Sheet {
    fn load(workbook: &mut Sheets<Cursor<&[u8]>>, name: &str) -> Result<Sheet> {
        let mut sheet = Sheet::default();
        let mut add = |cell: Cell<DataRef>| sheet.add(cell.get_position(), &cell.get_value().clone().into());
        match workbook {
            Sheets::Xlsx(workbook) => match workbook.worksheet_cells_reader(name) {
                Err(XlsxError::NotAWorksheet(_)) => {}
                reader => {
                    let mut reader = reader?;
                    std::iter::from_fn(|| reader.next_cell().transpose()).try_for_each(|cell| cell.map(&mut add))?;
                }
            },
            Sheets::Xlsb(workbook) => {
                let mut reader = workbook.worksheet_cells_reader(name)?;
                std::iter::from_fn(|| reader.next_cell().transpose()).try_for_each(|cell| cell.map(&mut add))?;
            }
            _ => {
                let range = workbook.worksheet_range(name)?;
                let (top, left) = range.start().unwrap_or_default();
                range
                    .used_cells()
                    .for_each(|(row, column, data)| sheet.add((top + row as u32, left + column as u32), data));
            }
        }
        sheet.cells.sort_unstable();
        sheet.first_column = sheet.cells.iter().map(|&(_, column, _)| column).min().unwrap_or(0);
        let first_rows = sheet.cells.chunk_by(|a, b| a.0 == b.0).take(SAMPLE_ROWS).flatten();
        let widths = first_rows.map(|&(_, column, _)| (column - sheet.first_column) as usize + 1);
        sheet.width = widths.filter(|&width| width <= MAX_PADDED_WIDTH).max().unwrap_or(0);
        Ok(sheet)
    }

    fn add(&mut self, (row, column): (u32, u32), data: &Data) {
        let text = cell(data);
        if !text.chars().all(is_padding) {
            self.cells.push((row, column, self.texts.push(&text)));
        }
    }
}

/// Opens the sheet named, or else the only one that holds a table.
pub(super) fn open(mut file: File, hints: &Hints) -> Result<Box<dyn Rows>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes.as_slice()))
        .ok()
        .context("it is neither a workbook nor a zip with an edge_list.csv; if it is a zipped table, unpack it")?;
    let names = workbook.sheet_names();
    let listed = names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(", ");
    let wanted = hints.options.sheet.as_deref();
    let is_wanted = |name: &&String| wanted.is_none_or(|wanted| wanted.to_lowercase() == name.to_lowercase());
    let mut tables = Vec::new();
    for name in names.iter().filter(is_wanted) {
        let mut sheet = Sheet::load(&mut workbook, name).with_context(|| format!("sheet {}", quote(name)))?;
        let mut sample = Vec::new();
        read_sample(&mut sheet, &mut sample)?;
        // Known names count for more than two columns, and those for more than one.
        let rank = header::fit(&sample, hints).map(|fit| fit.names > 0);
        tables.extend((!sample.is_empty()).then_some((rank, Sheet { next: 0, ..sheet })));
    }
    let best = tables.iter().map(|&(rank, _)| rank).max();
    tables.retain(|&(rank, _)| Some(rank) == best);
    match (tables.pop(), wanted) {
        (Some((_, sheet)), _) if tables.is_empty() => Ok(Box::new(sheet)),
        (Some(_), _) => {
            Err(invalid_argument!("several of its sheets ({listed}) hold a table: choose one with `sheet`"))
        }
        (None, Some(wanted)) => {
            Err(invalid_argument!("it has no sheet {} with a table; it has {listed}", quote(wanted)))
        }
        (None, None) => bail!("none of its sheets ({listed}) holds a table"),
    }
}

fn cell(data: &Data) -> String {
    match data {
        // A spreadsheet's dates end with the year 9999, and the conversion would wrap around.
        Data::DateTime(moment) if moment.is_datetime() && !(0.0..2_958_466.0).contains(&moment.as_f64()) => {
            "a date out of range".to_owned()
        }
        Data::DateTime(moment) if moment.is_datetime() => {
            let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
            let time = format!("{hour:02}:{minute:02}:{second:02}.{milli:03}");
            // A date and its time of day may be in two columns, which are joined later.
            match moment.as_f64() {
                ..1.0 => time,
                days if days.fract() == 0.0 => format!("{year:04}-{month:02}-{day:02}"),
                _ => format!("{year:04}-{month:02}-{day:02} {time}"),
            }
        }
        Data::Float(number) => float_text(*number),
        other => other.to_string(),
    }
}

impl Rows for Sheet {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some(cells) = self.cells[self.next..].chunk_by(|a, b| a.0 == b.0).next() else { return Ok(false) };
        self.next += cells.len();
        row.start(u64::from(cells[0].0) + 1);
        for &(_, column, text) in cells {
            row.resize(((column - self.first_column) as usize).min(MAX_COLUMNS));
            row.push(self.texts.get(text));
        }
        row.resize(row.len().max(self.width));
        Ok(true)
    }

    fn is_grid(&self) -> bool {
        true
    }
}
