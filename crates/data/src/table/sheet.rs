//! One sheet of an xlsx, xls or ods workbook.

use std::{
    fs::File,
    io::{Cursor, Read},
};

use anyhow::{Context, Result, bail};
use calamine::{Data, Range, Reader};
use cross_common::{invalid_argument, quote};

use super::{Row, Rows, header, read_sample};

struct Sheet {
    cells: Range<Data>,
    next: usize,
}

/// Opens the sheet named, or else the only one that holds a table.
pub(super) fn open(mut file: File, wanted: Option<&str>) -> Result<Box<dyn Rows>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes.as_slice()))
        .ok()
        .context("it is neither a workbook nor a zip with an edge_list.csv; if it is a zipped table, unpack it")?;
    let names = workbook.sheet_names();
    let listed = names.iter().map(|name| quote(name)).collect::<Vec<_>>().join(", ");
    let mut tables = Vec::new();
    for name in names.iter().filter(|name| wanted.is_none_or(|wanted| wanted.to_lowercase() == name.to_lowercase())) {
        let cells = workbook.worksheet_range(name).with_context(|| format!("sheet {}", quote(name)))?;
        let (mut sheet, mut sample) = (Sheet { cells, next: 0 }, Vec::new());
        read_sample(&mut sheet, &mut sample)?;
        if let Some((known_names, ..)) = header::fit(&sample) {
            tables.push((known_names > 0, Sheet { next: 0, ..sheet }));
        }
    }
    if tables.iter().any(|&(named, _)| named) {
        tables.retain(|&(named, _)| named);
    }
    match (tables.pop(), wanted) {
        (Some((_, sheet)), _) if tables.is_empty() => Ok(Box::new(sheet)),
        (Some(_), _) => {
            Err(invalid_argument!("several of its sheets ({listed}) hold a table: choose one with --sheet"))
        }
        (None, Some(wanted)) => {
            Err(invalid_argument!("it has no sheet {} with a table; it has {listed}", quote(wanted)))
        }
        (None, None) => bail!("none of its sheets ({listed}) holds a table"),
    }
}

fn cell(data: &Data) -> String {
    match data {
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
        Data::String(text) => text.replace("\r\n", "\n"),
        other => other.to_string(),
    }
}

impl Rows for Sheet {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some((top, _)) = self.cells.start().filter(|_| self.next < self.cells.height()) else { return Ok(false) };
        row.start(u64::from(top) + self.next as u64 + 1);
        self.cells[self.next].iter().for_each(|data| row.push(&cell(data)));
        self.next += 1;
        Ok(true)
    }
}
