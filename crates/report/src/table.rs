//! Rows lined up for a terminal, Markdown or LaTeX.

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

    /// Adds a row.
    pub fn row(&mut self, row: impl IntoIterator<Item = impl ToString>) -> &mut Table {
        self.rows.push(cells(row));
        self
    }

    /// Whether the table has no row, apart from its header.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The header and the rows, each between `start` and `end`, with its characters passed through `escape`.
    fn lines(&self, [start, between, end]: [&str; 3], escape: fn(char) -> String) -> Vec<String> {
        let line = |cells: &Vec<String>| {
            let cells: Vec<String> = cells.iter().map(|cell| cell.chars().map(escape).collect()).collect();
            format!("{start}{}{end}\n", cells.join(between))
        };
        [&self.header].into_iter().chain(&self.rows).map(line).collect()
    }

    fn alignments(&self, [left, right]: [&str; 2]) -> String {
        (0..self.header.len()).map(|column| if self.is_numeric(column) { right } else { left }).collect()
    }

    /// The table in Markdown.
    pub fn markdown(&self) -> String {
        let escape =
            |letter: char| if "\\`*_[]<>|&~$".contains(letter) { format!("\\{letter}") } else { letter.into() };
        let mut lines = self.lines(["| ", " | ", " |"], escape);
        lines.insert(1, format!("|{}\n", self.alignments(["---|", "--:|"])));
        lines.concat()
    }

    /// The table as a LaTeX `tabular` that needs no package.
    pub fn latex(&self) -> String {
        let escape = |letter: char| match letter {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
            '[' | ']' | '*' => format!("{{{letter}}}"),
            '\\' => r"\textbackslash{}".into(),
            '~' | '^' => format!("\\{letter}{{}}"),
            '<' | '>' | '|' => format!("${letter}$"),
            '±' => r"$\pm$".into(),
            _ => letter.into(),
        };
        let lines = self.lines(["", " & ", r" \\"], escape);
        let columns = self.alignments(["l", "r"]);
        format!(
            "\\begin{{tabular}}{{{columns}}}\n\\hline\n{}\\hline\n{}\\hline\n\\end{{tabular}}\n",
            lines[0],
            lines[1..].concat()
        )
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

    #[test]
    fn a_cell_is_no_markup() {
        let mut table = Table::new(["a_b", "%"]);
        table.row([r"\x|<b>", "1 ± 2"]);
        assert_eq!(table.markdown(), "| a\\_b | % |\n|---|--:|\n| \\\\x\\|\\<b\\> | 1 ± 2 |\n");
        assert!(
            table.latex().contains(r"\textbackslash{}x$|$$<$b$>$ & 1 $\pm$ 2 \\")
                && table.latex().contains(r"a\_b & \%")
        );
    }
}
