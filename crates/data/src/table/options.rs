//! What a reader is told about a file.

/// How files are written, where they do not show it themselves. These describe files, so no dataset remembers them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileOptions {
    /// Whether a table starts with the names of its columns.
    pub header: Option<bool>,
    /// What stands between the cells of a text file. `tab` is a tab, and `space` any run of spaces and tabs.
    pub separator: Option<String>,
    /// Whether double quotes enclose a cell, or else are part of its text.
    pub quotes: Option<bool>,
    /// The encoding of a text file that is not in UTF-8, such as `windows-1252`.
    pub encoding: Option<String>,
    /// The sheet of a workbook, where several hold a table.
    pub sheet: Option<String>,
    /// What comes before a feature's decimals, where numbers such as 1,234 do not show it.
    pub decimal: Option<Decimal>,
}

/// What comes before a number's decimals. The other mark may stand between its thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    /// As in 1,234.5.
    Point,
    /// As in 1.234,5.
    Comma,
}

/// What the caller knows about a table before it is opened.
#[derive(Clone, Copy)]
pub(crate) struct Hints<'a> {
    pub options: &'a FileOptions,
    /// Whether other tables are read under the same options. One that plainly does not suit this table is then theirs.
    pub is_shared: bool,
    /// Whether it is one of several tables, of which some may have no rows.
    pub may_be_empty: bool,
    /// Whether each copy of a message gives a row.
    pub keep_repeats: bool,
    /// The names of columns that the caller will ask for.
    pub names: &'a [String],
    /// Whether a cell is the id of a known node.
    pub is_id: &'a dyn Fn(&str) -> bool,
}

impl Hints<'static> {
    pub const NONE: Hints<'static> = Hints {
        options: &FileOptions {
            header: None,
            separator: None,
            quotes: None,
            encoding: None,
            sheet: None,
            decimal: None,
        },
        is_shared: false,
        may_be_empty: false,
        keep_repeats: false,
        names: &[],
        is_id: &|_| false,
    };
}
