//! Rows lined up for a terminal.

use std::fmt;

use comfy_table::{CellAlignment, presets::NOTHING};

use crate::one_line;

/// Columns of plain text. Each cell is made safe to print, and a column of numbers is aligned on the right.
#[derive(Clone, Debug, Default)]
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these column names. [`Table::default`] has none.
    pub fn new(header: impl IntoIterator<Item = impl ToString>) -> Table {
        Table { header: cells(header), rows: Vec::new() }
    }

    pub fn row(&mut self, row: impl IntoIterator<Item = impl ToString>) -> &mut Table {
        self.rows.push(cells(row));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn is_numeric(&self, column: usize) -> bool {
        let is_figure = |character: char| character.is_ascii_digit() || " .,%+-±".contains(character);
        self.rows.iter().filter_map(|row| row.get(column)).all(|cell| cell.chars().all(is_figure))
    }
}

fn cells(row: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    row.into_iter().map(|cell| one_line(&cell.to_string(), usize::MAX)).collect()
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_preset(NOTHING);
        if !self.header.is_empty() {
            table.set_header(&self.header);
        }
        table.add_rows(&self.rows);
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if self.is_numeric(index) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        out.write_str(&table.trim_fmt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_goes_left_and_numbers_right() {
        let mut table = Table::new(["model", "MRR"]);
        table.row(["edge\nbank", "5.5"]).row(["\u{7}", "72.0"]);
        assert_eq!(table.to_string(), "model       MRR\nedge bank   5.5\n\\u{7}      72.0");
    }
}
