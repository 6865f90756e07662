//! The options that say how a table is written, for every command that reads one.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use cross_data::{DateOrder, FileOptions, Import, Mapping, TimeUnit};
use serde::de::DeserializeOwned;

const TIME_UNITS: &str = "steps days seconds milliseconds microseconds nanoseconds yyyymmdd spreadsheet-days";

#[derive(clap::Args)]
#[command(next_help_heading = "How a table is written, where it does not show that itself")]
pub struct TableArgs {
    /// The first row names the columns
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is data
    #[arg(long)]
    no_header: bool,
    /// What stands between cells, such as ; or ::, or `tab`, or `space` for any run of spaces and tabs
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    separator: Option<String>,
    /// Double quotes enclose a cell, which may span lines
    #[arg(long, conflicts_with = "no_quotes")]
    quotes: bool,
    /// Double quotes are part of the text
    #[arg(long)]
    no_quotes: bool,
    /// The encoding of text that is not in UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// A row without a source or a time continues the one above, as an order's further lines and merged cells do
    #[arg(long)]
    fill_down: bool,
    /// What stands between several destinations in a cell, or `none`
    #[arg(long, value_name = "TEXT")]
    split: Option<String>,
    /// How to read a date such as 01/02/2024 or 01022024
    #[arg(long, value_name = "ORDER", value_parser = choice::<DateOrder>("day-first month-first year-first"))]
    date_order: Option<DateOrder>,
    /// What times written as numbers count; seconds and smaller units count from 1970
    #[arg(long, value_name = "UNIT", value_parser = choice::<TimeUnit>(TIME_UNITS))]
    time_unit: Option<TimeUnit>,
    /// The zone of times that name none or an unclear one, such as Europe/Paris or +01:00 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    time_zone: Option<String>,
}

/// One of the names under which the library stores a value of `T`.
pub fn choice<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names.split(' ')).try_map(|name| serde_json::from_value(name.into()))
}

impl TableArgs {
    /// These files, to be read as the options say.
    pub fn import(&self, files: Vec<PathBuf>) -> Import {
        let either = |yes: bool, no: bool| (yes || no).then_some(yes);
        let options = FileOptions {
            header: either(self.header, self.no_header),
            separator: self.separator.clone(),
            quotes: either(self.quotes, self.no_quotes),
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
            decimal: None,
        };
        let split = self
            .split
            .as_deref()
            .map(|between| if between == "none" { String::new() } else { between.replace("\\n", "\n") });
        let mapping = Mapping {
            split,
            fill_down: self.fill_down,
            date_order: self.date_order,
            time_unit: self.time_unit,
            time_zone: self.time_zone.clone(),
            ..Mapping::default()
        };
        Import { files, mapping, options, ..Import::default() }
    }

    /// Whether any of the options is given.
    pub fn is_given(&self) -> bool {
        let import = self.import(Vec::new());
        import.options != FileOptions::default() || import.mapping != Mapping::default()
    }
}
